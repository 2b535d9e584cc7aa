"""Approving a reply, and what holds one back. Nothing is sent without an Approval."""

import logging
import threading
import time
from contextlib import nullcontext, suppress
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from rejoinder.drafting.drafts import Drafts
from rejoinder.errors import HeldBack, InvalidInput, InvalidStatus, NotSent
from rejoinder.notes.exclusions import forget_replies
from rejoinder.notes.records import NoteTables
from rejoinder.rules.platforms import as_posted, disclosure, framed, mentioned_in, platform_for
from rejoinder.schema import Schema, now
from rejoinder.settings import Configuration
from rejoinder.social.accounts import Accounts
from rejoinder.social.connection import new_key
from rejoinder.social.delivery import Sender, check
from rejoinder.social.threads import Continuation
from rejoinder.store.drafts import NOT_POSTED, Draft
from rejoinder.store.posts import (
    ARRIVED,
    PRIVATE,
    UNDER_WAY,
    VISIBILITIES,
    Account,
    Card,
    Delivery,
    Opportunity,
    Outgoing,
    Post,
    Visibility,
)
from rejoinder.store.profiles import Profile
from rejoinder.text.input import accept
from rejoinder.text.spans import links
from rejoinder.text.words import LANGUAGE_CODE, language_code

AUDIENCES: dict[Visibility, str] = {
    "public": "Everyone",
    "unlisted": "Everyone, but in no public timeline",
    "private": "Your followers, and those you mention",
    "direct": "Only those you mention",
}


class Choices(Schema):
    """The user's choices for a reply. None keeps the earlier one, or takes what suits the post."""

    language: str | None = None
    visibility: Visibility | None = None


class Approval(Schema):
    """Exactly what would be sent. It holds only while nothing that it shows has changed."""

    draft_id: str
    reply: str
    outgoing: Outgoing
    shown: list[str]  # each post as readers will see it
    account_id: str
    account: str
    replying_to: str
    visibilities: list[Visibility]  # that may be chosen
    flags: list[str]  # what to know first, such as violations that don't block

    @property
    def is_plain(self) -> bool:
        """Whether there is nothing to know beyond the reply, its account and its audience."""
        return not (self.flags or self.outgoing.rest or self.outgoing.local_only)

    def audience(self, visibility: Visibility) -> str:
        where = " (on your server only)" if self.outgoing.local_only else ""
        return AUDIENCES[visibility] + where

    @property
    def terms(self) -> dict[str, str]:
        outgoing = self.outgoing
        return {
            "From": self.account,
            "In reply to": self.replying_to,
            "Audience": self.audience(outgoing.visibility),
            "Language": outgoing.language,
        } | self.extras

    @property
    def extras(self) -> dict[str, str]:
        """What readers see beside the text."""
        warning, card = self.outgoing.warning, self.outgoing.card
        shown = {"Content warning": warning, "Link card": card.title if card else ""}
        return {name: value for name, value in shown.items() if value}


def approval_of(
    draft: Draft,
    opportunity: Opportunity,
    post: Post,
    profile: Profile,
    account: Account,
    choices: Choices,
) -> Approval:
    on_bluesky = account.platform == "bluesky"
    allowed = (
        VISIBILITIES[:1] if on_bluesky else VISIBILITIES[VISIBILITIES.index(post.visibility) :]
    )
    usual = opportunity.visibility if opportunity.visibility in allowed else allowed[0]
    if (visibility := choices.visibility or usual) not in allowed:
        raise InvalidInput(
            f"A reply to this post can't be {visibility}.", f"Choose {' or '.join(allowed)}."
        )
    language = draft.language if choices.language is None else choices.language.strip()
    language = language or language_code(draft.text, post.language)
    primary, dash, region = language.partition("-")
    language = primary.lower() + (dash + region if on_bluesky else "")
    if not LANGUAGE_CODE.fullmatch(language):
        raise InvalidInput(f"{language!r} is not a language code.", "Use one like en or de.")
    parts = platform_for(opportunity, profile).parts(draft.text.strip())
    text, *rest = texts = [framed(part, opportunity, profile) for part in parts]
    shown = list(map(as_posted, texts)) if on_bluesky else texts
    flags = [violation.message for violation in draft.metadata.violations]
    if not post.takes_replies:
        flags.insert(0, "The post's author has limited who can reply, so this may be held back.")
    if post.vets_replies:
        flags.insert(0, "The post's author must accept this reply before others see it.")
    others = mentioned_in(" ".join(texts), post) - {
        *map(post.short_handle, (post.author.handle, account.handle))
    }
    if visibility in PRIVATE and others:
        flags.insert(0, f"This private reply also reaches {', '.join(sorted(others))}.")
    return Approval(
        draft_id=draft.id,
        reply=draft.text,
        outgoing=Outgoing(
            text=text,
            language=language,
            visibility=visibility,
            warning=post.warning,
            local_only=post.local_only,
            rest=rest,
            card=_card(draft) if on_bluesky else None,
        ),
        shown=shown,
        account_id=account.id,
        account=account.title,
        replying_to=f"@{post.author.handle}",
        visibilities=list(allowed),
        flags=flags,
    )


def _card(draft: Draft) -> Card | None:
    """For the last link that comes from the evidence. Nothing is fetched for it."""
    for span in reversed(links(draft.text)):
        for citation in draft.metadata.citations if "://" in (url := span.of(draft.text)) else ():
            if url == citation.url or url in citation.text:
                title = citation.heading.replace(" > ", " › ") if url == citation.url else ""
                return Card(url=url, title=title or url.partition("://")[2].partition("#")[0])
    return None


ASK_AGAIN = timedelta(seconds=30)
MAX_DISCLOSURE = 100
USUAL = Choices()

logger = logging.getLogger(__name__)


class Outbox:
    """Approves, undoes and delivers replies."""

    def __init__(
        self, home: Path, tables: NoteTables, configuration: Configuration, accounts: Accounts
    ) -> None:
        self._home, self._tables, self._drafts = home, tables, Drafts(tables)
        self._configuration, self._accounts = configuration, accounts

    def prepare(self, draft_id: str, choices: Choices = USUAL, *, keep: bool = False) -> Approval:
        """What would be sent. Raises if it is already clear that it can't be.

        The choices are kept, so that a reply that was narrowed once never goes wider unasked. A
        wider audience is kept only once it is approved, or with `keep`."""
        approval, delivery = self._proposed(draft_id, choices, timedelta())
        post = self._tables.opportunities.get(delivery.opportunity_id)
        narrower = VISIBILITIES[VISIBILITIES.index(post.visibility or "public") :]
        if choices.visibility and (keep or choices.visibility in narrower):
            self._tables.opportunities.change(post.id, visibility=choices.visibility)
        if choices.language is not None:
            language = choices.language.strip() and approval.outgoing.language
            self._tables.drafts.change(draft_id, language=language)
        check(delivery, self._tables, self._configuration.load())
        return approval

    def approve(
        self, approval: Approval, choices: Choices = USUAL, *, at_once: bool = False
    ) -> Delivery:
        """It goes when the time to undo is over: by `deliver`, or by an open dashboard."""
        settings = self._configuration.load()
        wait = timedelta(seconds=0 if at_once else settings.undo_seconds)
        with self._tables.transaction():
            current, delivery = self._proposed(approval.draft_id, choices, wait)
            if current != approval:
                raise InvalidStatus("The reply has changed since you saw it.", "Read it again.")
            check(delivery, self._tables, settings)
            if choices.visibility:
                self._tables.opportunities.change(
                    delivery.opportunity_id, visibility=choices.visibility
                )
            for earlier in self._tables.deliveries.ids(opportunity_id=delivery.opportunity_id):
                self.acknowledge(earlier)
            self._tables.drafts.change(approval.draft_id, status="sending")
            return self._tables.deliveries.add(delivery)

    def deliver(self, delivery_id: str) -> Draft:
        """Wait for the outcome, whichever process brings it about."""
        delivery = self._tables.deliveries.get(delivery_id)
        time.sleep(max(0, (delivery.due_at - now()).total_seconds()))
        with self._lock(delivery):
            self._run(delivery.id)
        delivery = self._tables.deliveries.get(delivery_id)
        if delivery.status == "sent":
            return self._drafts.get(delivery.draft_id)
        if delivery.status in ("continuing", "stalled"):
            raise NotSent(delivery.error, "Sending it again goes on from there.", retryable=True)
        if delivery.status == "trying":
            raise NotSent(delivery.error, "Sending it again asks the server first.", retryable=True)
        refusal = HeldBack if delivery.held_back or delivery.status == "undone" else NotSent
        cause = delivery.error or "The approval was undone."
        raise refusal(cause, "The draft is kept.", retryable=delivery.retryable)

    def deliver_due(self) -> None:
        """Each account's go in a thread of their own, so that a silent server holds up no other."""
        for delivery in self._tables.deliveries.find(status=UNDER_WAY):
            if (delivery.ask_at or delivery.due_at) <= now():
                with suppress(Timeout):
                    (lock := self._lock(delivery)).acquire(blocking=False)
                    arguments = (delivery.id, lock)
                    threading.Thread(target=self._run_apart, args=arguments, daemon=True).start()

    def undo(self, delivery_id: str) -> None:
        with self._tables.transaction():
            delivery = self._tables.deliveries.get(delivery_id)
            if delivery.status in ("trying", *ARRIVED):
                raise InvalidStatus("It is too late to undo.", "Delete the reply once it is sent.")
            if delivery.status == "waiting":
                self._tables.void_approvals(id=delivery_id)

    def unfinished(self, draft: Draft) -> Delivery | None:
        """The draft's approval, if some of it has yet to go. A stalled thread is taken up again."""
        where = {"opportunity_id": draft.opportunity_id, "draft_id": draft.id}
        with self._tables.transaction():
            delivery = self._tables.deliveries.latest(status=[*UNDER_WAY, "stalled"], **where)
            if not delivery or delivery.status != "stalled":
                return delivery
            parts = [part.model_copy(update={"requests": 0}) for part in delivery.parts]
            again = {"approved_at": now(), "due_at": now(), "ask_at": None, "error": ""}
            return self._tables.deliveries.change(
                delivery.id, status="continuing", parts=parts, seen=False, **again
            )

    def stop_asking(self, delivery_id: str) -> None:
        """For a server that stays silent. Sending again still asks it first."""
        with self._tables.transaction():
            if self._tables.deliveries.count(id=delivery_id, status="continuing"):
                self._tables.deliveries.change(delivery_id, status="stalled")
        if delivery := self._tables.deliveries.latest(id=delivery_id, status="trying"):
            error = "The reply may have arrived. Look at the thread."
            self._sender(delivery).fail(error, in_doubt=True)

    def latest(self, opportunity_id: str) -> Delivery | None:
        return self._tables.deliveries.latest(opportunity_id=opportunity_id)

    def unacknowledged(self, profile_id: str) -> list[Delivery]:
        """Those under way, the failures that the user hasn't seen to, and the last if it went."""
        tables = self._tables
        found = tables.deliveries.find(
            status=[*UNDER_WAY, "failed", "stalled"], profile_id=profile_id, seen=False
        )
        last = tables.deliveries.latest(profile_id=profile_id)
        return found + ([last] if last and last.status == "sent" and not last.seen else [])

    def acknowledge(self, delivery_id: str) -> None:
        self._tables.deliveries.change(delivery_id, seen=True)

    def mark_posted(self, draft_id: str) -> Draft:
        """The user copied this text, and posted it themselves."""
        with self._tables.transaction():
            draft, opportunity = self._open(draft_id)
            accept(draft.text, "reply")
            self._tables.close_failures(opportunity_id=opportunity.id)
            self._tables.opportunities.change(opportunity.id, status="responded", outcome="copied")
            text = draft.text + disclosure(opportunity, self._tables.profiles.get(draft.profile_id))
            return self._tables.drafts.change(
                draft.id, status="posted", posted_at=now(), posted_text=text
            )

    def retract(self, draft_id: str) -> Draft:
        """Delete a sent reply from its platform, or take back "I posted this". The text stays."""
        draft, tables = self._drafts.get(draft_id), self._tables
        if draft.status != "posted":
            raise InvalidStatus("This reply is not posted.", "Reload the page.")
        if sent := tables.deliveries.latest(opportunity_id=draft.opportunity_id, status=ARRIVED):
            self._delete(sent)
        with tables.transaction():
            if (current := self._drafts.get(draft_id)).posted_at != draft.posted_at:
                return current  # a second press
            forget_replies(tables, draft.profile_id, [draft.id])
            if sent:
                tables.deliveries.change(sent.id, status="deleted")
            tables.opportunities.change(draft.opportunity_id, status="pending", outcome=None)
            return tables.drafts.change(draft.id, status="draft", **NOT_POSTED)

    def like(self, opportunity_id: str) -> Opportunity:
        """And count the post as done."""
        opportunity = self._tables.opportunities.get(accept(opportunity_id, "post's id"))
        if not (opportunity.account_id and opportunity.post):
            raise InvalidInput("This post came through no account.", "Like it on its platform.")
        with self._accounts.connected(opportunity.account_id) as connection:
            connection.like(opportunity.post)
        with self._tables.transaction():
            if (current := self._tables.opportunities.get(opportunity.id)).status == "responded":
                return current
            self._tables.close_failures(opportunity_id=current.id)
            return self._tables.opportunities.change(
                current.id, status="responded", outcome="liked"
            )

    def unlike(self, opportunity_id: str) -> Opportunity:
        """And let the post wait again."""
        opportunity = self._tables.opportunities.get(opportunity_id)
        if not (opportunity.outcome == "liked" and opportunity.post):
            raise InvalidStatus("This post is no longer marked as liked.", "Reload the page.")
        with self._accounts.connected(opportunity.account_id) as connection:
            connection.unlike(opportunity.post)
        return self._tables.opportunities.change(opportunity.id, status="pending", outcome=None)

    def set_disclosure(self, profile_id: str, line: str, *, by_default: bool) -> None:
        line = " ".join(accept(line, "disclosure", limit=MAX_DISCLOSURE).split())
        self._tables.profiles.change(profile_id, disclosure=line, disclose=by_default)

    def disclose(self, opportunity_id: str, wanted: bool) -> None:
        with self._tables.transaction():
            self._tables.void_approvals(opportunity_id=opportunity_id)
            self._tables.opportunities.change(opportunity_id, disclose=wanted)

    def _delete(self, sent: Delivery) -> None:
        """A thread goes from its end, and no more of it is sent meanwhile."""
        with self._lock(sent) if sent.parts else nullcontext():
            self.stop_asking(sent.id)
            rest = self._continuation(self._tables.deliveries.get(sent.id))
            with self._accounts.connected(sent.account_id) as connection:
                for post in reversed(rest.posts_made(connection)):
                    connection.delete(post.id)
                connection.delete(sent.post_id)

    def _open(self, draft_id: str) -> tuple[Draft, Opportunity]:
        draft = self._drafts.recheck(draft_id)
        if draft.status != "draft":
            raise InvalidStatus(f"This draft is already {draft.status}.", "Nothing more was done.")
        where = {"opportunity_id": draft.opportunity_id, "status": ["sending", "posted"]}
        if other := self._tables.drafts.latest(**where):
            raise InvalidStatus(
                f"Version {other.version} of this reply is already {other.status}.",
                "A post gets one reply; undo or delete that one first.",
            )
        return draft, self._tables.opportunities.get(draft.opportunity_id)

    def _proposed(
        self, draft_id: str, choices: Choices, wait: timedelta
    ) -> tuple[Approval, Delivery]:
        draft, opportunity = self._open(draft_id)
        if not ((account := self._accounts.of(opportunity.account_id)) and opportunity.post):
            raise InvalidInput(
                "This post came through no connected account, so Rejoinder can't send the reply.",
                "Copy it, post it yourself, and mark it as posted.",
            )
        if opportunity.status == "dismissed" or opportunity.outcome == "elsewhere":
            raise InvalidStatus(f"This post is {opportunity.status}.", "Restore it first.")
        profile, post = self._tables.profiles.get(draft.profile_id), opportunity.post
        tries = self._tables.deliveries.find(opportunity_id=opportunity.id, newest_first=True)
        if tries and not opportunity.visibility:
            last = tries[0].outgoing.visibility
            opportunity = opportunity.model_copy(update={"visibility": last})
        approval = approval_of(draft, opportunity, post, profile, account, choices)
        spent = {each.key for each in tries if each.status == "deleted"}
        return approval, Delivery(
            draft_id=draft.id,
            opportunity_id=opportunity.id,
            profile_id=profile.id,
            account_id=account.id,
            reply=draft.text,
            outgoing=approval.outgoing,
            key=next((e.key for e in tries if e.requests and e.key not in spent), new_key()),
            author_uri=post.author.uri,
            follow_up=opportunity.follow_up,
            due_at=now() + wait,
        )

    def _lock(self, delivery: Delivery) -> FileLock:
        return FileLock(self._home / f"sending-{delivery.account_id}.lock", thread_local=False)

    def _sender(self, delivery: Delivery) -> Sender:
        return Sender(delivery, self._tables, self._accounts, self._configuration.load())

    def _continuation(self, delivery: Delivery) -> Continuation:
        seconds = self._configuration.load().retry_seconds
        return Continuation(delivery, self._tables, self._accounts, seconds)

    def _run(self, delivery_id: str) -> None:
        deliveries = self._tables.deliveries
        if delivery := deliveries.latest(id=delivery_id, status=UNDER_WAY):
            try:
                if not delivery.parts:
                    self._sender(delivery).run()
                if begun := deliveries.latest(id=delivery_id, status="continuing"):
                    self._continuation(begun).run(resumed=bool(delivery.parts))
            finally:
                self._tables.deliveries.change(delivery_id, ask_at=now() + ASK_AGAIN)

    def _run_apart(self, delivery_id: str, held: FileLock) -> None:
        try:
            self._run(delivery_id)
        except Exception:
            logger.exception("A delivery failed, and will be taken up again")
            time.sleep(ASK_AGAIN.total_seconds())  # the store may not have taken its `ask_at`
        finally:
            held.release()
