"""Which posts come first, and why. It calls no language model."""

import json
from functools import lru_cache
from math import log1p
from typing import Any, NamedTuple, Self

import regex

from rejoinder.llm.encoders import Embedder
from rejoinder.notes.library import Notes
from rejoinder.progress import Progress, unreported
from rejoinder.rules.care import CareClassifier
from rejoinder.schema import now
from rejoinder.settings import Configuration, Settings
from rejoinder.store.database import Database
from rejoinder.store.posts import Fit, InboxList, Opportunity
from rejoinder.store.tables import Tables
from rejoinder.text.spans import lazy_pattern, without_addresses
from rejoinder.text.words import content_words

HALF_LIFE_SECONDS = 86_400
WIDE_REACH = 100
PROBLEM = lazy_pattern(
    r"""\b(?:broken?|bug|crash\w*|d(?:ied|ying)|errors?|fail\w*|help|issue|leak\w*|problem|ruined
    |stuck|trouble|urgent|wrong|no[ ]longer|stopped|keeps[ ]\w+ing|can(?:not|['’]t)|won['’]t
    |(?:not|\w+n['’]t)[ ](?:work|start|load|open)\w*)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)


class RankFeatures(NamedTuple):
    """The few facts that decide a post's place in the inbox."""

    id: str
    platform: str
    inbox_list: InboxList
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
            post.inbox_list,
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
        return (
            score if self.inbox_list == "found" else 1 + score + self.is_a_problem + self.follow_up
        )


def waiting(database: Database, profile_id: str) -> list[RankFeatures]:
    """Of the pending posts, newest first, without reading the posts themselves."""
    sql = """SELECT id, platform, iif(to_you, 'to_you', 'found'), answerable, fit,
        (posted - julianday('1970-01-01')) * 86400, reach, follow_up, intent, text
        FROM waiting WHERE profile = ? ORDER BY doc_id DESC"""
    return list(map(RankFeatures._make, database.execute(sql, [profile_id])))


@lru_cache(maxsize=10_000)
def _sounds_like_a_problem(text: str) -> bool:
    return bool(PROBLEM.search(text))


EXPIRING = ["search", "thread", "file"]
GROUPED = 100  # of the best posts
LEAST_WORDS = 2
SAME_QUESTION = 0.75  # a cosine
# To the embedder, Sunday's hours and Monday's are one question.
PARTICULAR = lazy_pattern(
    r"(?i)\d+(?:\.\d+)*|\b(?:mon|tues|wednes|thurs|fri|satur|sun)(?=day)|\b(?:today|tomorrow)\b"
)


class Ranking:
    """Compares pending posts with the notes, and expires old ones."""

    def __init__(
        self,
        tables: Tables,
        configuration: Configuration,
        notes: Notes,
        care: CareClassifier,
    ) -> None:
        self._tables, self._configuration, self._notes = tables, configuration, notes
        self._care = care

    def due(self, profile_id: str) -> bool:
        return bool(self._stale(profile_id, self._notes.state(profile_id)))

    def rank(self, profile_id: str, progress: Progress = unreported) -> None:
        """Search the notes for each post that is new, or was searched for before they changed.
        Then find those that ask the same thing."""
        state = self._notes.state(profile_id)
        for done, post_id in enumerate(stale := self._stale(profile_id, state)):
            progress(
                f"Comparing posts with your notes: {done:,} of {len(stale):,}", done / len(stale)
            )
            if not (post := self._tables.opportunities.latest(id=post_id)):
                continue
            text = post.searchable.strip()
            result = self._notes.search(profile_id, text) if text else None
            fit = Fit(
                score=result.score if result else 0,
                answerable=bool(result and result.answerable),
                note=result.hits[0].source if result and result.answerable else "",
                notes_state=state or "",
                care=self._care.scores(post.whole_text),
            )
            with self._tables.transaction():
                if self._tables.opportunities.count(id=post_id):
                    self._tables.opportunities.change(post_id, fit=fit)
        if stale and Embedder().downloaded:
            self._group(profile_id)

    def _group(self, profile_id: str) -> None:
        """What is private or needs care stands alone."""
        settings, moment, tables = self._configuration.load(), now().timestamp(), self._tables
        best = sorted(
            waiting(tables.database, profile_id), key=lambda f: -f.score(settings, moment)
        )
        posts = tables.opportunities.find(id=[each.id for each in best[:GROUPED]])
        asked = {
            post.id: text
            for post in posts
            if len(content_words(text := without_addresses(post.searchable))) >= LEAST_WORDS
            and not (post.private or self._care.for_listing(post))
        }
        groups = _grouped(asked)
        with tables.transaction():
            for post in posts:
                group = groups.get(post.id, "")
                if group != post.group and tables.opportunities.count(id=post.id):
                    tables.opportunities.change(post.id, group=group)

    def expire(self, profile_id: str) -> None:
        """Only what was found for the user, not what they chose. Drafts stay."""
        tables = self._tables
        old = """SELECT id FROM waiting WHERE profile = ? AND NOT kept
            AND origin IN (SELECT value FROM json_each(?))
            AND iif(origin = 'file', created, posted) < julianday(?) - ?"""
        values = [
            profile_id,
            json.dumps(EXPIRING),
            now().isoformat(),
            self._configuration.load().expire_days,
        ]
        where: dict[str, Any] = {"status": "pending", "origin": EXPIRING, "kept": False}
        for (post_id,) in tables.database.execute(old, values):
            with tables.transaction():
                sending = tables.drafts.count(opportunity_id=post_id, status="sending")
                if tables.opportunities.count(id=post_id, **where) and not sending:
                    tables.opportunities.change(post_id, status="expired")

    def _stale(self, profile_id: str, state: str | None) -> list[str]:
        if state is None:  # the notes are being indexed
            return []
        sql = (
            "SELECT id FROM waiting WHERE profile = ? AND notes_state IS NOT ? ORDER BY doc_id DESC"
        )
        return [post_id for (post_id,) in self._tables.database.execute(sql, [profile_id, state])]


def _grouped(texts: dict[str, str]) -> dict[str, str]:
    """The first of its group, for each that has one. Each of a group is like every other."""
    ids, groups = list(texts), list[list[int]]()
    vectors = Embedder().embed(list(texts.values()), recall=True)
    named = [set(PARTICULAR.findall(text.lower())) for text in texts.values()]

    def alike(one: int, other: int) -> bool:
        agree = named[one] <= named[other] or named[other] <= named[one]
        return agree and vectors[one] @ vectors[other] >= SAME_QUESTION

    for new in range(len(ids)):
        if group := next((each for each in groups if all(alike(new, old) for old in each)), None):
            group.append(new)
        else:
            groups.append([new])
    return {ids[each]: ids[group[0]] for group in groups if group[1:] for each in group}
