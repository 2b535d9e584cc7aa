from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.records import Tables
from rejoinder.shapes import Record, Shape
from rejoinder.store import Database, Records

SourceKind = Literal["path", "upload", "example"]


class Skipped(Shape):
    source: str
    reason: str


class SyncReport(Shape):
    indexed: int
    removed: int
    skipped: list[Skipped]

    @property
    def summary(self) -> str:
        return f"{self.indexed:,} indexed, {self.removed:,} removed, {len(self.skipped):,} skipped."


class Source(Record):
    """A file or folder that the user added. Uploads and examples are copies of our own."""

    profile_id: str
    path: str
    kind: SourceKind = "path"
    exclude: list[str] = Field(default_factory=list)
    skipped: list[Skipped] = Field(default_factory=list)
    synced_at: datetime | None = None


class Note(Record):
    profile_id: str
    source_id: str
    path: str
    title: str
    fingerprint: str  # size and times: while it is the same, the file isn't read


class Passage(Record):
    """Its id comes from its path and content, so unchanged text keeps its vector."""

    profile_id: str
    note_id: str
    path: str
    heading: str
    text: str

    @property
    def searchable(self) -> str:
        return f"{self.heading}\n{self.text}".strip()


class Hit(Shape):
    source: str
    chunk_id: str
    heading: str
    text: str
    score: float


class SearchResult(Shape):
    answerable: bool
    score: float
    hits: list[Hit]


class NoteTables(Tables):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.sources = Records(database, "sources", Source)
        self.notes = Records(database, "notes", Note)
        self.passages = Records(database, "passages", Passage)

    def remove_note(self, note_id: str) -> None:
        with self.transaction():
            self.passages.remove(note_id=note_id)
            self.notes.remove(id=note_id)
