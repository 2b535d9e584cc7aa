"""TinyDB tables on SQLite, safe for several threads and processes."""

from rejoinder.store.database import Database
from rejoinder.store.records import Records

__all__ = ["Database", "Records"]
