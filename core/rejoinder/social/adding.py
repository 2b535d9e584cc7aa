"""What the user adds: a post's link, a file of posts, searches, muted words and the example."""

import hashlib
from collections.abc import Iterable
from functools import partial
from importlib.resources import files

import regex
from filelock import FileLock

from rejoinder.errors import InvalidInput, RejoinderError
from rejoinder.files import decode
from rejoinder.notes.library import Notes
from rejoinder.rules.platforms import DEFAULT_PLATFORM, platform_named
from rejoinder.schema import Schema, now
from rejoinder.social.accounts import Accounts
from rejoinder.social.inbox import Inbox, as_point
from rejoinder.social.polling import Intake
from rejoinder.store.posts import Author, Opportunity, Post
from rejoinder.store.tables import Tables
from rejoinder.text.input import UNCLOSED, Row, accept, is_only_a_header, read_rows
from rejoinder.text.spans import lazy_pattern

MAX_BYTES = 10 * 2**20
MAX_ROWS = 5000
TEXT = ("text", "post", "content", "body", "message")
LINK = ("url", "link", "uri")


def rows_in(name: str, data: bytes) -> list[Row]:
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name} is over {MAX_BYTES // 2**20} MB.", "Split it up.")
    try:
        rows = read_rows(text := decode(data), (*TEXT, *LINK))
    except ValueError:
        raise InvalidInput(f"{name} is not readable text.", "Save it as CSV, in UTF-8.") from None
    if is_only_a_header(text, (*TEXT, *LINK)):
        raise InvalidInput(f"{name} has a header and no rows.", "Put a post on each line below it.")
    if len(rows) > MAX_ROWS:
        raise InvalidInput(f"{name} has over {MAX_ROWS:,} rows.", "Split it up.")
    if not any(first_of(row, *TEXT, *LINK) or row.fault == UNCLOSED for row in rows):
        raise InvalidInput(
            f"{name} has no posts under a column or field called text or url.",
            "Give them one of those names.",
        )
    return rows


def first_of(row: Row, *names: str) -> str:
    values = (row.fields.get(name) for name in names)
    return next((value.strip() for value in values if isinstance(value, str) and value.strip()), "")


def opportunity_in(row: Row, profile_id: str, platform: str) -> Opportunity:
    """Its URI comes from its link or its words, so that a second import adds nothing."""
    text = accept(first_of(row, *TEXT) or row.text("text"), "post")
    url, handle = first_of(row, *LINK), first_of(row, "author", "handle").lstrip("@")
    digest = hashlib.sha256(ascii((url, handle, text)).encode()).hexdigest()[:20]
    uri = f"text:{digest}"
    author = Author(uri="", handle=handle)
    return Opportunity(
        profile_id=profile_id,
        platform=platform_named(first_of(row, "platform") or platform).name,
        text=text,
        origin="file",
        uri=uri,
        post=Post(uri=uri, id="", url=url, author=author, text=text, posted_at=now()),
    )


MAX_SEARCHES = 20
MAX_MUTED_WORDS = 500
MAX_CHARACTERS = 200
ONLY_A_LINK = lazy_pattern(r"(?:https?://|at://|bsky\.app/)\S+", regex.IGNORECASE)
ON_BLUESKY = lazy_pattern(r"\Aat://|/profile/[^/]+/post/")
CLOSED = lazy_pattern(r"://(?:[\w-]+\.)*(?:x|twitter|linkedin|reddit)\.com/", regex.IGNORECASE)


class Added(Schema):
    """What a file of posts added."""

    added: int
    known: int
    skipped: list[str]  # each row's cause

    @property
    def summary(self) -> str:
        return f"{self.added:,} added, {self.known:,} already there, {len(self.skipped):,} skipped."


class Sources:
    """Adds posts from a link or a file, and stores searches and muted words."""

    def __init__(self, tables: Tables, accounts: Accounts, inbox: Inbox) -> None:
        self._tables, self._accounts, self._inbox = tables, accounts, inbox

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
        rows, skipped = rows_in(name, data), []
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
                    named = isinstance(error, InvalidInput) and error.line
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
        point, url = as_point(first_of(row, "point")), first_of(row, *LINK)
        if url and not first_of(row, *TEXT):
            post = self._linked(profile_id, accept(url, "link"))
            if point and not post.point:
                self._inbox.set_point(post.id, point)
            return
        post = opportunity_in(row, profile_id, platform)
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


POSTS = (
    "My tomato seedlings are really tall and keep flopping over. Do they need more fertiliser?",
    "Help, the compost heap has started to smell like rotten eggs and the neighbours have noticed.",
    "How thick should mulch be?",
    "When is the seed swap this year?",
    "What date is this year's seed swap? I don't want to miss it.",
    "Thanks, the cardboard trick worked!",
)


class Examples:
    """A gardener's three notes and six posts, to try the real pipeline on."""

    def __init__(self, tables: Tables, notes: Notes) -> None:
        self._tables, self._notes = tables, notes

    def present(self, profile_id: str) -> bool:
        return bool(self._tables.opportunities.count(profile_id=profile_id, example=True))

    def add(self, profile_id: str) -> None:
        """The notes can be searched after the next sync."""
        with self._tables.transaction():
            if self.present(profile_id):
                return
            for note in files("rejoinder.social").joinpath("example_notes").iterdir():
                self._notes.upload(profile_id, note.name, note.read_bytes(), "example")
            for post in reversed(POSTS):  # the list shows the newest first
                self._tables.opportunities.add(
                    Opportunity(
                        profile_id=profile_id, platform=DEFAULT_PLATFORM, text=post, example=True
                    )
                )

    def remove(self, profile_id: str) -> None:
        """With their drafts, traces and figures."""
        tables = self._tables
        with tables.transaction():
            ids = tables.opportunities.ids(profile_id=profile_id, example=True)
            for table in (tables.drafts, tables.generations, tables.traces, tables.suggestions):
                table.remove(opportunity_id=ids)
            tables.roundtables.remove(opportunity_id=ids)
            tables.opportunities.remove(id=ids)
            for source in self._notes.sources(profile_id):
                if source.kind == "example":
                    self._notes.remove(source.id)
