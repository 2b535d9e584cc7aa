"""What the user adds by hand: a post's link, a file, searches and muted words."""

from collections.abc import Iterable
from functools import partial

import regex
from filelock import FileLock

from rejoinder.errors import InvalidInput, RejoinderError
from rejoinder.inbox import files
from rejoinder.inbox.intake import Intake
from rejoinder.inbox.opportunities import Inbox, as_point
from rejoinder.platforms import DEFAULT_PLATFORM
from rejoinder.platforms.accounts import Accounts
from rejoinder.records import Tables
from rejoinder.records.opportunities import Opportunity
from rejoinder.shapes import Shape
from rejoinder.text.limits import accept
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.rows import Row

MAX_SEARCHES = 20
MAX_MUTED_WORDS = 500
MAX_CHARACTERS = 200
ONLY_A_LINK = lazy_pattern(r"(?:https?://|at://|bsky\.app/)\S+", regex.IGNORECASE)
ON_BLUESKY = lazy_pattern(r"\Aat://|/profile/[^/]+/post/")
CLOSED = lazy_pattern(r"://(?:[\w-]+\.)*(?:x|twitter|linkedin|reddit)\.com/", regex.IGNORECASE)


class Added(Shape):
    added: int
    known: int
    skipped: list[str]  # each row's cause

    @property
    def summary(self) -> str:
        return f"{self.added:,} added, {self.known:,} already there, {len(self.skipped):,} skipped."


class Sources:
    def __init__(self, tables: Tables, accounts: Accounts) -> None:
        self._tables, self._accounts, self._inbox = tables, accounts, Inbox(tables)

    def add(
        self, profile_id: str, text: str, platform: str = DEFAULT_PLATFORM, point: str = ""
    ) -> Opportunity:
        """A post's text, or its link alone."""
        if not ONLY_A_LINK.fullmatch(accept(text, "post").strip()):
            return self._inbox.paste(profile_id, text, platform, point)
        return self.add_link(profile_id, text, point)

    def add_link(self, profile_id: str, url: str, point: str = "") -> Opportunity:
        if not ONLY_A_LINK.fullmatch(url := accept(url, "link").strip()):
            raise InvalidInput(
                "That is not a link to a post.", "Give its web address, or its text."
            )
        point, post = as_point(point), self._linked(profile_id, url)
        if post.status in ("dismissed", "expired"):
            post = self._inbox.restore(post.id)
        return self._inbox.set_point(post.id, point) if point else post

    def add_file(
        self, profile_id: str, name: str, data: bytes, platform: str = DEFAULT_PLATFORM
    ) -> Added:
        """A row that can't be used is named, and stops no other."""
        rows, skipped = files.rows_in(name, data), []
        count = partial(
            self._tables.opportunities.count, profile_id=profile_id, origin=["file", "link"]
        )
        # One import at a time, or each would count the other's rows.
        with FileLock(self._tables.database.lock_for(f"import-{profile_id}")):
            before = count()
            for row in rows:
                try:
                    self._add_row(profile_id, row, platform)
                except RejoinderError as error:
                    named = error.cause.startswith("Line ")
                    skipped.append(str(error) if named else f"Line {row.number}: {error}")
            added = count() - before
        return Added(added=added, known=max(0, len(rows) - added - len(skipped)), skipped=skipped)

    def set_searches(self, profile_id: str, searches: Iterable[str]) -> list[str]:
        cleaned = _lines(searches, "search", MAX_SEARCHES)
        return self._tables.profiles.change(profile_id, searches=cleaned).searches

    def set_muted_words(self, profile_id: str, words: Iterable[str]) -> list[str]:
        parts = (part for line in words for part in regex.split("[,;]", line))
        cleaned = _lines(parts, "muted word", MAX_MUTED_WORDS)
        return self._tables.profiles.change(profile_id, muted_words=cleaned).muted_words

    def _add_row(self, profile_id: str, row: Row, platform: str) -> None:
        point, url = as_point(files.first_of(row, "point")), files.first_of(row, *files.LINK)
        if url and not files.first_of(row, *files.TEXT):
            post = self._linked(profile_id, accept(url, "link"))
            if point and not post.point:
                self._inbox.set_point(post.id, point)
            return
        post = files.opportunity_in(row, profile_id, platform)
        with self._tables.transaction():
            if not self._tables.opportunities.count(profile_id=profile_id, uri=post.uri):
                self._tables.opportunities.add(post.model_copy(update={"point": point}))

    def _linked(self, profile_id: str, url: str) -> Opportunity:
        """The account's server looks the post up. Rejoinder never opens the address itself."""
        url = url if "://" in url else f"https://{url}"
        platform = "bluesky" if ON_BLUESKY.search(url) else "mastodon"
        accounts = [each for each in self._accounts.all(profile_id) if each.platform == platform]
        if CLOSED.search(url) or not accounts:
            raise InvalidInput(
                "A link can be read only through a connected Bluesky or Mastodon account.",
                "Paste the post's text instead, or connect one on the Accounts page.",
            )
        account = min(accounts, key=lambda each: (each.signed_out, not url.startswith(each.server)))
        with self._accounts.connected(account.id) as connection:
            intake, post = Intake(self._tables, connection), connection.post_at(url)
            if intake.is_own(post):
                raise InvalidInput(
                    "That post is your own.", "Give the link of someone's reply to it."
                )
            return intake.add(post, "link")


def _lines(typed: Iterable[str], what: str, most: int) -> list[str]:
    lines = list(dict.fromkeys(filter(None, (" ".join(line.split()) for line in typed))))
    if len(lines) > most:
        raise InvalidInput(f"A profile may have {most} of these.", f"Remove a {what}.")
    return [accept(line, what, limit=MAX_CHARACTERS) for line in lines]
