"""Profiles: who is writing, what they stand for, how they sound, and their templates."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from rejoinder.errors import InvalidInput, NotFound
from rejoinder.store.profiles import Profile, Template
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept


class Starter(NamedTuple):
    """Principles and a voice to start from."""

    principles: str
    voice: str


STARTERS = {
    "Practitioner": Starter(
        "Say what has worked in practice. Admit what I don't know. Never talk down to a beginner.",
        "Plain and warm. Short sentences, everyday words, no exclamation marks.",
    ),
    "Maintainer": Starter(
        "Take every report seriously. Promise no dates. Ask for the version before guessing.",
        "Brief and precise. Name the exact setting or command. No marketing words.",
    ),
    "Researcher": Starter(
        "Keep what is shown apart from what is suspected. Argue with ideas, not with people.",
        "Measured and curious. Explain any jargon in passing. One caveat at most.",
    ),
}


FIRST_NAME = "Default"
MAX_NAME = 60
MAX_GUIDANCE = 2000  # both go into every prompt, which a small model must have room for


class Profiles:
    """Creates, finds and edits profiles."""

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
    at = 0
    for line in filter(None, theirs):
        if line in ours:
            at = ours.index(line) + 1
        elif line not in known:
            ours.insert(at, line)
            at += 1
    return "\n".join(ours)


def _extended(text: str, addition: str) -> str:
    return text if addition in text else f"{text}\n{addition}".strip()


def _folded(name: str) -> str:
    return name.strip().casefold()


BUILT_IN = (
    Template(id="why", name="Answer, then why", text="{The answer}. That's because {the reason}."),
    Template(
        id="step",
        name="Cause and next step",
        text="It sounds like {the cause}. Try {the next step}.",
    ),
    Template(id="differ", name="Polite disagreement", text="I see it differently. {My reason}."),
)
MAX_TEMPLATES = 50
MAX_TEXT = 1000


class Templates:
    """Stores each profile's templates."""

    def __init__(self, tables: Tables) -> None:
        self._transaction, self._profiles = tables.transaction, tables.profiles

    def all(self, profile_id: str) -> list[Template]:
        saved = self._profiles.get(profile_id).templates
        return list(BUILT_IN) if saved is None else saved

    def add(self, profile_id: str, name: str, text: str) -> Template:
        name = " ".join(accept(name, "template's name", limit=MAX_NAME).split())
        template = Template(name=name, text=accept(text, "template", limit=MAX_TEXT).strip())
        with self._transaction():
            others = self.all(profile_id)
            if any(other.name.casefold() == name.casefold() for other in others):
                raise InvalidInput(
                    f"There is already a template called {name}.", "Choose another name."
                )
            if len(others) >= MAX_TEMPLATES:
                raise InvalidInput(f"A profile may have {MAX_TEMPLATES} templates.", "Delete one.")
            self._profiles.change(profile_id, templates=[*others, template])
        return template

    def remove(self, profile_id: str, template_id: str) -> None:
        with self._transaction():
            kept = [template for template in self.all(profile_id) if template.id != template_id]
            self._profiles.change(profile_id, templates=kept)
