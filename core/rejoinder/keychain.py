"""Keys, passwords and tokens: in the system's keyring, or else in a private file.

The file lists them all, each as its text or as the name of its keyring entry. An entry never
changes, so the file's one atomic write decides which value holds, whenever a crash comes.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from rejoinder.errors import BadConfiguration

SERVICE = "Rejoinder"
ENTRY, OWNER = "keyring", "folder"

_refused = threading.Event()  # a missing or locked keyring is asked once in a run


def revealed(stored: Any) -> str:
    return _fetch(stored[ENTRY]) if _is_entry(stored) else str(stored or "")


def revealed_all(stored: dict[str, Any]) -> dict[str, str]:
    """Raises only if none can be read: in a restored folder, a session's entry may be gone."""
    found = {}
    for name, each in stored.items():
        with suppress(BadConfiguration):
            found[name] = revealed(each)
    return found or {name: revealed(each) for name, each in stored.items()}


def placed(stored: Any, home: Path, *, in_keyring: bool) -> Any:
    """The same table or secret, with each secret moved to where it belongs, if it can be. A copy
    of a data folder gets entries of its own."""
    if _is_entry(stored):
        if not in_keyring or stored.get(OWNER) != str(home):
            with suppress(BadConfiguration):
                return placed(revealed(stored), home, in_keyring=in_keyring)
        return stored
    if isinstance(stored, dict):
        return {name: placed(each, home, in_keyring=in_keyring) for name, each in stored.items()}
    return _stored(str(stored), home) if stored and in_keyring else stored


def forget(before: dict[str, Any], after: dict[str, Any], home: Path) -> None:
    """Delete the entries that are no longer listed, but for those of a folder that still exists."""
    for entry, owner in set(_entries(before)) - set(_entries(after)):
        import keyring

        with suppress(Exception):
            if owner == str(home) or not Path(owner).exists():
                keyring.delete_password(SERVICE, entry)


def _is_entry(stored: Any) -> bool:
    return isinstance(stored, dict) and ENTRY in stored


def _entries(stored: Any) -> Iterator[tuple[str, str]]:
    if _is_entry(stored):
        yield stored[ENTRY], stored.get(OWNER, "")
    elif isinstance(stored, dict):
        for value in stored.values():
            yield from _entries(value)


def _stored(secret: str, home: Path) -> str | dict[str, str]:
    if not _refused.is_set():
        import keyring

        entry = uuid4().hex
        with suppress(Exception):  # each system's keyring has errors of its own
            keyring.set_password(SERVICE, entry, secret)
            if _fetch(entry) == secret:  # one that is switched off takes it without a word
                return {ENTRY: entry, OWNER: str(home)}
        _refused.set()
    return secret


@cache
def _fetch(entry: str) -> str:
    import keyring

    try:
        if (secret := keyring.get_password(SERVICE, entry)) is None:
            raise LookupError(entry)
        return secret
    except Exception as error:
        raise BadConfiguration(
            "A saved key or password is in the system's keyring, which is locked or out of reach.",
            "Unlock it, or save the secret again here. To use Rejoinder over SSH or from cron, "
            "set `use_keyring = false` and run `rejoinder doctor` once on the desktop.",
        ) from error
