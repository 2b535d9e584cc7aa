"""Turns a platform's posts into opportunities, each once."""

from collections.abc import Sequence
from itertools import dropwhile

from rejoinder.platforms.connection import Connection, Thread
from rejoinder.records import Tables
from rejoinder.records.opportunities import ADDRESSED, Opportunity, Origin
from rejoinder.records.posts import Post, Turn

GATHERED = ["search", "thread", *ADDRESSED]


class Intake:
    def __init__(self, tables: Tables, connection: Connection) -> None:
        self._tables, self._connection, self._account = tables, connection, connection.account
        accounts = tables.accounts.find(profile_id=self._account.profile_id)
        self._own_uris = {account.user_uri for account in accounts}
        ids = [account.id for account in accounts]
        self._later_accounts = list(dropwhile(self._account.id.__ne__, ids))[1:]

    def is_own(self, post: Post) -> bool:
        return post.author.uri in self._own_uris

    def stored(self, uri: str) -> Opportunity | None:
        return self._tables.opportunities.latest(profile_id=self._account.profile_id, uri=uri)

    def wants(self, uri: str, origin: Origin) -> bool:
        known = self.stored(uri)
        return not known or self._takes_over(known, origin)

    def add(self, post: Post, origin: Origin, search: str = "") -> Opportunity:
        alone = origin == "search" and not post.parent_id
        thread = Thread(post, [], []) if alone else self._connection.thread(post)
        turns = self._turns(thread.earlier)
        if origin in ("mention", "thread") and turns and turns[-1].own:
            origin = "reply"
        fields: dict[str, object] = {
            "origin": origin,
            "platform": self._account.platform,
            "account_id": self._account.id,
            "max_characters": self._account.max_characters,
            "post": post,
            "text": post.text,
            "thread": turns,
        }
        with self._tables.transaction():
            if not (known := self.stored(post.uri)):
                if own := [reply.id for reply in thread.replies if self.is_own(reply)]:
                    fields |= {"status": "responded", "outcome": "elsewhere", "own_replies": own}
                where = {"profile_id": self._account.profile_id, "uri": post.uri, "search": search}
                return self._tables.opportunities.add(Opportunity.model_validate(fields | where))
            if self._takes_over(known, origin):
                if known.status == "expired":
                    fields["status"] = "pending"
                if self._tables.deliveries.count(opportunity_id=known.id):  # it keeps its account
                    fields = {"origin": origin}
                return self._tables.opportunities.change(known.id, **fields)
            return known

    def _takes_over(self, known: Opportunity, origin: Origin) -> bool:
        """A post belongs to an account that it addresses; among equals, to the one connected first,
        whichever server was quicker."""
        if (origin in ADDRESSED) != (known.origin in ADDRESSED):
            return origin in ADDRESSED
        return (
            known.account_id in self._later_accounts
            and known.status == "pending"
            and {origin, known.origin} <= {*GATHERED}
            and not self._tables.drafts.count(opportunity_id=known.id)
        )

    def _turns(self, earlier: Sequence[Post]) -> list[Turn]:
        return [
            Turn(
                handle=post.author.handle,
                text="\n".join((post.text, *(f"[{a}: {b}]" for a, b in post.attachments))),
                own=self.is_own(post),
                private=post.private,
            )
            for post in earlier
        ]
