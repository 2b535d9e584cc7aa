"""The records that several parts of Rejoinder share, and their tables."""

from typing import Any

from rejoinder.store.database import Database, Records
from rejoinder.store.drafts import Draft, Roundtable, Suggestion
from rejoinder.store.posts import Account, Delivery, Opportunity
from rejoinder.store.profiles import PastReply, Profile
from rejoinder.store.runs import Case, Cell, Generation, Trace


class Tables:
    """The tables that several parts share, and the changes that span them."""

    def __init__(self, database: Database) -> None:
        self.database, self.transaction = database, database.transaction
        self.profiles = Records(database, "profiles", Profile)
        self.opportunities = Records(database, "opportunities", Opportunity)
        self.drafts = Records(database, "drafts", Draft)
        self.generations = Records(database, "generations", Generation)
        self.traces = Records(database, "traces", Trace)
        self.suggestions = Records(database, "suggestions", Suggestion)
        self.replies = Records(database, "replies", PastReply)
        self.accounts = Records(database, "accounts", Account)
        self.deliveries = Records(database, "deliveries", Delivery)
        self.cases = Records(database, "cases", Case)
        self.cells = Records(database, "cells", Cell)
        self.roundtables = Records(database, "roundtables", Roundtable)

    def answered_elsewhere(self, opportunity_id: str, reply_ids: list[str]) -> bool:
        """Mark the post responded, unless these replies are old news or were deleted."""
        with self.transaction():
            post = self.opportunities.get(opportunity_id)
            ours = [each.post_id for each in self.deliveries.find(opportunity_id=post.id)]
            if new := [each for each in reply_ids if each not in (*post.own_replies, *ours)]:
                known = [*post.own_replies, *new]
                self.opportunities.change(
                    post.id, status="responded", outcome="elsewhere", own_replies=known
                )
                self.close_failures(opportunity_id=post.id)
        return bool(new)

    def void_approvals(self, **where: Any) -> None:
        """Undo those that are still waiting to be sent, by `id`, `draft_id` or `opportunity_id`."""
        with self.transaction():
            for delivery in self.deliveries.find(status="waiting", **where):
                self.deliveries.change(delivery.id, status="undone")
                self.drafts.change(delivery.draft_id, status="draft")

    def close_failures(self, **where: Any) -> None:
        """Stop showing the failed sends of a post or a draft that has since been dealt with."""
        for delivery_id in self.deliveries.ids(status="failed", **where):
            self.deliveries.change(delivery_id, seen=True)

    def add_version(self, draft: Draft) -> Draft:
        """Store the draft as its opportunity's next version."""
        with self.transaction():
            self.opportunities.get(draft.opportunity_id)  # it may have been removed meanwhile
            version = self.drafts.count(opportunity_id=draft.opportunity_id) + 1
            return self.drafts.add(draft.model_copy(update={"version": version}))
