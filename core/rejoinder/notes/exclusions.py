"""What a source leaves out, and purging an excluded note from what earlier drafts kept."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from rejoinder.errors import InvalidInput
from rejoinder.notes.formats import SUFFIXES, Vaults
from rejoinder.notes.records import Note, NoteTables, Source
from rejoinder.store.drafts import REPLY
from rejoinder.text.input import accept

QUOTES = ('""', "''", "“”", "‘’")


def unquoted(typed: str) -> str:
    """File managers put quotation marks around a copied path."""
    while len(typed) > 1 and typed[0] + typed[-1] in QUOTES:
        typed = typed[1:-1]
    return typed


def resolved(path: str | Path) -> Path:
    typed = accept(unquoted(str(path).strip()), "path").replace("\0", "")
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111  (these never raise)


def existing(path: str | Path) -> Path:
    found = resolved(path)
    if not os.path.exists(found):  # noqa: PTH110  (Path's raises for a name that is too long)
        raise InvalidInput(
            f"There is no file or folder at {found}.",
            "Check the path. A site's address starts with https://.",
        )
    return found


AMBIGUOUS = re.compile(r"""[\[\]?\\]|\A[!#"'“‘]""")  # a pattern takes these for its own syntax


class Lines:
    """One source's exclusions, in any letter case. Each is a pattern as in .gitignore, and also
    the name that it spells, whatever signs that holds."""

    def __init__(self, source: Source) -> None:
        patterns = (line for line in source.exclude if line not in source.literal)
        self._spec = GitIgnoreSpec.from_lines(map(_folded, patterns))
        self._names = [
            _folded(name)
            for line in source.exclude
            if line in source.literal or AMBIGUOUS.search(line)
            for name in {line, _cleaned(Path(source.path), line)}
        ]

    def cover(self, name: str) -> bool:
        """The name is a path under the source. A folder's ends with a slash."""
        name = _folded(name)
        return any(_spells(each, name) for each in self._names) or self._spec.match_file(name)


class Exclusions:
    """One source's lines bind them all. An Obsidian vault's own exclusions count too."""

    def __init__(self, sources: list[Source]) -> None:
        self._vaults, self._roots = Vaults(), [Path(source.path) for source in sources]
        self._lines = [(Path(source.path), Lines(source)) for source in sources if source.exclude]

    def __bool__(self) -> bool:
        return bool(self._lines) or any(map(self._vaults.filters_in, self._roots))

    def cover(self, path: Path, *, folder: bool = False) -> bool:
        """A link to an excluded file is excluded too. A page or a reply has no file."""
        if not path.is_absolute():
            return False
        linked = self._lines or os.path.islink(path)  # noqa: PTH114  (this one never raises)
        places = {path, Path(os.path.realpath(path))} if linked else {path}
        if any(self._vaults.exclude(place, folder=folder) for place in places):
            return True
        return any(
            lines.cover(_name_under(root, place) + ("/" if folder else ""))
            for root, lines in self._lines
            for place in places
            if place.is_relative_to(root) and not (folder and place == root)
        )


class Contents:
    """The names in a file or folder, before anything is left out. No file is read."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def notes(self) -> list[str]:
        return [name for name in self._names if name.lower().endswith(SUFFIXES)]

    def excluding(self, source: Source, typed: Iterable[str]) -> Source:
        """With those lines too. One that spells an existing name is never taken for a pattern."""
        exclude, literal = list(source.exclude), list(source.literal)
        for line in filter(None, map(str.strip, typed)):
            if name := self._existing_name(line):
                literal.append(name)
            exclude.append(name or _pattern(_cleaned(self._root, line)))
        fields = {"exclude": exclude, "literal": literal}
        return source.model_copy(update={k: list(dict.fromkeys(v)) for k, v in fields.items()})

    def still_meant(self, old: Source) -> list[str]:
        """Its lines that match here. A ticked folder that has moved is followed by its name."""
        lines = []
        for line, count in self.left_out(old).items():
            if count > 0:
                lines.append(line)
            elif not count and line.startswith("/") and line.endswith("/"):
                ending = _folded(f"/{line.strip('/').rpartition('/')[2]}/")
                lines += [f"/{n}" for n in self._names if _folded(f"/{n}").endswith(ending)]
        return lines

    def kept(self, source: Source) -> list[str]:
        lines = Lines(source)
        return [name for name in self.notes if not lines.cover(name)]

    def left_out(self, source: Source) -> dict[str, int]:
        """How many notes each line leaves out. One that lets some back in counts below 0."""

        def covered(exclude: Sequence[str]) -> set[str]:
            lines = Lines(source.model_copy(update={"exclude": exclude}))
            return set(filter(lines.cover, self.notes))

        out = covered(source.exclude) if source.exclude else set()
        counts = {line: len(covered([line]) & out) for line in source.exclude}
        for line in counts:
            if line.startswith("!") and not counts[line]:
                counts[line] = len(out) - len(covered([o for o in source.exclude if o != line]))
        return counts

    @cached_property
    def _names(self) -> list[str]:
        if os.path.isfile(self._root):  # noqa: PTH113  (this one never raises)
            return [self._root.name]
        return sorted(self._walk())

    def _walk(self) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self._root):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            above = Path(folder).relative_to(self._root)
            yield from (f"{(above / name).as_posix()}/" for name in subfolders)
            yield from ((above / n).as_posix() for n in names if not n.startswith((".", "~$")))

    def _existing_name(self, line: str) -> str:
        line = re.sub(r"(?<=[^/*])/\*{1,2}\Z", "/", line)  # all in a folder is that folder
        cleaned = _cleaned(self._root, line)
        if "*" in line or not AMBIGUOUS.search(line + cleaned):
            return ""
        unescaped = _cleaned(self._root, re.sub(r"\\(\W)", r"\1", line))  # as a shell wrote it
        names = [_folded(name) for name in self._names]
        for reading in (line, unescaped, cleaned):
            wanted = _folded(reading)
            if any(_spells(wanted, name) for name in names):
                return reading
        return ""


def describe_count(line: str, count: int) -> str:
    notes = f"{abs(count):,} note{'' if abs(count) == 1 else 's'}"
    if count < 0:
        return f"{line} lets {notes} back in."
    return (
        f"{line} leaves out {notes}." if count else f"{line} matches no note. Check its spelling."
    )


def _cleaned(root: Path, line: str) -> str:
    """A quoted, Windows, full or ./ path, as a line of a .gitignore."""
    line = unquoted(line)
    if (line.startswith("~/") or Path(line).is_absolute()) and resolved(line).is_relative_to(root):
        line = "*" if resolved(line) == root else f"/{resolved(line).relative_to(root).as_posix()}"
    line = line.replace("\\", "/")
    return line[1:] if line.startswith("./") else line


def _pattern(line: str) -> str:
    if line.startswith("#"):
        line = f"[#]{line[1:]}"  # a name, not a comment
    try:
        GitIgnoreSpec.from_lines([_folded(line)])
    except (ValueError, re.error):
        raise InvalidInput(
            f"{line!r} is neither a name in that folder nor a pattern.",
            "Use a name like Diary, or a glob like *.pdf.",
        ) from None
    return line


def _spells(line: str, name: str) -> bool:
    """As in .gitignore, a slash before its end ties a line to the top folder."""
    line = line.rstrip("/")
    if "/" in line:
        return f"{name}/".startswith(f"{line.lstrip('/')}/")
    return bool(line) and line in name.split("/")


def _folded(name: str) -> str:
    """macOS spells accents apart from their letters, and nobody sees a space that ends a name."""
    return "/".join(map(str.strip, unicodedata.normalize("NFC", name.lower()).split("/")))


def _name_under(root: Path, path: Path) -> str:
    return path.name if path == root else path.relative_to(root).as_posix()


BARE_VERDICT = len("Don't send it.")


def withhold_excluded(tables: NoteTables, profile_id: str, notes: list[Note] | None = None) -> int:
    """Drop those of the notes that the exclusions now cover, and count them."""
    exclusions = Exclusions(tables.file_sources(profile_id))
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


def forget_replies(tables: NoteTables, profile_id: str, reply_ids: list[str]) -> int:
    """They are no longer evidence, and leave earlier drafts' citations too."""
    paths = [REPLY + each for each in reply_ids]
    with tables.transaction():
        notes = (tables.notes.ids(profile_id=profile_id, path=path) for path in paths)
        if removed := sum(tables.remove_note(each) for ids in notes for each in ids):
            purge(tables, set(map(Path, paths)).__contains__, profile_id=profile_id)
            tables.database.scrub()
    return removed
