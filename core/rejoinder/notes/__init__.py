"""The user's notes: read from their files, kept in the store, and searched through Chroma."""

from rejoinder.notes.library import Notes
from rejoinder.notes.notebook import Notebook
from rejoinder.notes.records import Hit, SearchResult, Source, SyncReport

__all__ = ["Hit", "Notebook", "Notes", "SearchResult", "Source", "SyncReport"]
