"""Which posts come first, and why. It calls no language model."""

import json
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rejoinder.discipline import CareClassifier
from rejoinder.inbox.standing import Standing, standings
from rejoinder.notes import Notes
from rejoinder.progress import Progress, unreported
from rejoinder.records import Tables
from rejoinder.records.opportunities import Fit, Opportunity, OpportunityStatus, Origin, Shelf
from rejoinder.settings import Configuration
from rejoinder.shapes import now

EXPIRING = ["search", "thread", "file"]
READ_AT_ONCE = 20
CLOSED_LISTED = 1000  # the newest, of those that are not pending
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


class Listing(NamedTuple):
    """The start of one list, and how long each is."""

    counts: dict[Shelf, int]
    shelf: Shelf
    posts: list[Ranked]


class Ranking:
    def __init__(
        self,
        tables: Tables,
        configuration: Configuration,
        notes: Notes,
        care: CareClassifier | None = None,
    ) -> None:
        self._tables, self._configuration, self._notes = tables, configuration, notes
        self._care = care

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
        if status == "pending":
            posts = self.best_first(profile_id, shelf)
        else:
            closed = self._closed(profile_id, status, most_closed)
            posts = (each for each in closed if shelf in (None, each.opportunity.shelf))
        wanted = containing.casefold().split()
        return [each for each in posts if all(w in _haystack(each.opportunity) for w in wanted)]

    def page(
        self,
        profile_id: str,
        status: OpportunityStatus,
        offset: int,
        limit: int,
        *,
        shelf: Shelf | None = None,
        containing: str = "",
    ) -> tuple[list[Ranked], int]:
        """A stretch of `listed`, and the length of it all. Where it can, it reads no other post."""
        if containing.strip() or (shelf and status != "pending"):
            every = self.listed(
                profile_id, status, shelf=shelf, containing=containing, most_closed=-1
            )
            return every[offset:][:limit], len(every)
        if status == "pending":
            waiting = self._waiting(profile_id, shelf)
            return list(islice(self._read(waiting), offset, offset + limit)), len(waiting)
        total = self._tables.opportunities.count(profile_id=profile_id, status=status)
        return self._closed(profile_id, status, limit, offset), total

    def best_first(self, profile_id: str, shelf: Shelf | None = None) -> Iterator[Ranked]:
        """The pending posts, each read only as it is asked for."""
        return self._read(self._waiting(profile_id, shelf))

    def listing(
        self,
        profile_id: str,
        limit: int,
        shelf: Shelf | None = None,
        status: OpportunityStatus = "pending",
        *,
        containing: str = "",
        platform: str | None = None,
        answerable: bool = False,
    ) -> Listing:
        """With no shelf, the first that has posts."""
        read: dict[str, Ranked] = {}
        if status == "pending" and not containing.strip():
            found = standings(self._tables.database, profile_id)
        else:
            read = {
                r.opportunity.id: r for r in self.listed(profile_id, status, containing=containing)
            }
            found = [Standing.of(each.opportunity) for each in read.values()]
        lists: dict[Shelf, list[Standing]] = {"to_you": [], "found": []}
        for each in found:
            if platform in (None, each.platform) and (each.answerable or not answerable):
                lists[each.shelf].append(each)
        shelf = shelf or ("found" if lists["found"] and not lists["to_you"] else "to_you")
        posts = (read[each.id] for each in lists[shelf]) if read else self._read(lists[shelf])
        counts = {name: len(listed) for name, listed in lists.items()}
        return Listing(counts, shelf, list(islice(posts, limit)))

    def _waiting(self, profile_id: str, shelf: Shelf | None) -> list[Standing]:
        waiting = standings(self._tables.database, profile_id)
        return [each for each in waiting if shelf in (None, each.shelf)]

    def _closed(
        self, profile_id: str, status: OpportunityStatus, limit: int, offset: int = 0
    ) -> list[Ranked]:
        settings, moment = self._configuration.load(), now().timestamp()
        posts = self._tables.opportunities.find(
            profile_id=profile_id, status=status, newest_first=True, limit=limit, offset=offset
        )
        return [
            Ranked(post, Standing.of(post).score(settings, moment), reasons_for(post))
            for post in posts
        ]

    def _read(self, waiting: list[Standing]) -> Iterator[Ranked]:
        # One moment for all, or a pause between two scores would swap posts of nearly one age.
        settings, moment = self._configuration.load(), now().timestamp()
        scores = {each.id: each.score(settings, moment) for each in waiting}
        ids = sorted(scores, key=scores.__getitem__, reverse=True)
        for start in range(0, len(ids), READ_AT_ONCE):
            posts = self._tables.opportunities.find(id=ids[start : start + READ_AT_ONCE])
            for post in sorted(posts, key=lambda post: ids.index(post.id, start)):
                yield Ranked(post, scores[post.id], reasons_for(post))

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
                care=self._care and self._care.scores(post.whole_text),
            )
            with self._tables.transaction():
                if self._tables.opportunities.count(id=post_id):
                    self._tables.opportunities.change(post_id, fit=fit)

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


def reasons_for(post: Opportunity) -> list[str]:
    reasons = [f"{ORIGINS[post.origin]} {post.search if post.origin == 'search' else ''}".strip()]
    if post.shelf == "to_you" and Standing.of(post).is_a_problem:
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


def _haystack(post: Opportunity) -> str:
    author = f"@{post.post.author.handle} {post.post.author.name}" if post.post else ""
    return f"{post.whole_text} {author}".casefold()


def _age(age: timedelta) -> str:
    for unit, seconds in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if count := int(age.total_seconds() // seconds):
            return f"{count:,} {unit}{'s' * (count != 1)} old"
    return "just posted"
