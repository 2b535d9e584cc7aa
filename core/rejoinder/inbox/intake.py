"""Turns a platform's posts into opportunities, each once."""

from collections.abc import Sequence

from rejoinder.platforms.connection import Connection, Thread
from rejoinder.records import Tables
from rejoinder.records.opportunities import ADDRESSED, Opportunity, Origin
from rejoinder.records.posts import Post, Turn


class Intake:
    def __init__(self, tables: Tables, connection: Connection) -> None:
        self._tables, self._connection, self._account = tables, connection, connection.account
        accounts = tables.accounts.find(profile_id=self._account.profile_id)
        self._own_uris = {account.user_uri for account in accounts}

    def is_own(self, post: Post) -> bool:
        return post.author.uri in self._own_uris

    def stored(self, uri: str) -> Opportunity | None:
        return self._tables.opportunities.latest(profile_id=self._account.profile_id, uri=uri)

    def add(self, post: Post, origin: Origin, search: str = "") -> Opportunity:
        """One that was only found before, and turns out to be addressed to the user, moves over."""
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
            if origin in ADDRESSED and known.origin not in ADDRESSED:
                if known.status == "expired":
                    fields["status"] = "pending"
                if self._tables.deliveries.count(opportunity_id=known.id):  # it keeps its account
                    fields = {"origin": origin}
                return self._tables.opportunities.change(known.id, **fields)
            return known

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
