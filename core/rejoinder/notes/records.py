import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from rejoinder.schema import Record, Schema, now
from rejoinder.store.database import Database, Records
from rejoinder.store.drafts import REPLY, Citation
from rejoinder.store.migrations import field_sql
from rejoinder.store.tables import Tables
from rejoinder.text.words import terms

RARE = 8  # passages
SAME_MATTER = 0.2  # of the shorter text's terms
STILL_A_NOTE = f"""EXISTS (SELECT 1 FROM notes
    WHERE {field_sql("profileId")} = +cited.profile AND {field_sql("path")} = +cited.path)"""
SourceKind = Literal["path", "site", "upload", "example", "written"]
PageKind = Literal["page", "feed", "list", "sitemap", "sitemaps"]
REPLIES = "replies"  # in place of a source's id, for the user's own replies


class Unreadable(Exception):
    """A file can't be read as a note. Its text is the reason."""


class Private(Unreadable):
    """A note is marked as private."""


class Skipped(Schema):
    """A file that was not indexed, and why."""

    source: str
    reason: str


class SyncReport(Schema):
    """What one sync changed."""

    indexed: int
    removed: int
    skipped: list[Skipped]

    def __add__(self, other: "SyncReport") -> "SyncReport":
        return SyncReport(**{name: value + getattr(other, name) for name, value in self})

    @property
    def summary(self) -> str:
        return f"{self.indexed:,} indexed, {self.removed:,} removed, {len(self.skipped):,} skipped."


class Source(Record):
    """A file, folder or site that the user added. The other kinds are in the data folder."""

    profile_id: str
    path: str  # a site's is its address
    kind: SourceKind = "path"
    address: str = ""  # where its files are published
    exclude: list[str] = Field(default_factory=list)
    literal: list[str] = Field(default_factory=list)  # those of them that are names, not patterns
    removed: bool = False  # and kept only for its exclusions, in case it is added again
    reference: bool = False  # other people's writing, so its "I" is not the user
    skipped: list[Skipped] = Field(default_factory=list)
    unreadable: dict[str, str] = Field(default_factory=dict)  # fingerprints, so as not to try again
    signature: str = ""  # of all its files, as the last sync found them
    mounted: bool = False  # a disk's own folder, which stays behind empty when it is unplugged
    synced_at: datetime | None = None  # None until all that was read from it is indexed
    begun_at: datetime | None = None  # of a pass over a site that hasn't ended
    due_at: datetime | None = None  # of the next one; None is at once

    @property
    def is_our_copy(self) -> bool:
        return self.kind not in ("path", "site")


class Page(Record):
    """An address of a site, as it last answered."""

    profile_id: str
    source_id: str
    url: str
    reader: int  # the version of our own code that read it
    kind: PageKind = "page"
    etag: str = ""
    modified: str = ""
    moved_to: str = ""
    listed: list[str] = Field(default_factory=list)  # the addresses that it leads to
    noted: bool = False
    problem: str = ""
    checked_at: datetime = Field(default_factory=now)


class Note(Record):
    """One file, page or reply, as it was last read."""

    profile_id: str
    source_id: str
    path: str
    title: str
    fingerprint: str  # size and times: while it is the same, the file isn't read
    tags: list[str] = Field(default_factory=list)


class Passage(Record):
    """A stretch of a note. Its id comes from its path and text, so it keeps its vector."""

    profile_id: str
    note_id: str
    path: str
    heading: str
    text: str
    labels: list[str] = Field(default_factory=list)  # its note's names and tags
    dated: date | None = None  # by the note itself
    saved: date | None = None  # when its file was
    url: str = ""  # its page's; a file's comes from its source's address
    anchor: str = ""  # its heading's
    asked: str = ""  # the question that it answers

    @property
    def searchable(self) -> str:
        parts = (", ".join(self.labels), self.heading, self.asked, self.text)
        return "\n".join(filter(None, parts))


class Read(NamedTuple):
    """A note with its passages, not yet stored."""

    note: Note
    passages: dict[str, Passage]  # by id


class Hit(Schema):
    """A passage that a search found."""

    source: str
    chunk_id: str
    heading: str
    text: str
    score: float
    reference: bool = False
    dated: date | None = None
    saved: date | None = None
    url: str = ""  # where anyone can read it
    asked: str = ""  # the question that it answers, in a stranger's words
    answered_on: date | None = None

    @property
    def headed(self) -> str:
        return f"{self.heading}: {self.text}" if self.heading else self.text

    @property
    def in_context(self) -> str:
        """For finding and reading it. Only `headed` backs a claim."""
        if not self.asked:
            return self.headed
        asked = self.asked.replace("”", "'").replace("“", "'")  # it can't end its own quotation
        return f"Asked “{asked}”, I said: {self.text}"

    @property
    def is_reply(self) -> bool:
        return self.source.startswith(REPLY)

    def may_replace(self, other: "Hit") -> bool:
        """Whether it is newer, and on the same matter."""
        # Copying a folder resets its files' times, so they can't outrank a note's own date.
        stated = self.dated or other.dated
        ours, theirs = (self.dated, other.dated) if stated else (self.saved, other.saved)
        if self.is_reply or other.is_reply:
            ours, theirs = self.dated or self.saved, other.dated or other.saved
        # On one day, a note outranks a reply.
        if not (ours and theirs and (ours, other.is_reply) > (theirs, self.is_reply)):
            return False
        said = sorted((terms(f"{hit.asked} {hit.text}") for hit in (self, other)), key=len)
        alike = len(said[0] & said[1]) >= max(2, SAME_MATTER * len(said[0]))
        return alike or self._names(other)

    def corrects(self, other: "Hit") -> bool:
        """One that only shares its words may be about the child's fare, not the adult's."""
        return not self.is_reply and self.may_replace(other) and self._names(other)

    def _names(self, other: "Hit") -> bool:
        """By its heading, or by its month and something that it says."""
        ours, subject = terms(self.text), terms(other.heading.rpartition(" > ")[2])
        if len(subject) > 1 and subject <= ours:
            return True
        day = other.dated or other.saved
        if not (day and re.search(rf"{day:%B} (?:{day:%Y}|last year)|last {day:%B}", self.text)):
            return False
        return bool(ours & terms(other.text) - terms(f"{day:%B %Y}"))

    @classmethod
    def of(cls, cited: "Citation | Hit") -> "Hit":
        return cls.model_validate(dict(cited))


class SearchResult(Schema):
    """The best notes for a text, and whether one seems to answer it."""

    answerable: bool
    score: float
    hits: list[Hit]
    notes_incomplete: bool = False  # a sync is under way, or was cancelled


class Usage(Schema):
    """How many drafts rest on one note."""

    source: str
    posts: int  # whose drafts had it as evidence
    last_used: datetime


class NoteTables(Tables):
    """The shared tables, and those of sources, notes and passages."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.sources = Records(database, "sources", Source)
        self.notes = Records(database, "notes", Note)
        self.passages = Records(database, "passages", Passage)
        self.pages = Records(database, "pages", Page)

    def file_sources(self, profile_id: str) -> list[Source]:
        """With those that are removed, whose exclusions still hold."""
        return [each for each in self.sources.find(profile_id=profile_id) if each.kind != "site"]

    def with_rare_words(self, profile_id: str, words: Iterable[str]) -> list[str]:
        """Ids of the passages that hold one of the words, if few do. Common ones cost little."""
        rows: list[int] = []
        for word in words:
            sql = "SELECT rowid FROM passage_words WHERE passage_words MATCH ? LIMIT ?"
            found = self.database.execute(sql, [f'"{word}"', RARE + 1])
            rows += [row for (row,) in found if len(found) <= RARE]
        sql = f"SELECT {field_sql('id')}, {field_sql('profileId')} FROM passages WHERE doc_id = ?"
        found = [each for row in set(rows) for each in self.database.execute(sql, [row])]
        return [passage_id for passage_id, owner in found if owner == profile_id]

    def notes_with_phrase(self, profile_id: str, phrase: str) -> set[tuple[str, str]]:
        """The ids and paths of the last few that were read. The phrase holds only words."""
        sql = f"""SELECT {field_sql("noteId")}, {field_sql("path")}
            FROM passage_words CROSS JOIN passages ON doc_id = passage_words.rowid
            WHERE passage_words MATCH ? AND {field_sql("profileId")} = ?
            ORDER BY passage_words.rowid DESC LIMIT ?"""
        return set(self.database.execute(sql, [f'"{phrase}"', profile_id, RARE]))

    def usage(self, profile_id: str, limit: int = -1) -> list[Usage]:
        sql = f"""SELECT path, count(DISTINCT post), max(at) FROM cited WHERE profile = ?
            GROUP BY path HAVING {STILL_A_NOTE} ORDER BY 2 DESC, 3 DESC LIMIT ?"""
        rows = self.database.execute(sql, [profile_id, limit])
        return [Usage(source=source, posts=posts, last_used=last) for source, posts, last in rows]

    def holding(
        self,
        mirror: Literal["cited", "traced"],
        chosen: Callable[[Path], bool],
        *,
        profile_id: str = "",
        opportunity_id: str = "",
    ) -> dict[str, set[str]]:
        """The drafts or traces that hold the text of chosen notes, with those notes' paths."""
        column, owner = ("profile", profile_id) if profile_id else ("post", opportunity_id)
        rows = self.database.execute(
            f"SELECT path, json_group_array(id) FROM {mirror} WHERE {column} = ? GROUP BY path",
            [owner],
        )
        found = defaultdict(set)
        for path, ids in rows:
            for record_id in json.loads(ids) if chosen(Path(path)) else ():
                found[record_id].add(path)
        return found

    def remove_note(self, note_id: str) -> int:
        with self.transaction():
            self.passages.remove(note_id=note_id)
            return self.notes.remove(id=note_id)

    def put_note(self, read: Read) -> set[str]:
        """In place of any at its path. Returns the ids of the passages that it had."""
        with self.transaction():
            stored = self.notes.ids(profile_id=read.note.profile_id, path=read.note.path)
            before = set(self.passages.ids(note_id=stored))
            for note_id in stored:
                self.remove_note(note_id)
            self.notes.add(read.note)
            for passage in read.passages.values():
                self.passages.add(passage)
        return before
