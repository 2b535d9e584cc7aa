import os
from collections.abc import Sequence

from rejoinder.errors import InvalidInput, NotFound
from rejoinder.records import Tables
from rejoinder.records.profiles import Profile
from rejoinder.text.limits import accept
from rejoinder.voice.starters import Starter

FIRST_NAME = "Default"
MAX_NAME = 60
MAX_GUIDANCE = 2000  # both go into every prompt, which a small model must have room for


class Profiles:
    def __init__(self, tables: Tables) -> None:
        self._transaction, self._profiles = tables.transaction, tables.profiles

    def all(self) -> list[Profile]:
        """Oldest first. There is always one."""
        if not self._profiles.count():
            with self._transaction():
                if not self._profiles.count():
                    self._profiles.add(Profile(name=FIRST_NAME))
        return self._profiles.find()

    def find(self, name_or_id: str | None = None) -> Profile:
        """With no name, the first profile."""
        profiles = self.all()
        for profile in profiles:
            if not name_or_id or _folded(name_or_id) in (profile.id, _folded(profile.name)):
                return profile
        raise NotFound(
            f"There is no profile called {name_or_id!r}.",
            f"Choose one of {', '.join(p.name for p in profiles)}, or add it on the Voice page.",
            "Profile",
        )

    def served(self) -> Profile:
        """The one that the dashboard was started with, or the first if that has been deleted."""
        profiles, wanted = self.all(), os.environ.get("REJOINDER_PROFILE")
        return next((each for each in profiles if each.id == wanted), profiles[0])

    def create(self, name: str) -> Profile:
        with self._transaction():
            return self._profiles.add(Profile(name=self._free_name(name)))

    def update(
        self,
        profile_id: str,
        *,
        name: str | None = None,
        principles: str | None = None,
        voice: str | None = None,
    ) -> Profile:
        changes = {
            field: accept(text, f"{field} text", may_be_empty=True, limit=MAX_GUIDANCE)
            for field, text in (("principles", principles), ("voice", voice))
            if text is not None
        }
        with self._transaction():
            if name is not None:
                changes["name"] = self._free_name(name, profile_id)
            return self._profiles.change(profile_id, **changes)

    def edit(self, profile_id: str, field: str, typed: str, seen: Sequence[str]) -> Profile:
        """Store the field as typed, with what another tab did to it since the texts `seen`."""
        with self._transaction():
            stored = getattr(self._profiles.get(profile_id), field)
            return self.update(profile_id, **{field: _merged(typed, stored, seen)})

    def add_starter(self, profile_id: str, starter: Starter) -> Profile:
        """Below what the user has written, never in its place."""
        with self._transaction():
            profile = self._profiles.get(profile_id)
            return self.update(
                profile_id,
                principles=_extended(profile.principles, starter.principles),
                voice=_extended(profile.voice, starter.voice),
            )

    def _free_name(self, name: str, own_id: str | None = None) -> str:
        name = " ".join(accept(name, "profile's name", limit=MAX_NAME).split())
        if any(_folded(p.name) == _folded(name) and p.id != own_id for p in self.all()):
            raise InvalidInput(f"There is already a profile called {name}.", "Choose another name.")
        return name


def _merged(typed: str, stored: str, seen: Sequence[str]) -> str:
    """By line. One that both tabs changed is kept in both forms."""
    if stored in seen or not seen:
        return typed
    theirs, known = stored.splitlines(), {line for text in seen for line in text.splitlines()}
    deleted = {line for line in seen[0].splitlines() if line and line not in theirs}
    ours = [line for line in typed.split("\n") if line not in deleted]
    return "\n".join([*ours, *(line for line in theirs if line and line not in {*known, *ours})])


def _extended(text: str, addition: str) -> str:
    return text if addition in text else f"{text}\n{addition}".strip()


def _folded(name: str) -> str:
    return name.strip().casefold()
