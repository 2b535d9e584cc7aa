"""What a source leaves out: the lines that people type, and the files that they cover."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from rejoinder.errors import InvalidInput
from rejoinder.notes.obsidian import Vaults
from rejoinder.notes.paths import resolved, unquoted
from rejoinder.notes.reading import SUFFIXES
from rejoinder.notes.records import Source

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
        """A link to an excluded file is excluded too."""
        linked = self._lines or os.path.islink(path)  # noqa: PTH114  (this one never raises)
        places = {path, Path(os.path.realpath(path))} if linked else {path}
        if any(self._vaults.exclude(place, folder=folder) for place in places):
            return True
        return any(
            lines.cover(_name_under(root, place) + "/" * folder)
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
