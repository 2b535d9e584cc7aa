"""Takes one approved reply to its server. Whoever runs this holds the account's lock.

Each step is stored before it is taken, so that any process can go on from a crash.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import cached_property
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from rejoinder.errors import HeldBack, NoClearAnswer, NotSent, PlatformError, RejoinderError
from rejoinder.platforms.accounts import Accounts
from rejoinder.platforms.connection import Connection
from rejoinder.records import Tables
from rejoinder.records.deliveries import UNDER_WAY, Delivery
from rejoinder.records.posts import VISIBILITIES, Post
from rejoinder.sending import guards
from rejoinder.sending.arrivals import recognise, settle
from rejoinder.settings import Settings
from rejoinder.shapes import now

REQUESTS = 3
LAPSES = timedelta(minutes=10)  # after this, the user no longer expects the reply to go
MAY_ARRIVE = timedelta(minutes=2)  # a request with no answer may still be carried out

T = TypeVar("T")


class Courier:
    def __init__(
        self, delivery: Delivery, tables: Tables, accounts: Accounts, settings: Settings
    ) -> None:
        self._delivery, self._tables = delivery, tables
        self._accounts, self._settings = accounts, settings
        self._opportunity = tables.opportunities.get(delivery.opportunity_id)
        assert self._opportunity.post
        self._post = self._opportunity.post

    def run(self) -> None:
        """It ends sent, failed, or still trying if the server can't say what happened."""
        try:
            if self._delivery.status == "trying":
                arrived = self._arrived()
            else:
                arrived = self._earlier_try_arrived()
            if not arrived and self._still_wanted():
                self._send()
        except _Unknown as unknown:
            error = f"It isn't known yet whether the reply arrived. {unknown}"
            if self._tables.deliveries.count(id=self._delivery.id, status="trying"):
                self._change(error=error)
            else:
                self.fail(error, in_doubt=True)
        except RejoinderError as error:
            self.fail(str(error), held_back=isinstance(error, HeldBack))

    def fail(self, error: str, *, held_back: bool = False, in_doubt: bool = False) -> None:
        with self._tables.transaction():
            if self._change(status="failed", error=error, held_back=held_back, in_doubt=in_doubt):
                self._tables.drafts.change(self._delivery.draft_id, status="draft")

    def _tries(self) -> list[Delivery]:
        tries = self._tables.deliveries.find(opportunity_id=self._opportunity.id)
        return [each for each in tries if each.requests and each.key == self._delivery.key]

    def _earlier_try_arrived(self) -> bool:
        if not (tries := self._tries()):
            return False
        if any(each.unanswered_at or each.in_doubt for each in tries):
            return self._arrived()
        return self._recognised(self._read(self._find))

    def _still_wanted(self) -> bool:
        """False if the reply turns out to be there. Raises for anything else that holds it back."""
        self._refuse_if_void()
        thread = self._read(lambda connection: connection.thread(self._post))
        post, me = thread.post, self._tables.accounts.get(self._delivery.account_id).user_uri
        own = [each for each in thread.replies if each.author.uri == me]
        if self._recognised(own):
            return False
        if self._tables.answered_elsewhere(self._opportunity.id, [each.id for each in own]):
            raise HeldBack(
                "You have answered this post from another app.", "Restore it to add more."
            )
        narrower = VISIBILITIES.index(post.visibility) > VISIBILITIES.index(self._post.visibility)
        narrower |= post.local_only and not self._delivery.outgoing.local_only
        if narrower or (post.text, post.warning) != (self._post.text, self._post.warning):
            outdated = dict.fromkeys(("analysis", "argument", "fit"))
            self._tables.opportunities.change(
                self._opportunity.id, post=post, text=post.text, **outdated
            )
            change = "has a narrower audience now" if narrower else "has been edited"
            raise HeldBack(f"The post {change}.", "Read it again, then send.")
        if not post.takes_replies:
            raise HeldBack("The post's author has limited who can reply.", "Dismiss it.")
        self._post = post
        guards.check(self._delivery, self._tables, self._settings)
        return True

    def _send(self) -> None:
        delivery, cause = self._delivery, "Rejoinder was interrupted."
        unanswered_at = delivery.unanswered_at
        for request in range(delivery.requests, REQUESTS):
            if request and not self._honours_keys:  # only a person may risk a second post
                raise NotSent("The reply didn't arrive.", "Send it again later.")
            self._refuse_if_void()
            earlier, unanswered_at = unanswered_at, now()
            if not self._change(
                status="trying", requests=request + 1, unanswered_at=unanswered_at, error=""
            ):
                return  # undone at the last moment
            try:
                with self._accounts.connected(delivery.account_id) as connection:
                    made = connection.reply(self._post, delivery.outgoing, delivery.key)
            except NoClearAnswer as error:
                cause = error.cause
                time.sleep(self._settings.retry_seconds * min(2, request + 1))
                if self._arrived():
                    return
            except PlatformError:
                self._change(unanswered_at=earlier)
                if not (request and self._arrived()):  # it may refuse because an earlier one did
                    raise
                return
            else:
                if not self._recognised([made]):
                    settle(self._tables, delivery, made)
                return
        raise NotSent(
            f"The reply didn't arrive, in {REQUESTS} tries. {cause}", "Send it again later."
        )

    def _arrived(self) -> bool:
        """False only if another request can't make a second post."""
        started = now()
        windows = [each.unanswered_at + MAY_ARRIVE for each in self._tries() if each.unanswered_at]
        until = max(windows, default=started)
        try:
            if self._recognised(self._read(self._find)):
                return True
            if until > started and not self._honours_keys:
                raise _Unknown(
                    "Its server may still post it, so it isn't repeated. "
                    f"Try again after {until.astimezone():%H:%M:%S}."
                )
        except PlatformError as error:
            raise _Unknown(str(error)) from None
        return False

    @cached_property
    def _honours_keys(self) -> bool:
        return self._read(lambda connection: connection.honours_keys())

    def _find(self, connection: Connection) -> list[Post]:
        return connection.find_reply(self._post, self._delivery.key)

    def _recognised(self, replies: list[Post]) -> bool:
        return recognise(self._tables, self._opportunity.id, replies)

    def _read(self, ask: Callable[[Connection], T]) -> T:
        def attempt() -> T:
            with self._accounts.connected(self._delivery.account_id) as connection:
                return ask(connection)

        patiently = Retrying(
            retry=retry_if_exception_type(NoClearAnswer),
            stop=stop_after_attempt(REQUESTS),
            wait=wait_exponential(self._settings.retry_seconds),
            reraise=True,
        )
        return patiently(attempt)

    def _refuse_if_void(self) -> None:
        if self._tables.opportunities.get(self._opportunity.id).status == "dismissed":
            raise HeldBack("The post has been dismissed.", "Restore it to send the reply.")
        if now() - self._delivery.due_at > LAPSES:
            raise NotSent("The reply didn't go in time, so its approval lapsed.", "Send it again.")

    def _change(self, **fields: object) -> bool:
        with self._tables.transaction():
            if under_way := self._tables.deliveries.count(id=self._delivery.id, status=UNDER_WAY):
                self._tables.deliveries.change(self._delivery.id, **fields)
        return bool(under_way)


class _Unknown(Exception):
    pass
