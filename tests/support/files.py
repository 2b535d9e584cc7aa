from rejoinder.notes.index import Index
from rejoinder.notes.records import NoteTables


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def index_of(desk):
    """The data folder's index, opened as another program would open it."""
    return Index(desk.home, desk.configuration, desk.notes.indexed_with)


def unindexed(desk, profile):
    """How many stored passages a search can't find yet."""
    stored = set(NoteTables(desk.database).passages.ids(profile_id=profile))
    return len(stored - index_of(desk).ids(profile)) if stored else 0
