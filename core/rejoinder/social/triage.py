"""Where each waiting post stands, and which posts ask the same thing."""

from typing import Literal, NamedTuple

from rejoinder.drafting.drafts import wanted_version
from rejoinder.jobs import Job, Jobs
from rejoinder.rules.care import CareClassifier
from rejoinder.rules.engine import enforced
from rejoinder.social.inbox import Inbox
from rejoinder.store.drafts import Draft
from rejoinder.store.posts import UNSENT, Opportunity
from rejoinder.store.profiles import Care
from rejoinder.store.tables import Tables

LISTED = 40
State = Literal[
    "ready", "check", "point", "care", "no reply", "drafting", "new", "sending", "closed"
]


class Item(NamedTuple):
    """A post in the inbox, with the version of its reply that it opens on."""

    post: Opportunity
    versions: list[Draft]
    job: Job | None  # the latest to draft for it
    care: Care | None  # waived or not

    @property
    def draft(self) -> Draft | None:
        return wanted_version(self.versions) if self.versions else None

    @property
    def asks_for_point(self) -> bool:
        """Under a flag for care too, where a bare empty box would explain nothing."""
        draft = self.draft
        if self.post.status != "pending" or (self.job and self.job.active) or not draft:
            return False
        return draft.status == "draft" and draft.metadata.needs_point and not draft.in_own_words

    @property
    def state(self) -> State:
        draft = self.draft
        if self.post.status != "pending":
            return "closed"
        if draft and draft.status == "sending":
            return "sending"
        if self.care and not self.post.care_waived:
            return "care"
        if self.job and self.job.active:
            return "drafting"
        if self.asks_for_point:
            return "point"
        if not draft or draft.status == "dismissed":
            return "new"
        if not draft.text.strip():
            return "new" if draft.metadata.needs_reply else "no reply"
        if enforced(draft.metadata.violations) or draft.metadata.coverage == "partial":
            return "check"
        return "ready" if draft.metadata.needs_reply or draft.in_own_words else "no reply"


class Triage:
    """The inbox as it is worked through."""

    def __init__(self, tables: Tables, inbox: Inbox, jobs: Jobs, care: CareClassifier) -> None:
        self._tables, self._inbox, self._jobs, self._care = tables, inbox, jobs, care

    def items(self, profile_id: str) -> list[Item]:
        """The best posts, without those being sent. A group takes the place of its best."""
        sending = self._tables.deliveries.find(profile_id=profile_id, status=UNSENT)
        groups: dict[str, list[Opportunity]] = {}
        for post, _, _ in self._inbox.find(profile_id, limit=LISTED).posts:
            if all(delivery.opportunity_id != post.id for delivery in sending):
                groups.setdefault(post.group or post.id, []).append(post)
        return [self.item(post) for group in groups.values() for post in group]

    def item(self, post: Opportunity) -> Item:
        versions = self._tables.drafts.find(opportunity_id=post.id)
        job = self._jobs.current("draft", post.id)
        return Item(post, versions, job, self._care.for_listing(post))

    def share_point(self, opportunity_id: str, others: list[str]) -> list[Opportunity]:
        """Give a post's point to those others. One that has a point of its own keeps it."""
        with self._tables.transaction():
            post = self._inbox.get(opportunity_id)
            alike = self._tables.opportunities.find(id=others, group=post.group, status="pending")
            return [
                self._inbox.set_point(each.id, post.point)
                for each in alike
                if post.point and each.point in ("", post.point)
            ]
