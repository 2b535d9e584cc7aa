"""Paths, as people type them."""

import os
from pathlib import Path

from rejoinder.errors import InvalidInput
from rejoinder.text.limits import accept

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
        raise InvalidInput(f"There is no file or folder at {found}.", "Check the path.")
    return found
