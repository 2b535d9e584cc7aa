"""Sends the rest of a reply that takes several posts: each once, and in order."""

import time
from datetime import timedelta

from rejoinder.errors import HeldBack, NoClearAnswer, NotSent, PlatformError, RejoinderError
from rejoinder.schema import now
from rejoinder.social.accounts import Accounts
from rejoinder.social.connection import MAY_ARRIVE, REQUESTS, Connection, find_among
from rejoinder.store.posts import Delivery, Part, Post
from rejoinder.store.tables import Tables

LAPSES = timedelta(days=1)  # half a thread is worse than a late one


class Continuation:
    """Takes a delivery whose first post is there on to its last. Each step is stored first."""

    def __init__(
        self, delivery: Delivery, tables: Tables, accounts: Accounts, retry_seconds: float
    ) -> None:
        self._delivery, self._tables = delivery, tables
        self._accounts, self._retry_seconds = accounts, retry_seconds

    def run(self, *, resumed: bool) -> None:
        """It ends sent; stalled, for a person to go on; or continuing, if the server is silent."""
        try:
            if now() - self._delivery.due_at > LAPSES:
                raise NotSent("Its approval lapsed.", "Send the rest if you still want it.")
            with self._accounts.connected(self._delivery.account_id) as connection:
                if resumed:
                    self._refuse_if_deleted(connection)
                for number in range(1, len(self._delivery.parts)):
                    while not self._delivery.parts[number].post:
                        if self._tables.deliveries.get(self._delivery.id).status != "continuing":
                            return  # the user has stopped it
                        self._step(connection, number)
            self._change(status="sent", error="")
        except NoClearAnswer as error:
            self._change(error=f"{self._so_far} {error}")
        except RejoinderError as error:
            self._change(status="stalled", error=f"{self._so_far} {error}", seen=False)

    def posts_made(self, connection: Connection) -> list[Post]:
        """After the first, with one whose request got no answer."""
        parts = self._delivery.parts
        found = (part.post or self._find(connection, n) for n, part in enumerate(parts) if n)
        return list(filter(None, found))

    def _step(self, connection: Connection, number: int) -> None:
        part, parent = self._delivery.parts[number], self._delivery.parts[number - 1].post
        assert parent
        if made := self._find(connection, number):
            self._note(number, post=made)
            return
        if part.unanswered_at and not connection.honours_keys():
            if now() < part.unanswered_at + MAY_ARRIVE:
                raise NoClearAnswer("Its server may still post the next.", "It isn't repeated.")
            if part.requests:  # only a person may risk a second post
                raise NotSent("The next didn't arrive.", "Send the rest later.")
        if part.requests >= REQUESTS:
            raise NotSent(f"The next didn't arrive, in {REQUESTS} tries.", "Send the rest later.")
        self._note(number, requests=part.requests + 1, unanswered_at=now())
        try:
            made = connection.reply(parent, self._delivery.outgoing.part(number), part.key)
        except NoClearAnswer:
            time.sleep(self._retry_seconds)
        except PlatformError:
            self._note(number, unanswered_at=part.unanswered_at)
            if not self._find(connection, number):  # it may refuse because an earlier one arrived
                raise
        else:
            self._note(number, post=made)

    def _find(self, connection: Connection, number: int) -> Post | None:
        parent, part = self._delivery.parts[number - 1].post, self._delivery.parts[number]
        if not (parent and part.unanswered_at):
            return None
        return find_among(
            connection.find_reply(parent, part.key), self._delivery.outgoing.texts[number]
        )

    def _refuse_if_deleted(self, connection: Connection) -> None:
        post = self._tables.opportunities.get(self._delivery.opportunity_id).post
        if post:
            connection.thread(post)  # which raises if it is gone, or behind a block
        for part in self._delivery.parts:
            if post and part.post and not connection.find_reply(post, part.key):
                raise HeldBack("One of them has been deleted.", "Delete the reply, or leave it.")
            post = part.post

    @property
    def _so_far(self) -> str:
        parts = self._delivery.parts
        return f"Posts sent: {sum(bool(part.post) for part in parts)} of {len(parts)}."

    def _note(self, number: int, **fields: object) -> None:
        parts: list[Part] = list(self._delivery.parts)
        parts[number] = parts[number].model_copy(update=fields)
        self._change(parts=parts)

    def _change(self, **fields: object) -> None:
        self._delivery = self._tables.deliveries.change(self._delivery.id, **fields)
