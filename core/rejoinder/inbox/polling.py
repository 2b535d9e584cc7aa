"""Gathers what is new on each account."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, wait
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from filelock import FileLock, Timeout

from rejoinder.discipline.phrases import any_of
from rejoinder.discipline.rule import PLAIN
from rejoinder.errors import PlatformError, PostGone, RateLimited, SignedOut
from rejoinder.inbox.intake import GATHERED, Intake
from rejoinder.platforms.accounts import Accounts
from rejoinder.platforms.connection import MOST_FOUND, Connection, Mutes
from rejoinder.progress import Progress, unreported
from rejoinder.records import Tables
from rejoinder.records.accounts import Account
from rejoinder.records.opportunities import Origin
from rejoinder.records.posts import Post
from rejoinder.settings import Configuration
from rejoinder.shapes import Shape, now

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


class Failure(Shape):
    account: str
    error: str


class Polled(Shape):
    added: int
    failures: list[Failure]


class Polling:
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
        return Polled(added=max(0, added), failures=failures)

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
        except PlatformError as failure:
            error = account.error if account.signed_out else str(failure)
        self._accounts.record(account.id, error=error)
        return error

    def _read(self, connection: Connection, progress: Progress) -> str:
        """A feed that fails is reported, and the others are still read."""
        account, errors = connection.account, []
        profile = self._tables.profiles.get(account.profile_id)
        poll = _Poll(self._tables, connection, connection.mutes(), profile.muted_words, progress)
        young = timedelta(days=self._configuration.load().expire_days)
        feeds: dict[str, _Feed] = {"mentions": (MENTIONS_OVERLAP, FIRST_POLL, poll.mentions)}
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
