def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def unindexed(desk, profile):
    """How many stored passages a search can't find yet."""
    stored = set(desk.notes._tables.passages.ids(profile_id=profile))
    return len(stored - desk.notes._index.ids(profile)) if stored else 0
