"""Keeps excluded and private notes out of the store, and out of what earlier drafts recorded."""

import os
from pathlib import Path

from pathspec import GitIgnoreSpec

from rejoinder.notes.records import Note, NoteTables, Source


class Exclusions:
    """Patterns as in .gitignore, in any letter case. One source's patterns bind them all."""

    def __init__(self, sources: list[Source]) -> None:
        self._specs = [
            (Path(source.path), GitIgnoreSpec.from_lines(map(str.lower, source.exclude)))
            for source in sources
            if source.exclude
        ]

    def cover(self, path: Path, *, folder: bool = False) -> bool:
        """A link to an excluded file is excluded too."""
        if not self._specs:
            return False
        places = {path, Path(os.path.realpath(path))}
        return any(
            spec.match_file(_name_under(root, place).lower() + "/" * folder)
            for root, spec in self._specs
            for place in places
            if place.is_relative_to(root) and not (folder and place == root)
        )


def withhold_excluded(tables: NoteTables, profile_id: str) -> int:
    """Drop the stored notes that the exclusions now cover, and count them."""
    exclusions = Exclusions(tables.sources.find(profile_id=profile_id))
    notes = [n for n in tables.notes.find(profile_id=profile_id) if exclusions.cover(Path(n.path))]
    if notes:
        withhold(tables, notes)
    return len(notes)


def withhold(tables: NoteTables, notes: list[Note]) -> None:
    paths = {note.path for note in notes}
    with tables.transaction():
        for note in notes:
            tables.remove_note(note.id)
        for trace in tables.traces.find(profile_id=notes[0].profile_id):
            if paths.isdisjoint(trace.note_paths):
                continue
            steps = [step.model_copy(update={"details": {}}) for step in trace.steps]
            tables.traces.change(trace.id, steps=steps)
            for draft in tables.drafts.find(opportunity_id=trace.opportunity_id):
                citations = [c for c in draft.metadata.citations if c.source not in paths]
                metadata = draft.metadata.model_copy(update={"citations": citations})
                tables.drafts.change(draft.id, metadata=metadata)


def _name_under(root: Path, path: Path) -> str:
    return path.name if path == root else path.relative_to(root).as_posix()
