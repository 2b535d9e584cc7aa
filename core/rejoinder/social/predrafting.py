"""Drafting the best few posts before the user opens them."""

from collections.abc import Iterable
from statistics import mean
from typing import NamedTuple

from rejoinder.llm.models import Models
from rejoinder.llm.spending import USUAL_ANALYSIS, USUAL_DRAFT, total
from rejoinder.progress import Progress
from rejoinder.rules.care import CareClassifier
from rejoinder.social.inbox import Inbox, Ranked
from rejoinder.store.posts import ADDRESSED, InboxList, Opportunity
from rejoinder.store.tables import Tables

TOP = 5
AHEAD = 20  # when it costs nothing
CONSIDERED = 100
RECENT = 20


class Plan(NamedTuple):
    """The posts to draft ahead, and their likely cost."""

    posts: list[Opportunity]
    cost: float | None  # an estimate in US dollars; None when a price is unknown
    passed_over: int  # flagged for care, or private

    @property
    def summary(self) -> str:
        cost = "at an unknown cost" if self.cost is None else f"for about ${self.cost:.3f}"
        summary = f"{len(self.posts)} to draft, {'at no cost' if self.cost == 0 else cost}."
        left = f" Passed over, as private or flagged for care: {self.passed_over}."
        return summary + (left if self.passed_over else "")


class Predrafter:
    """Chooses the best few posts to draft before the user opens them."""

    def __init__(self, tables: Tables, inbox: Inbox, models: Models, care: CareClassifier) -> None:
        self._tables, self._inbox, self._models, self._care = tables, inbox, models, care

    def plan(
        self, profile_id: str, inbox_list: InboxList | None = None, progress: Progress | None = None
    ) -> Plan:
        """A post that has a draft keeps its place in the five, so that asking again adds none."""
        best = self._inbox.find(profile_id, inbox_list=inbox_list, limit=CONSIDERED).posts
        return self.plan_among(best, profile_id, progress)

    def while_free(self, profile_id: str) -> list[Opportunity]:
        """Those to draft unasked, with a model on this computer. What the user or a program has
        added is theirs to draft."""
        models = self._models
        if not (models.drafting().free and models.analysis().free) or models.missing():
            return []
        return [
            post
            for post, _, _ in self._inbox.find(profile_id, limit=AHEAD).posts
            if post.fit
            and (post.example or post.origin in ADDRESSED or (post.search and post.fit.answerable))
            and (post.care_waived or not self._care.for_listing(post))
            and not self._tables.drafts.count(opportunity_id=post.id)
        ]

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
