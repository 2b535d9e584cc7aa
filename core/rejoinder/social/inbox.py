"""The posts that could be answered: listing them, best first, and what the user does with one."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from rejoinder.errors import InvalidStatus
from rejoinder.rules.platforms import DEFAULT_PLATFORM, platform_named
from rejoinder.schema import now
from rejoinder.settings import Configuration
from rejoinder.social.ranking import RankFeatures, waiting
from rejoinder.store.drafts import note_name
from rejoinder.store.posts import InboxList, Opportunity, OpportunityStatus, Origin
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept

MAX_POINT = 1000
READ_AT_ONCE = 500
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
    """A post with its score, and the reasons for its place."""

    opportunity: Opportunity
    score: float
    reasons: list[str]


class InboxPage(NamedTuple):
    """A stretch of the posts that match a query."""

    posts: list[Ranked]
    total: int
    counts: Counter[InboxList]  # of each list; empty for closed posts with no filter


class Inbox:
    """Lists the posts that could be answered, and records what the user does with each."""

    def __init__(self, tables: Tables, configuration: Configuration) -> None:
        self._transaction, self._opportunities = tables.transaction, tables.opportunities
        self._tables, self._configuration = tables, configuration

    def find(
        self,
        profile_id: str,
        status: OpportunityStatus = "pending",
        *,
        inbox_list: InboxList | None = None,
        containing: str = "",
        platform: str | None = None,
        answerable: bool = False,
        offset: int = 0,
        limit: int | None = None,
        most_closed: int = CLOSED_LISTED,
    ) -> InboxPage:
        """Pending posts come best first, and the others newest first. A filter looks at the
        `most_closed` newest of those, or with -1 at all. Where it can, it reads no other post."""
        # One moment for all, or a pause between two scores would swap posts of nearly one age.
        settings, moment = self._configuration.load(), now().timestamp()
        stored = partial(
            self._opportunities.find, profile_id=profile_id, status=status, newest_first=True
        )

        def ranked(post: Opportunity) -> Ranked:
            return Ranked(post, RankFeatures.of(post).score(settings, moment), reasons_for(post))

        words, pending = containing.casefold().split(), status == "pending"
        if not (pending or inbox_list or words or platform or answerable):
            posts = stored(offset=offset, limit=limit or most_closed)
            return InboxPage(list(map(ranked, posts)), self.count(profile_id, status), Counter())
        if pending and not words:
            features = waiting(self._tables.database, profile_id)
        else:
            posts = stored(limit=-1 if pending else most_closed)
            features = [RankFeatures.of(p) for p in posts if all(w in _haystack(p) for w in words)]
        features = [
            each
            for each in features
            if platform in (None, each.platform) and (each.answerable or not answerable)
        ]
        listed = [each for each in features if inbox_list in (None, each.inbox_list)]
        if pending:
            listed.sort(key=lambda each: each.score(settings, moment), reverse=True)
        ids = [each.id for each in listed[offset:][:limit]]
        read = {
            post.id: post
            for start in range(0, len(ids), READ_AT_ONCE)
            for post in self._opportunities.find(id=ids[start : start + READ_AT_ONCE])
        }
        found = [ranked(read[each]) for each in ids if each in read]
        return InboxPage(found, len(listed), Counter(each.inbox_list for each in features))

    def paste(
        self, profile_id: str, text: str, platform: str = DEFAULT_PLATFORM, point: str = ""
    ) -> Opportunity:
        return self._opportunities.add(
            Opportunity(
                profile_id=profile_id,
                platform=platform_named(platform).name,
                text=accept(text, "post").strip(),
                point=as_point(point),
            )
        )

    def get(self, opportunity_id: str) -> Opportunity:
        return self._opportunities.get(accept(opportunity_id, "post's id"))

    def newest(
        self, profile_id: str, status: OpportunityStatus = "pending", limit: int = 20
    ) -> list[Opportunity]:
        return self._opportunities.find(
            profile_id=profile_id, status=status, newest_first=True, limit=limit
        )

    def count(self, profile_id: str, status: OpportunityStatus = "pending") -> int:
        return self._opportunities.count(profile_id=profile_id, status=status)

    def set_point(self, opportunity_id: str, point: str) -> Opportunity:
        return self._opportunities.change(opportunity_id, point=as_point(point))

    def waive_care(self, opportunity_id: str, waived: bool = True) -> Opportunity:
        """For a post that was wrongly flagged for care, so that it is drafted like any other."""
        return self._opportunities.change(opportunity_id, care_waived=waived)

    def allow_remote(self, opportunity_id: str) -> Opportunity:
        """Let a remote model read this one post, though it is private."""
        return self._opportunities.change(opportunity_id, remote_allowed=True)

    def dismiss(self, opportunity_id: str) -> Opportunity:
        with self._transaction():
            if (status := self.get(opportunity_id).status) != "pending":
                raise InvalidStatus(f"This post is already {status}.", "Reload the list.")
            self._tables.void_approvals(opportunity_id=opportunity_id)
            self._tables.close_failures(opportunity_id=opportunity_id)
            return self._opportunities.change(opportunity_id, status="dismissed")

    def dismiss_all(self, opportunity_ids: Iterable[str]) -> int:
        """Those that are no longer pending are passed over."""
        with self._transaction():
            ids = [self.get(each).id for each in opportunity_ids]
            pending = self._opportunities.ids(id=ids, status="pending")
            return len([self.dismiss(each) for each in pending])

    def restore(self, opportunity_id: str) -> Opportunity:
        with self._transaction():
            if not (post := self.get(opportunity_id)).restorable:
                raise InvalidStatus(f"This post is already {post.status}.", "Reload the list.")
            return self._opportunities.change(post.id, status="pending", outcome=None, kept=True)


def as_point(text: str) -> str:
    return " ".join(accept(text, "point", may_be_empty=True, limit=MAX_POINT).split())


def reasons_for(post: Opportunity) -> list[str]:
    reasons = [f"{ORIGINS[post.origin]} {post.search if post.origin == 'search' else ''}".strip()]
    if post.inbox_list == "to_you" and RankFeatures.of(post).is_a_problem:
        reasons.append("sounds like a problem")
    if post.fit and post.fit.answerable:
        reasons.append(f"your note “{note_name(post.fit.note)}” may answer it")
    elif post.inbox_list == "found":
        reasons.append("no note answers it" if post.fit else "not compared with your notes yet")
    if post.post:
        reasons.append(_age(now() - post.posted_at))
        if reach := post.post.reach:
            reasons.append(f"{reach:,} reaction{'' if reach == 1 else 's'}")
    return reasons


def _haystack(post: Opportunity) -> str:
    author = f"@{post.post.author.handle} {post.post.author.name}" if post.post else ""
    return f"{post.whole_text} {author}".casefold()


def _age(age: timedelta) -> str:
    for unit, seconds in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if count := int(age.total_seconds() // seconds):
            return f"{count:,} {unit}{'' if count == 1 else 's'} old"
    return "just posted"
