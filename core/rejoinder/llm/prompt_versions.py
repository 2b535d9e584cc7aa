"""The versions of each prompt, and which one is in use."""

import hashlib
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from rejoinder.errors import InvalidInput, NotFound
from rejoinder.llm.backend import ModelProfile
from rejoinder.llm.prompt_editing import texts_of
from rejoinder.llm.prompts import Prompt, Purpose, built_in, name_for
from rejoinder.schema import Record, now
from rejoinder.store.database import Database, Records
from rejoinder.text.diff import Diff, changes
from rejoinder.text.input import accept

NAMES = tuple(
    f"{purpose}{size}"
    for purpose in ("drafting", "analysis", "suggestions")
    for size in ("", "-short")
)
MAX_NOTE = 300


class Version(Record):
    """A saved prompt. Its id is the hash of its content, and it is never changed."""

    name: str
    prompt: Prompt
    number: int = 0  # a built-in one has none
    parent: str | None = None
    note: str = ""
    created_at: datetime = Field(default_factory=now)

    @property
    def title(self) -> str:
        if self.number:
            return f"v{self.number}"
        return "built-in" if self.prompt == built_in(self.name) else f"built-in {self.id[-8:]}"


class Activation(Record):
    """The moment from which a version, or a split between two, is in use."""

    name: str
    version: str | None  # None follows the built-in one through upgrades
    rival: str | None = None  # in a split, it drafts for a share of the posts
    share: float = 0
    created_at: datetime = Field(default_factory=now)


class Choice(NamedTuple):
    """The prompt for one post, and the split that chose it."""

    prompt: Prompt
    split: str = ""


class Prompts:
    """The stored versions of each prompt, and which is in use."""

    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction
        self._versions = Records(database, "prompts", Version)
        self._activations = Records(database, "activations", Activation)

    def active(self, purpose: Purpose, model: ModelProfile) -> Prompt:
        return self.in_use(name_for(purpose, model)).prompt

    def for_post(self, post_id: str, model: ModelProfile) -> Choice:
        """The drafting prompt. In a split, a post stays with one side."""
        name = name_for("drafting", model)
        if not (split := self.split_of(name)) or not split.rival:
            return Choice(self.in_use(name).prompt)
        draw = hashlib.sha256(f"{split.id}{post_id}".encode()).digest()
        rivals_turn = int.from_bytes(draw[:4]) < split.share * 2**32
        return Choice(
            (self.get(split.rival) if rivals_turn else self.in_use(name)).prompt, split.id
        )

    def in_use(self, name: str) -> Version:
        latest = self._activations.latest(name=name)
        return self.get(latest.version) if latest and latest.version else _shipped(name)

    def split_of(self, name: str) -> Activation | None:
        latest = self._activations.latest(name=name)
        return latest if latest and latest.rival else None

    def activations(self) -> list[Activation]:
        return self._activations.find()

    def all(self, name: str) -> list[Version]:
        """Today's built-in one, then the rest, oldest first."""
        shipped = _shipped(name)
        return [
            shipped,
            *(each for each in self._versions.find(name=name) if each.id != shipped.id),
        ]

    def get(self, version_id: str) -> Version:
        name = version_id.partition("@")[0]
        if name in NAMES and version_id == built_in(name).version:
            return _shipped(name)
        return self._versions.get(version_id)

    def holding(self, prompt: Prompt) -> Version | None:
        return next((each for each in self.all(prompt.name) if each.id == prompt.version), None)

    def title(self, version_id: str) -> str:
        try:
            version = self.get(version_id)
        except NotFound:  # an earlier release's
            return version_id
        return f"{version.name} {version.title}"

    def find(self, wanted: str, name: str) -> Version:
        """By what a person types: an id, or `active`, `built-in`, `v2` or a hash's start, each
        with or without `NAME@` before it. `name` is the prompt meant when none is given."""
        named, _, which = accept(wanted, "version").strip().lower().rpartition("@")
        if which in NAMES:
            named, which = which, "active"
        versions = self.all(named or name)
        if which == "active":
            return self.in_use(named or name)
        if which in ("built-in", "builtin", "default"):
            return versions[0]
        numbered = [v for v in versions if v.number and which.removeprefix("v") == str(v.number)]
        hashed = [v for v in versions if len(which) > 3 and v.id[-8:].startswith(which)]
        if len(found := numbered or hashed) == 1:
            return found[0]
        raise NotFound(
            f"The {named or name} prompt has no version {wanted!r}.",
            "See `rejoinder prompts list`.",
        )

    def save(self, prompt: Prompt, parent_id: str, note: str = "") -> Version:
        """Takes a prompt from `layers`, which has vetted it. Saving doesn't activate."""
        note = " ".join(accept(note, "note", may_be_empty=True, limit=MAX_NOTE).split())
        with self._transaction():
            if twin := self.holding(prompt):
                raise InvalidInput(
                    f"This is the same as {twin.title}.", "Change something, or activate that one."
                )
            return self._versions.add(
                Version(
                    id=prompt.version,
                    name=prompt.name,
                    prompt=prompt,
                    number=max(each.number for each in self.all(prompt.name)) + 1,
                    parent=self.keep(parent_id).id,
                    note=note,
                )
            )

    def keep(self, version_id: str) -> Version:
        """Store a built-in version that something refers to, so that it outlasts an upgrade."""
        with self._transaction():
            version = self.get(version_id)
            return version if self._versions.count(id=version.id) else self._versions.add(version)

    def activate(self, version_id: str) -> Version:
        """Also ends a split."""
        with self._transaction():
            version = self.get(version_id)
            if self.in_use(version.name).id != version.id or self.split_of(version.name):
                own = None if version.id == built_in(version.name).version else version.id
                self._activations.add(Activation(name=version.name, version=own))
            return version

    def previous(self, name: str) -> Version | None:
        """The one that was in use before today's."""
        current, shipped = self.in_use(name).id, built_in(name).version
        past = [each.version or shipped for each in self._activations.find(name=name)]
        earlier = [each for each in (shipped, *past) if each != current]
        return self.get(earlier[-1]) if earlier else None

    def roll_back(self, name: str) -> Version:
        if not (previous := self.previous(name)):
            raise InvalidInput(f"No other {name} prompt has been in use.", "Activate one by name.")
        return self.activate(previous.id)

    def split(self, rival_id: str, share: float = 0.5) -> Activation:
        """Have the rival draft for a share of the posts, and the active version for the rest."""
        with self._transaction():
            rival = self.keep(rival_id)
            current = self.keep(self.in_use(rival.name).id)
            if rival.prompt.purpose != "drafting" or rival.id == current.id or not 0 < share < 1:
                raise InvalidInput(
                    "A split needs a drafting prompt other than the active one.",
                    "Choose another version, and a share between 0 and 1.",
                )
            return self._activations.add(
                Activation(name=rival.name, version=current.id, rival=rival.id, share=share)
            )


def differences(old: Prompt, new: Prompt) -> dict[str, Diff]:
    """By layer, for those that differ."""
    before, after = texts_of(old), texts_of(new)
    return {
        name: Diff(original=before[name], suggested=text, changes=changes(before[name], text))
        for name, text in after.items()
        if text != before[name]
    }


def _shipped(name: str) -> Version:
    if name not in NAMES:
        raise NotFound(f"There is no prompt called {name!r}.", f"Choose from {', '.join(NAMES)}.")
    return Version(id=built_in(name).version, name=name, prompt=built_in(name))
