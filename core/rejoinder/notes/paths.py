"""Paths and exclusions, as people type them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from rejoinder.errors import InvalidInput
from rejoinder.text.limits import accept


def resolved(path: str | Path) -> Path:
    # File managers put quotation marks around a copied path.
    typed = accept(str(path).strip().strip("\"'"), "path").replace("\0", "")
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111  (these never raise)


def existing(path: str | Path) -> Path:
    found = resolved(path)
    if not os.path.exists(found):  # noqa: PTH110  (Path's raises for a name that is too long)
        raise InvalidInput(f"There is no file or folder at {found}.", "Check the path.")
    return found


def as_patterns(root: Path, typed: Sequence[str]) -> list[str]:
    """Exclusions as people type them: a name, a glob, a Windows path, ./name or a full path."""
    patterns = []
    for pattern in filter(None, map(str.strip, typed)):
        is_path = pattern.startswith("~/") or Path(pattern).is_absolute()
        if is_path and resolved(pattern).is_relative_to(root):
            pattern = f"/{resolved(pattern).relative_to(root).as_posix()}"
        pattern = pattern.replace("\\", "/")
        if pattern.startswith("./"):
            pattern = pattern[1:]
        elif pattern.startswith("#"):
            pattern = f"[#]{pattern[1:]}"  # a folder's name, not a comment
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error):
            raise InvalidInput(
                f"{pattern!r} is not a pattern.", "Use a name like Diary, or a glob like *.pdf."
            ) from None
        patterns.append(pattern)
    return patterns
