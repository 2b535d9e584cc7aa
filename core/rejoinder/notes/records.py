import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from rejoinder.schema import Record, Schema
from rejoinder.store.database import Database, Records
from rejoinder.store.drafts import Citation
from rejoinder.store.migrations import field_sql
from rejoinder.store.tables import Tables
from rejoinder.text.words import terms

RARE = 8  # passages
SAME_MATTER = 0.2  # of the shorter text's terms
STILL_A_NOTE = f"""EXISTS (SELECT 1 FROM notes
    WHERE {field_sql("profileId")} = +cited.profile AND {field_sql("path")} = +cited.path)"""
SourceKind = Literal["path", "upload", "example", "written"]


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

    @property
    def summary(self) -> str:
        return f"{self.indexed:,} indexed, {self.removed:,} removed, {len(self.skipped):,} skipped."


class Source(Record):
    """A file or folder that the user added. The other kinds are files in the data folder."""

    profile_id: str
    path: str
    kind: SourceKind = "path"
    exclude: list[str] = Field(default_factory=list)
    literal: list[str] = Field(default_factory=list)  # those of them that are names, not patterns
    removed: bool = False  # and kept only for its exclusions, in case it is added again
    reference: bool = False  # other people's writing, so its "I" is not the user
    skipped: list[Skipped] = Field(default_factory=list)
    unreadable: dict[str, str] = Field(default_factory=dict)  # fingerprints, so as not to try again
    signature: str = ""  # of all its files, as the last sync found them
    mounted: bool = False  # a disk's own folder, which stays behind empty when it is unplugged
    synced_at: datetime | None = None  # None until all that was read from it is indexed


class Note(Record):
    """One file of a source, as it was last read."""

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

    @property
    def searchable(self) -> str:
        return "\n".join(filter(None, (", ".join(self.labels), self.heading, self.text)))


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

    @property
    def headed(self) -> str:
        return f"{self.heading}: {self.text}" if self.heading else self.text

    def may_replace(self, other: "Hit") -> bool:
        """Whether it is newer, and on the same matter."""
        # Copying a folder resets its files' times, so they can't outrank a note's own date.
        stated = self.dated or other.dated
        ours, theirs = (self.dated, other.dated) if stated else (self.saved, other.saved)
        if not (ours and theirs and ours > theirs):
            return False
        said = sorted((terms(self.text), terms(other.text)), key=len)
        return len(said[0] & said[1]) >= max(2, SAME_MATTER * len(said[0]))

    @classmethod
    def of(cls, cited: "Citation | Hit") -> "Hit":
        return cls.model_validate({"heading": ""} | dict(cited))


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
