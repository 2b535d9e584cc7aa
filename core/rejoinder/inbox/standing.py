"""The few facts that decide a post's place, and the score that they give it."""

from functools import lru_cache
from math import log1p
from typing import NamedTuple, Self

import regex

from rejoinder.records.opportunities import Opportunity, Shelf
from rejoinder.settings import Settings
from rejoinder.store import Database
from rejoinder.text.patterns import lazy_pattern

HALF_LIFE_SECONDS = 86_400
WIDE_REACH = 100
PROBLEM = lazy_pattern(
    r"""\b(?:broken?|bug|crash\w*|d(?:ied|ying)|errors?|fail\w*|help|issue|leak\w*|problem|ruined
    |stuck|trouble|urgent|wrong|no[ ]longer|stopped|keeps[ ]\w+ing|can(?:not|['’]t)|won['’]t
    |(?:not|\w+n['’]t)[ ](?:work|start|load|open)\w*)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)


class Standing(NamedTuple):
    id: str
    platform: str
    shelf: Shelf
    answerable: bool
    fit: float
    posted: float  # in seconds since 1970
    reach: int
    follow_up: bool
    intent: str | None
    text: str  # needed only for a post to the user

    @classmethod
    def of(cls, post: Opportunity) -> Self:
        return cls(
            post.id,
            post.platform,
            post.shelf,
            bool(post.fit and post.fit.answerable),
            post.fit.score if post.fit else 0,
            post.posted_at.timestamp(),
            post.post.reach if post.post else 0,
            post.follow_up,
            post.analysis.intent if post.analysis else None,
            post.text,
        )

    @property
    def is_a_problem(self) -> bool:
        if self.intent in (None, "question"):  # or drafting ahead would push it out of the top five
            return _sounds_like_a_problem(self.text)
        return self.intent == "problem"

    def score(self, settings: Settings, moment: float) -> float:
        """From 0 to 1 for a found post, and above that for one to the user."""
        notes, recency, reach = (
            settings.notes_weight,
            settings.recency_weight,
            settings.reach_weight,
        )
        weighed = (
            notes * (self.answerable + self.fit) / 2
            + recency * 0.5 ** (max(0, moment - self.posted) / HALF_LIFE_SECONDS)
            + reach * min(1, log1p(max(0, self.reach)) / log1p(WIDE_REACH))
        )
        score = float(weighed / (notes + recency + reach or 1))
        return score if self.shelf == "found" else 1 + score + self.is_a_problem + self.follow_up


def standings(database: Database, profile_id: str) -> list[Standing]:
    """Of the pending posts, newest first, without reading the posts themselves."""
    sql = """SELECT id, platform, iif(to_you, 'to_you', 'found'), answerable, fit,
        (posted - julianday('1970-01-01')) * 86400, reach, follow_up, intent, text
        FROM waiting WHERE profile = ? ORDER BY doc_id DESC"""
    return list(map(Standing._make, database.execute(sql, [profile_id])))


@lru_cache(maxsize=10_000)
def _sounds_like_a_problem(text: str) -> bool:
    return bool(PROBLEM.search(text))
