"""Keeps excluded and private notes out of the store, and out of what earlier drafts recorded."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rejoinder.notes.exclusions import Exclusions
from rejoinder.notes.records import Note, NoteTables

BARE_VERDICT = len("Don't send it.")


def withhold_excluded(tables: NoteTables, profile_id: str, notes: list[Note] | None = None) -> int:
    """Drop those of the notes that the exclusions now cover, and count them."""
    exclusions = Exclusions(tables.sources.find(profile_id=profile_id))
    notes = tables.notes.find(profile_id=profile_id) if notes is None else notes
    notes = [note for note in notes if exclusions.cover(Path(note.path))]
    if not exclusions and not notes:
        return 0
    with tables.transaction():
        for note in notes:
            tables.remove_note(note.id)
            tables.database.scrub()
        purge(tables, exclusions.cover, profile_id=profile_id)
    return len(notes)


def purge(tables: NoteTables, withheld: Callable[[Path], bool], **where: Any) -> None:
    """Take those notes' text out of the matching traces and drafts, and a profile's lab and
    roundtables."""
    with tables.transaction():
        if "profile_id" in where:
            purge_cases(tables, withheld, **where)
            purge_roundtables(tables, withheld, **where)
        for trace_id, paths in tables.holding("traced", withheld, **where).items():
            trace = tables.traces.get(trace_id)
            steps = [step.model_copy(update={"details": {}}) for step in trace.steps]
            others = [path for path in trace.note_paths if path not in paths]
            tables.traces.change(trace.id, steps=steps, note_paths=others)
            tables.database.scrub()
        for draft_id, paths in tables.holding("cited", withheld, **where).items():
            _uncite(tables, draft_id, paths)
            tables.database.scrub()


def _uncite(tables: NoteTables, draft_id: str, paths: set[str]) -> None:
    metadata = tables.drafts.get(draft_id).metadata
    citations = [citation for citation in metadata.citations if citation.source not in paths]
    cited = {None, *(citation.chunk_id for citation in citations)}
    support = [link for link in metadata.support if all(b.chunk_id in cited for b in link.bases)]
    kept = {"citations": citations, "support": support}
    tables.drafts.change(draft_id, metadata=metadata.model_copy(update=kept))
    if metadata.excerpt:
        _withdraw_excerpt(tables, draft_id)


def purge_cases(tables: NoteTables, withheld: Callable[[Path], bool], **where: Any) -> None:
    """A case is frozen again by its next run. An output may be the note's own words, so it goes."""
    with tables.transaction():
        cases = tables.cases.find(**where)
        for case in cases:
            if paths := {path for path in case.note_paths if withheld(Path(path))}:
                given = case.given and [each for each in case.given if each.source not in paths]
                tables.cases.change(case.id, given=given, grounds=None)
                tables.database.scrub()
        for case in cases:
            for cell in tables.cells.find(case_id=case.id):
                if cell.grounds and any(withheld(Path(path)) for path in cell.grounds.note_paths):
                    tables.cells.erase(id=cell.id)


def purge_roundtables(tables: NoteTables, withheld: Callable[[Path], bool], **where: Any) -> None:
    """Any seat may have quoted the note, or a seat that did. Verdicts and figures stay."""
    blank: dict[str, object] = {
        "key_points": [],
        "counter_arguments": [],
        "citations": [],
        "change": "",
    }
    blank |= {"reasoning": "Removed, as it may have quoted a note that is now excluded."}
    gone = {"position": "Removed."}
    with tables.transaction():
        for table in tables.roundtables.find(**where):
            if not any(withheld(Path(path)) for path in table.note_paths):
                continue
            rounds = []
            for number, each in enumerate(table.rounds, 1):
                responses = [
                    # A verdict on a draft quotes nothing.
                    r.model_copy(update=blank | ({} if len(r.position) <= BARE_VERDICT else gone))
                    for r in each.responses
                ]
                rounds.append(each.model_copy(update={"passages": [], "responses": responses}))
                tables.traces.remove(id=table.trace_id(number))
            tables.traces.remove(id=table.suggestion_id)
            tables.roundtables.change(table.id, rounds=rounds, note_paths=[])
            tables.database.scrub()


def _withdraw_excerpt(tables: NoteTables, draft_id: str) -> None:
    """It is the note's own text. What the user has edited or sent is theirs, and stays."""
    draft = tables.drafts.get(draft_id)
    tables.drafts.change(draft_id, offered=None)
    if draft.text == draft.offered and draft.status in ("draft", "dismissed"):
        emptied = {"excerpt": False, "violations": [], "ignored": [], "support": []}
        tables.drafts.change(draft_id, text="", metadata=draft.metadata.model_copy(update=emptied))
