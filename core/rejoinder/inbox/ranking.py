"""Which posts come first, and why. It calls no language model."""

from datetime import timedelta
from math import log1p
from pathlib import Path
from typing import Any, NamedTuple

import regex

from rejoinder.notes import Notes
from rejoinder.progress import Progress, unreported
from rejoinder.records import Tables
from rejoinder.records.opportunities import Fit, Opportunity, OpportunityStatus, Origin, Shelf
from rejoinder.settings import Configuration, Settings
from rejoinder.shapes import now

HALF_LIFE = timedelta(hours=24)
WIDE_REACH = 100
EXPIRING = ["search", "thread", "file"]
CLOSED_LISTED = 1000  # the newest, of those that are not pending
PROBLEM = regex.compile(
    r"""\b(?:broken?|bug|crash\w*|d(?:ied|ying)|errors?|fail\w*|help|issue|leak\w*|problem|ruined
    |stuck|trouble|urgent|wrong|no[ ]longer|stopped|keeps[ ]\w+ing|can(?:not|['’]t)|won['’]t
    |(?:not|\w+n['’]t)[ ](?:work|start|load|open)\w*)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
ORIGINS: dict[Origin, str] = {
    "reply": "Replies to you",
    "mention": "Mentions you",
    "thread": "In a thread that you wrote in",
    "search": "Found by your search for",
    "pasted": "You pasted it",
    "link": "You added its link",
    "file": "From your file",
}


class Ranked(NamedTuple):
    opportunity: Opportunity
    score: float
    reasons: list[str]

    def to_json(self) -> dict[str, Any]:
        post = self.opportunity
        return post.model_dump(mode="json", include={"id", "uri", "text", "status", "platform"}) | {
            "score": round(self.score, 4),
            "list": "toYou" if post.shelf == "to_you" else "found",
            "reasons": self.reasons,
            "answerable": post.fit and post.fit.answerable,
            "author": post.post and post.post.author.handle,
            "url": post.post and post.post.url,
        }


class Ranking:
    def __init__(self, tables: Tables, configuration: Configuration, notes: Notes) -> None:
        self._tables, self._configuration, self._notes = tables, configuration, notes

    def listed(
        self,
        profile_id: str,
        status: OpportunityStatus = "pending",
        *,
        shelf: Shelf | None = None,
        containing: str = "",
        most_closed: int = CLOSED_LISTED,
    ) -> list[Ranked]:
        """Best first, and all that is addressed to the user before what was found."""
        settings, wanted = self._configuration.load(), containing.casefold().split()
        limit = -1 if status == "pending" else most_closed
        posts = self._tables.opportunities.find(
            profile_id=profile_id, status=status, newest_first=True, limit=limit
        )
        ranked = [
            Ranked(post, _score(post, settings), reasons_for(post))
            for post in posts
            if shelf in (None, post.shelf) and all(word in _haystack(post) for word in wanted)
        ]
        return sorted(ranked, key=lambda each: -each.score) if status == "pending" else ranked

    def due(self, profile_id: str) -> bool:
        return bool(self._stale(profile_id, self._notes.state(profile_id)))

    def rank(self, profile_id: str, progress: Progress = unreported) -> None:
        """Search the notes for each post that is new, or was searched for before they changed."""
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
            )
            with self._tables.transaction():
                if self._tables.opportunities.count(id=post_id):
                    self._tables.opportunities.change(post_id, fit=fit)

    def expire(self, profile_id: str) -> None:
        """Only what was found for the user, not what they chose. Drafts stay."""
        tables = self._tables
        oldest = now() - timedelta(days=self._configuration.load().expire_days)
        where: dict[str, Any] = {"status": "pending", "origin": EXPIRING, "kept": False}
        for post in tables.opportunities.find(profile_id=profile_id, **where):
            if (post.created_at if post.origin == "file" else post.posted_at) < oldest:
                with tables.transaction():
                    sending = tables.drafts.count(opportunity_id=post.id, status="sending")
                    if tables.opportunities.count(id=post.id, **where) and not sending:
                        tables.opportunities.change(post.id, status="expired")

    def _stale(self, profile_id: str, state: str | None) -> list[str]:
        if state is None:  # the notes are being indexed
            return []
        where = {"profile_id": profile_id, "status": "pending"}
        fresh = set(self._tables.opportunities.ids(fit__notes_state=state, **where))
        return [each for each in self._tables.opportunities.ids(**where) if each not in fresh][::-1]


def reasons_for(post: Opportunity) -> list[str]:
    reasons = [f"{ORIGINS[post.origin]} {post.search if post.origin == 'search' else ''}".strip()]
    if post.shelf == "to_you" and _is_a_problem(post):
        reasons.append("sounds like a problem")
    if post.fit and post.fit.answerable:
        reasons.append(f"your note “{Path(post.fit.note).stem}” may answer it")
    elif post.shelf == "found":
        reasons.append("no note answers it" if post.fit else "not compared with your notes yet")
    if post.post:
        reasons.append(_age(now() - post.posted_at))
        if reach := post.post.reach:
            reasons.append(f"{reach:,} reaction{'s' * (reach != 1)}")
    return reasons


def _score(post: Opportunity, settings: Settings) -> float:
    """From 0 to 1 for a found post, and above that for one to the user."""
    fit = (post.fit.answerable + post.fit.score) / 2 if post.fit else 0
    recency = 0.5 ** ((now() - post.posted_at) / HALF_LIFE)
    reach = min(1, log1p(max(0, post.post.reach)) / log1p(WIDE_REACH)) if post.post else 0
    weights = (settings.notes_weight, settings.recency_weight, settings.reach_weight)
    weighed = sum(w * part for w, part in zip(weights, (fit, recency, reach), strict=True))
    score = float(weighed / (sum(weights) or 1))
    if post.shelf == "found":
        return score
    return 1 + score + _is_a_problem(post) + post.follow_up


def _is_a_problem(post: Opportunity) -> bool:
    return post.analysis.intent == "problem" if post.analysis else bool(PROBLEM.search(post.text))


def _haystack(post: Opportunity) -> str:
    author = f"@{post.post.author.handle} {post.post.author.name}" if post.post else ""
    return f"{post.whole_text} {author}".casefold()


def _age(age: timedelta) -> str:
    for unit, seconds in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if count := int(age.total_seconds() // seconds):
            return f"{count:,} {unit}{'s' * (count != 1)} old"
    return "just posted"
