"""Gathers what is new on each account, and turns each post into an opportunity once."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future, wait
from datetime import datetime, timedelta
from functools import partial
from itertools import dropwhile, islice

from filelock import FileLock, Timeout
from pydantic import Field

from rejoinder.errors import BadConfiguration, PlatformError, PostGone, RateLimited, SignedOut
from rejoinder.progress import Progress, unreported
from rejoinder.rules.rule import PLAIN, any_of
from rejoinder.schema import Schema, now
from rejoinder.settings import Configuration
from rejoinder.social.accounts import Accounts
from rejoinder.social.connection import MOST_FOUND, Connection, Mutes, Thread
from rejoinder.store.posts import ADDRESSED, Account, Opportunity, Origin, Post, Turn
from rejoinder.store.tables import Tables

GATHERED = ["search", "thread", *ADDRESSED]


class Intake:
    """Turns one account's posts into opportunities, each once."""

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


FIRST_POLL = timedelta(days=14)
# Read again each time: a post can arrive late, or claim an earlier time than it has.
MENTIONS_OVERLAP = timedelta(days=1)
OVERLAP = timedelta(hours=1)
LEAST_SECONDS = 60  # between polls in the background
MOST_FAILURES = 5  # in one feed; more mean that the server is down
GLANCE_SECONDS = 0.2

Recognise = Callable[[str, list[Post]], bool]  # whether Rejoinder sent one of a post's replies
_Feed = tuple[timedelta, timedelta, Callable[[datetime], None]]

logger = logging.getLogger(__name__)


class Failure(Schema):
    """An account that couldn't be read, and why."""

    account: str
    error: str


class Polled(Schema):
    """What one poll of the accounts found."""

    added: int
    failures: list[Failure]
    waiting: list[str] = Field([], exclude=True)  # accounts that are still being read


class Polling:
    """Gathers new posts from each profile's accounts."""

    def __init__(
        self, tables: Tables, configuration: Configuration, accounts: Accounts, recognise: Recognise
    ) -> None:
        self._recognise = recognise
        self._tables, self._configuration, self._accounts = tables, configuration, accounts

    def due(self, profile_id: str) -> bool:
        if not (seconds := self._configuration.load().poll_seconds):
            return False
        pause = timedelta(seconds=max(seconds, LEAST_SECONDS))
        return any(
            not account.signed_out and (not account.polled_at or now() - account.polled_at > pause)
            for account in self._accounts.all(profile_id)
        )

    def poll(
        self, profile_id: str, progress: Progress = unreported, patience: float = math.inf
    ) -> Polled:
        """The accounts are read side by side, and one that fails keeps its cause. One that is
        silent for `patience` seconds is not waited for, and finishes by itself."""
        before = self._tables.opportunities.count(profile_id=profile_id)
        readers = [
            _Reader(account.title, partial(self._poll, account, patience))
            for account in self._accounts.all(profile_id)
        ]
        try:
            while awaited := [each for each in readers if each.is_lively(patience)]:
                progress(f"Checking {', '.join(each.account for each in awaited)}")
                wait([each.error for each in awaited], GLANCE_SECONDS)
        except BaseException:
            for reader in readers:
                reader.cancelled = True
            raise
        failures = [
            Failure(account=each.account, error=error)
            for each in readers
            if each.error.done() and (error := each.error.result())
        ]
        added = self._tables.opportunities.count(profile_id=profile_id) - before
        return Polled(
            waiting=[each.account for each in readers if not each.error.done()],
            added=max(0, added),
            failures=failures,
        )

    def _poll(self, account: Account, patience: float, progress: Progress) -> str:
        self._accounts.record(account.id, polled_at=now())
        lock = FileLock(self._tables.database.lock_for(f"polling-{account.id}"))
        try:
            if account.poll_after and account.poll_after > now():
                raise RateLimited(
                    f"The rate limit of {account.server} is near.", account.poll_after
                )
            with (
                lock.acquire(patience if math.isfinite(patience) else -1),
                self._accounts.connected(account.id) as connection,
            ):
                error = self._read(connection, progress)
        except Timeout:  # an earlier poll is still reading it
            return account.error
        except (PlatformError, BadConfiguration) as failure:
            error = account.error if account.signed_out else str(failure)
        self._accounts.record(account.id, error=error)
        return error

    def _read(self, connection: Connection, progress: Progress) -> str:
        """A feed that fails is reported, and the others are still read."""
        account, errors = connection.account, []
        profile = self._tables.profiles.get(account.profile_id)
        poll = _Poll(self._tables, connection, connection.mutes(), profile.muted_words, progress)
        young = timedelta(days=self._configuration.load().expire_days)
        feeds: dict[str, _Feed] = {
            "mentions and quotes": (MENTIONS_OVERLAP, FIRST_POLL, poll.mentions)
        }
        for query in profile.searches:
            feeds[f"the search for {query}"] = (
                OVERLAP,
                young,
                partial(poll.search, query, now() - young),
            )
        # As far back as a found post can be old, for a search that is new.
        feeds["your own replies"] = young, FIRST_POLL, partial(poll.answered, self._recognise)
        for name, feed in feeds.items():
            progress("")
            try:
                self._feed(account, name, *feed)
            except (RateLimited, SignedOut):
                raise
            except PlatformError as failure:
                errors.append(f"Reading {name} failed. {failure}")
        poll.drop_muted()
        return next(iter(errors), "")

    def _feed(
        self,
        account: Account,
        name: str,
        overlap: timedelta,
        at_first: timedelta,
        read: Callable[[datetime], None],
    ) -> None:
        """The mark moves only once the feed is read to its end, so a poll that is cut off leaves
        no gap."""
        started, mark = now(), account.read_until.get(name)
        read(mark - overlap if mark else started - at_first)
        with self._tables.transaction():
            if current := self._accounts.of(account.id):
                self._accounts.record(account.id, read_until=current.read_until | {name: started})


class _Reader:
    """One account's poll, in a thread that doesn't keep the program from ending."""

    def __init__(self, account: str, read: Callable[[Progress], str]) -> None:
        self.account = account
        self.error: Future[str] = Future()
        self.cancelled, self._heard_at = False, time.monotonic()
        threading.Thread(target=self._run, args=[read], daemon=True).start()

    def is_lively(self, patience: float) -> bool:
        return not self.error.done() and time.monotonic() - self._heard_at < patience

    def _run(self, read: Callable[[Progress], str]) -> None:
        try:
            self.error.set_result(read(self._heard))
        except Exception as error:
            if not self.cancelled:  # nobody may be waiting for it any more
                logger.error("An account's check failed (%s).", type(error).__name__)
            self.error.set_exception(error)

    def _heard(self, message: str, fraction: float | None = None, /) -> None:
        if self.cancelled:
            raise CancelledError
        self._heard_at = time.monotonic()


class _Poll:
    """One account's, with what it leaves out."""

    def __init__(
        self,
        tables: Tables,
        connection: Connection,
        mutes: Mutes,
        own_words: list[str],
        progress: Progress,
    ) -> None:
        self._tables, self._connection, self._progress = tables, connection, progress
        self._intake, self._account = Intake(tables, connection), connection.account
        self._muted_authors, self._muted_words = mutes.author_uris, any_of(*mutes.words, *own_words)
        self._muted_from_strangers = any_of(*mutes.words_of_strangers)

    def mentions(self, since: datetime) -> None:
        def settled(uri: str) -> bool:
            if not (known := self._intake.stored(uri)):
                return False
            seen_here = (known.origin, known.account_id) == ("thread", self._account.id)
            return seen_here or not self._intake.wants(uri, "mention")

        self._add_all(
            (post, "mention" if names_us else "thread")
            for post, names_us in self._connection.mentions(since, settled)
            if post.posted_at >= self._account.connected_at - FIRST_POLL
        )

    def search(self, query: str, oldest: datetime, since: datetime) -> None:
        posts = islice(self._connection.search(query, max(since, oldest)), MOST_FOUND)
        fit = (post for post in posts if post.posted_at >= oldest and post.takes_replies)
        self._add_all(((p, "search") for p in fit if self._intake.wants(p.uri, "search")), query)

    def answered(self, recognise: Recognise, since: datetime) -> None:
        """From another app, or by a request of ours that arrived after we had given up."""
        tables = self._tables
        for reply in self._connection.own_replies(since):
            with tables.transaction():
                for post_id in tables.opportunities.ids(
                    account_id=self._account.id, post__id=reply.parent_id
                ):
                    trying = tables.deliveries.count(opportunity_id=post_id, status="trying")
                    if trying or recognise(post_id, [reply]):
                        continue
                    is_open = tables.opportunities.count(id=post_id, status=["pending", "expired"])
                    if is_open and tables.answered_elsewhere(post_id, [reply.id]):
                        tables.void_approvals(opportunity_id=post_id)

    def drop_muted(self) -> None:
        """A mute also covers what was gathered before it. The user can restore those."""
        opportunities = self._tables.opportunities
        with self._tables.transaction():
            for each in opportunities.find(
                account_id=self._account.id, status="pending", origin=GATHERED
            ):
                started = self._tables.drafts.count(opportunity_id=each.id, status="sending")
                if each.post and self._is_muted(each.post) and not (each.kept or started):
                    opportunities.change(each.id, status="dismissed")

    def _add_all(self, posts: Iterable[tuple[Post, Origin]], search: str = "") -> None:
        """A thread that can't be read fails the feed only at its end, to be tried again."""
        failures: list[PlatformError] = []
        for post, origin in posts:
            self._progress("")
            try:
                if not self._intake.is_own(post) and not self._is_muted(post):
                    self._intake.add(post, origin, search)
            except PostGone:
                continue
            except (RateLimited, SignedOut):
                raise
            except PlatformError as failure:
                failures.append(failure)
                if len(failures) == MOST_FAILURES:
                    break
        if failures:
            raise failures[0]

    def _is_muted(self, post: Post) -> bool:
        said = "\n".join((post.text, *(text for _, text in post.attachments))).translate(PLAIN)
        by_author = post.muted or post.author.uri in self._muted_authors
        as_stranger = not post.followed and self._muted_from_strangers.search(said)
        return bool(by_author or as_stranger or self._muted_words.search(said))
