"""Takes one approved reply to its server. Whoever runs this holds the account's lock.

Each step is stored before it is taken, so that any process can go on from a crash.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from rapidfuzz.distance import Indel
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from rejoinder.errors import NoClearAnswer, NotSent, PlatformError, RejoinderError
from rejoinder.platforms.accounts import Accounts
from rejoinder.platforms.connection import Connection
from rejoinder.records import Tables
from rejoinder.records.deliveries import UNDER_WAY, Delivery
from rejoinder.records.posts import VISIBILITIES, Post
from rejoinder.sending import guards
from rejoinder.settings import Settings
from rejoinder.shapes import new_id, now
from rejoinder.text.spans import HANDLE, LINK
from rejoinder.text.terms import words

REQUESTS = 3
LAPSES = timedelta(minutes=10)  # after this, the user no longer expects the reply to go
SAME_TEXT = 0.8  # a server may rewrite markup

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
                if not self._arrived():
                    self._send()
            elif not (self._was_tried() and self._recognised(self._read(self._find))):
                self._check()
                self._send()
        except _Unknown as unknown:
            self._change(error=f"It isn't known yet whether the reply arrived. {unknown}")
        except RejoinderError as error:
            self.fail(str(error))

    def fail(self, error: str) -> None:
        with self._tables.transaction():
            if self._change(status="failed", error=error):
                self._tables.drafts.change(self._delivery.draft_id, status="draft")

    def _tries(self) -> list[Delivery]:
        return self._tables.deliveries.find(opportunity_id=self._opportunity.id, newest_first=True)

    def _was_tried(self) -> bool:
        return any(each.requests and each.key == self._delivery.key for each in self._tries())

    def _deleted_ids(self) -> set[str]:
        """A server may go on listing them for a while."""
        return {each.post_id for each in self._tries() if each.status == "deleted"}

    def _check(self) -> None:
        self._refuse_if_lapsed()
        thread = self._read(lambda connection: connection.thread(self._post))
        post, me = thread.post, self._tables.accounts.get(self._delivery.account_id).user_uri
        narrower = VISIBILITIES.index(post.visibility) > VISIBILITIES.index(self._post.visibility)
        if narrower or (post.text, post.warning) != (self._post.text, self._post.warning):
            changed = {"post": post, "text": post.text, "analysis": None, "argument": None}
            self._tables.opportunities.change(self._opportunity.id, **changed)
            raise NotSent("Its author has edited the post.", "Read it again, then send.")
        if not post.takes_replies:
            raise NotSent("The post's author has limited who can reply.", "Dismiss it.")
        deleted = self._deleted_ids()
        own = [each for each in thread.replies if each.author.uri == me and each.id not in deleted]
        if own and not self._opportunity.kept:
            self._tables.opportunities.change(
                self._opportunity.id, status="responded", outcome="elsewhere"
            )
            raise NotSent(
                "You have answered this post from another app.", "Restore it to answer again."
            )
        self._post = post
        guards.check(self._delivery, self._tables, self._settings)

    def _send(self) -> None:
        delivery, cause = self._delivery, "Rejoinder was interrupted."
        for request in range(delivery.requests, REQUESTS):
            self._refuse_if_lapsed()
            if not self._change(status="trying", requests=request + 1, error=""):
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
                if not (request and self._arrived()):  # it may refuse because an earlier one did
                    raise
                return
            else:
                if not self._recognised([made]):
                    self._settle(delivery, made)
                return
        raise NotSent(
            f"The reply didn't arrive, in {REQUESTS} tries. {cause}", "Send it again later."
        )

    def _arrived(self) -> bool:
        try:
            return self._recognised(self._read(self._find))
        except PlatformError as error:
            raise _Unknown(str(error)) from None

    def _find(self, connection: Connection) -> list[Post]:
        return connection.find_reply(self._post, self._delivery.key)

    def _recognised(self, replies: list[Post]) -> bool:
        """Settle on the reply that a request with this key made, which may be an earlier one's."""
        deleted = self._deleted_ids()
        matches = [
            (_likeness(delivery.outgoing.text, reply.text), delivery, reply)
            for delivery in self._tries()
            if delivery.requests and delivery.key == self._delivery.key
            for reply in replies
            if reply.id not in deleted
        ]
        if not matches or (best := max(matches, key=lambda match: match[0]))[0] < SAME_TEXT:
            return False
        self._settle(best[1], best[2])
        return True

    def _settle(self, arrived: Delivery, reply: Post) -> None:
        tables = self._tables
        with tables.transaction():
            if arrived.id != self._delivery.id:
                self.fail("An earlier try had arrived after all, so this one was not sent.")
            draft = tables.drafts.get(arrived.draft_id)
            if draft.text != arrived.reply:  # edited since; both texts are kept
                metadata = draft.metadata.model_copy(update={"violations": [], "support": []})
                as_sent = {"id": new_id(), "text": arrived.reply, "metadata": metadata}
                draft = tables.add_version(draft.model_copy(update=as_sent))
            tables.void_approvals(opportunity_id=arrived.opportunity_id)
            tables.deliveries.change(
                arrived.id, status="sent", post_id=reply.id, draft_id=draft.id, error=""
            )
            tables.drafts.change(
                draft.id,
                status="posted",
                posted_at=now(),
                platform_post_id=reply.id,
                platform_post_url=reply.url,
            )
            tables.opportunities.change(arrived.opportunity_id, status="responded", outcome="sent")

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

    def _refuse_if_lapsed(self) -> None:
        if now() - self._delivery.due_at > LAPSES:
            raise NotSent("The reply didn't go in time, so its approval lapsed.", "Send it again.")

    def _change(self, **fields: object) -> bool:
        with self._tables.transaction():
            if under_way := self._tables.deliveries.count(id=self._delivery.id, status=UNDER_WAY):
                self._tables.deliveries.change(self._delivery.id, **fields)
        return bool(under_way)


class _Unknown(Exception):
    pass


def _likeness(sent: str, seen: str) -> float:
    ours, theirs = (words(HANDLE.sub("", LINK.sub("", text))) for text in (sent, seen))
    return Indel.normalized_similarity(ours, theirs)
