"""The built-in patterns take over half a second to compile. So each waits until it is used, and a
long one is kept compiled in the cache folder."""

import hashlib
import pickle
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import regex

from rejoinder.files import write_atomically
from rejoinder.folders import cache_folder

WORTH_KEEPING = 200  # characters


def lazy_pattern(source: str, flags: int = 0, **lists: Iterable[str]) -> regex.Pattern[str]:
    return cast("regex.Pattern[str]", _OnFirstUse(source, flags, lists))


class _OnFirstUse:
    def __init__(self, source: str, flags: int, lists: dict[str, Iterable[str]]) -> None:
        self.pattern, self._flags = source, flags
        self._lists: dict[str, Any] = {name: sorted(words) for name, words in lists.items()}

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(self._compiled, name))
        return found

    @cached_property
    def _compiled(self) -> Any:
        if len(self.pattern) < WORTH_KEEPING:
            return regex.compile(self.pattern, self._flags, **self._lists)
        name = ascii((regex.__version__, self.pattern, int(self._flags), self._lists))
        kept = cache_folder() / "patterns" / hashlib.sha256(name.encode()).hexdigest()[:24]
        with suppress(Exception):  # it is missing, or damaged in any of many ways
            return pickle.loads(kept.read_bytes())
        compiled = regex.compile(self.pattern, self._flags, **self._lists)
        with suppress(OSError):
            write_atomically(kept, pickle.dumps(compiled))
        return compiled
