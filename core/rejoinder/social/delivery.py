"""Takes one approved reply to its server exactly once, holding the account's lock.

Each step is stored before it is taken, so that any process can go on from a crash.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import cached_property
from typing import TypeVar

from rapidfuzz.distance import Indel
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from rejoinder.drafting.drafts import Drafts
from rejoinder.errors import (
    ConstraintViolation,
    HeldBack,
    NoClearAnswer,
    NotSent,
    PlatformError,
    RejoinderError,
)
from rejoinder.schema import new_id, now
from rejoinder.settings import Settings
from rejoinder.social.accounts import Accounts
from rejoinder.social.connection import (
    MAY_ARRIVE,
    REQUESTS,
    SAME_TEXT,
    Connection,
    likeness,
    new_key,
)
from rejoinder.social.ranking import RankFeatures
from rejoinder.store.posts import (
    ADDRESSED,
    ARRIVED,
    ASKING,
    UNSENT,
    VISIBILITIES,
    Delivery,
    Opportunity,
    Part,
    Post,
)
from rejoinder.store.tables import Tables
from rejoinder.text.spans import HANDLE, LINK, lazy_pattern, sentences
from rejoinder.text.statements import COURTESY, statement_in
from rejoinder.text.words import terms, words

DAY = timedelta(days=1)
RECENT = timedelta(days=7)
LOOKED_AT = 2000
SHORT_WORDS = 12
TOO_FEW_TO_COPY = 3
QUESTION = lazy_pattern(r"[?？؟](?![\w=])")  # not in a link


def check(delivery: Delivery, tables: Tables, settings: Settings) -> None:
    if not delivery.reply.strip():
        raise ConstraintViolation("The reply is empty.", "Write it first.")
    for violation in Drafts(tables).violations(delivery.draft_id):
        if violation.action == "block":
            raise ConstraintViolation(
                f"A rule blocks this reply: {violation.message}", "Change the text, or the rule."
            )
    latest = tables.deliveries.find(
        profile_id=delivery.profile_id, newest_first=True, limit=LOOKED_AT + settings.daily_cap
    )
    others = [
        each
        for each in latest
        if each.opportunity_id != delivery.opportunity_id  # a second press is no near-copy
        and each.status in (*UNSENT, *ARRIVED)
        and now() - each.approved_at < RECENT
    ]
    _check_caps(delivery, [each for each in others if now() - each.approved_at < DAY], settings)
    if _is_a_short_courtesy(delivery.reply) or _asks_us(
        tables.opportunities.get(delivery.opportunity_id)
    ):
        return
    said = _words(delivery.reply)
    if any(
        Indel.normalized_similarity(said, _words(each.reply)) >= settings.near_copy_similarity
        for each in others
    ):
        raise NotSent(
            "This is a near-copy of a reply that you sent this week, which reads as spam.",
            "This person didn't ask you, so word it for their post.",
        )


def _asks_us(post: Opportunity) -> bool:
    """One answer to all who asked is no spam. To all whom a search found, it is."""
    asks = post.analysis.intent in ASKING if post.analysis else RankFeatures.of(post).is_a_problem
    return post.origin in ADDRESSED and (asks or bool(QUESTION.search(post.text)))


def _check_caps(delivery: Delivery, today: list[Delivery], settings: Settings) -> None:
    if len(today) >= settings.daily_cap:
        raise NotSent(
            f"Your cap of {settings.daily_cap} replies in 24 hours is reached.",
            "Send it later, or raise the cap in Settings.",
            in_settings=True,
        )
    to_them = [e for e in today if e.author_uri == delivery.author_uri and not e.follow_up]
    if not delivery.follow_up and len(to_them) >= settings.author_cap:
        raise NotSent(
            f"Your cap of {settings.author_cap} replies to one author in 24 hours is reached.",
            "Send it later, or raise the cap in Settings.",
            in_settings=True,
        )


def _words(reply: str) -> list[str]:
    return words(HANDLE.sub("", reply))


def _is_a_short_courtesy(reply: str) -> bool:
    plain, length = HANDLE.sub("", reply).strip(), len(_words(reply))
    said = [span.of(plain) for span in sentences(plain)]
    stated = terms(" ".join(each if "?" in each else statement_in(each) for each in said))
    polite = length <= SHORT_WORDS and len(stated) <= bool(any(map(COURTESY.match, said)))
    return (length <= TOO_FEW_TO_COPY or polite) and not LINK.search(reply)


def recognise(tables: Tables, opportunity_id: str, replies: list[Post]) -> bool:
    """Settle on the try, of any version, that made one of the account's replies to the post."""
    with tables.transaction():
        tries = tables.deliveries.find(opportunity_id=opportunity_id, newest_first=True)
        if any(each.status in ARRIVED for each in tries):
            return True
        # A server may go on listing a deleted reply for a while.
        deleted = {value for d in tries if d.status == "deleted" for value in (d.key, d.post_id)}
        known = tables.opportunities.get(opportunity_id).own_replies
        matches = [
            (likeness(delivery.outgoing.text, reply.text), delivery, reply)
            for delivery in tries
            if delivery.requests and delivery.key not in deleted
            for reply in replies
            if reply.id not in deleted and reply.id not in known
        ]
        if not matches or (best := max(matches, key=lambda match: match[0]))[0] < SAME_TEXT:
            return False
        settle(tables, best[1], best[2])
        return True


def settle(tables: Tables, arrived: Delivery, reply: Post) -> None:
    with tables.transaction():
        tables.close_failures(opportunity_id=arrived.opportunity_id)
        for other in tables.deliveries.find(opportunity_id=arrived.opportunity_id, status=UNSENT):
            if other.outgoing == arrived.outgoing:  # the same reply, approved again
                arrived = other
                continue
            error = "An earlier try had arrived after all, so this one was not sent."
            tables.deliveries.change(other.id, status="failed", error=error)
            tables.drafts.change(other.draft_id, status="draft")
        draft = tables.drafts.get(arrived.draft_id)
        if draft.text != arrived.reply:  # edited since; both texts are kept
            metadata = draft.metadata.model_copy(update={"violations": [], "support": []})
            as_sent = {"id": new_id(), "text": arrived.reply, "metadata": metadata}
            draft = tables.add_version(draft.model_copy(update=as_sent))
        rest = [Part(key=new_key()) for _ in arrived.outgoing.rest]
        tables.deliveries.change(
            arrived.id,
            status="continuing" if rest else "sent",
            parts=rest and [Part(key=arrived.key, post=reply), *rest],
            post_id=reply.id,
            draft_id=draft.id,
            error="",
            seen=False,
            in_doubt=False,
        )
        tables.drafts.change(
            draft.id,
            status="posted",
            posted_at=now(),
            posted_text="\n\n".join(arrived.outgoing.texts),
            platform_post_id=reply.id,
            platform_post_url=reply.url,
        )
        tables.opportunities.change(arrived.opportunity_id, status="responded", outcome="sent")


LAPSES = timedelta(minutes=10)  # after this, the user no longer expects the reply to go

T = TypeVar("T")


class Sender:
    """Takes a delivery from its stored step to its end."""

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
                self.fail(error, in_doubt=True, retryable=True)
        except RejoinderError as error:
            unanswered = filter(None, (each.unanswered_at for each in self._tries()))
            may_arrive = any(now() < moment + MAY_ARRIVE for moment in unanswered)
            held = isinstance(error, HeldBack)
            self.fail(str(error), held_back=held, in_doubt=may_arrive, retryable=error.retryable)

    def fail(self, error: str, **flags: bool) -> None:
        with self._tables.transaction():
            if self._change(status="failed", error=error, **flags):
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
        check(self._delivery, self._tables, self._settings)
        return True

    def _send(self) -> None:
        delivery, cause = self._delivery, "Rejoinder was interrupted."
        unanswered_at = delivery.unanswered_at
        for request in range(delivery.requests, REQUESTS):
            if request and not self._honours_keys:  # only a person may risk a second post
                raise NotSent("The reply didn't arrive.", "Send it again later.", retryable=True)
            self._refuse_if_void()
            earlier, unanswered_at = unanswered_at, now()
            if not self._change(
                status="trying", requests=request + 1, unanswered_at=unanswered_at, error=""
            ):
                return  # undone at the last moment
            try:
                with self._accounts.connected(delivery.account_id) as connection:
                    made = connection.reply(self._post, delivery.outgoing.part(0), delivery.key)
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
            f"The reply didn't arrive, in {REQUESTS} tries. {cause}",
            "Send it again later.",
            retryable=True,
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
        except RejoinderError as error:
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
            if under_way := self._tables.deliveries.count(id=self._delivery.id, status=UNSENT):
                self._tables.deliveries.change(self._delivery.id, **fields)
        return bool(under_way)


class _Unknown(Exception):
    pass
