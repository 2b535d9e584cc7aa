"""Drafting the best few posts before the user opens them."""

from collections.abc import Iterable
from statistics import mean
from typing import NamedTuple

from rejoinder.discipline import CareClassifier
from rejoinder.inbox.ranking import Ranked, Ranking
from rejoinder.models import Models
from rejoinder.models.prices import USUAL_ANALYSIS, USUAL_DRAFT, total
from rejoinder.progress import Progress
from rejoinder.records import Tables
from rejoinder.records.opportunities import Opportunity, Shelf

TOP = 5
RECENT = 20


class Plan(NamedTuple):
    posts: list[Opportunity]
    cost: float | None  # an estimate in US dollars; None when a price is unknown
    passed_over: int  # flagged for care, or private

    @property
    def summary(self) -> str:
        cost = "at an unknown cost" if self.cost is None else f"for about ${self.cost:.3f}"
        summary = f"{len(self.posts)} to draft, {'at no cost' if self.cost == 0 else cost}."
        left = f" Passed over, as private or flagged for care: {self.passed_over}."
        return summary + left * bool(self.passed_over)


class Ahead:
    def __init__(
        self, tables: Tables, ranking: Ranking, models: Models, care: CareClassifier
    ) -> None:
        self._tables, self._ranking, self._models, self._care = tables, ranking, models, care

    def plan(
        self, profile_id: str, shelf: Shelf | None = None, progress: Progress | None = None
    ) -> Plan:
        """A post that has a draft keeps its place in the five, so that asking again adds none."""
        return self.plan_among(self._ranking.best_first(profile_id, shelf), profile_id, progress)

    def plan_among(
        self, ranked: Iterable[Ranked], profile_id: str, progress: Progress | None = None
    ) -> Plan:
        """With no `progress` it loads no model, and is only for showing."""
        top: list[Opportunity] = []
        passed_over = 0
        for post, _, _ in ranked:
            if len(top) == TOP:
                break
            care = self._care.for_post(post, progress) if progress else self._care.for_listing(post)
            if (care and not post.care_waived) or self._models.barred_from(post):
                passed_over += 1
            else:
                top.append(post)
        posts = [post for post in top if not self._tables.drafts.count(opportunity_id=post.id)]
        each = self._cost_of_one(profile_id)
        return Plan(posts, None if each is None else each * len(posts), passed_over)

    def _cost_of_one(self, profile_id: str) -> float | None:
        analysis, drafting = self._models.analysis(), self._models.drafting()
        runs = self._tables.generations.find(profile_id=profile_id, newest_first=True, limit=RECENT)
        if past := [run.cost for run in runs if run.model == drafting.name and run.cost]:
            return mean(past)
        return total((analysis.price(USUAL_ANALYSIS), drafting.price(USUAL_DRAFT)))
