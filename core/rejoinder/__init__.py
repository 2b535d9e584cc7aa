"""Rejoinder's public Python API is what this module exports; docs/cli.md shows it in use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rejoinder.desk import Desk, open_desk
    from rejoinder.discipline import check
    from rejoinder.errors import RejoinderError
    from rejoinder.text.diff import diff

__all__ = ["Desk", "RejoinderError", "check", "diff", "open_desk"]

_HOMES = {
    "Desk": "desk",
    "RejoinderError": "errors",
    "check": "discipline",
    "diff": "text.diff",
    "open_desk": "desk",
}


def __getattr__(name: str) -> object:
    # On first use, so that `rejoinder --help` loads none of it.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"rejoinder.{_HOMES[name]}"), name)
