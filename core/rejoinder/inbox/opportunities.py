from collections.abc import Iterable

from rejoinder.errors import InvalidStatus
from rejoinder.platforms import DEFAULT_PLATFORM, platform_named
from rejoinder.records import Tables
from rejoinder.records.opportunities import Opportunity, OpportunityStatus
from rejoinder.text.limits import accept

MAX_POINT = 1000


class Inbox:
    def __init__(self, tables: Tables) -> None:
        self._transaction, self._opportunities = tables.transaction, tables.opportunities
        self._tables = tables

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
