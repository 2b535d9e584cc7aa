"""The lines of an export. docs/data.md describes them."""

from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from pydantic import Base64Bytes, Field

from rejoinder.jobs import Job
from rejoinder.lab.records import CaseSet, Experiment, PromptEdit
from rejoinder.models.spending import Month
from rejoinder.notes.records import Note, Passage, Source
from rejoinder.prompts.versions import Activation, Version
from rejoinder.records.accounts import Account
from rejoinder.records.cases import Case, Cell
from rejoinder.records.deliveries import Delivery
from rejoinder.records.drafts import Draft
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.profiles import Profile
from rejoinder.records.replies import PastReply
from rejoinder.records.roundtables import Roundtable
from rejoinder.records.suggestions import Suggestion
from rejoinder.records.traces import Generation, Trace
from rejoinder.shapes import Record, Shape, now

SHAPES: dict[str, type[Record]] = {
    "accounts": Account,
    "activations": Activation,
    "case_sets": CaseSet,
    "cases": Case,
    "cells": Cell,
    "deliveries": Delivery,
    "drafts": Draft,
    "experiments": Experiment,
    "generations": Generation,
    "jobs": Job,
    "notes": Note,
    "opportunities": Opportunity,
    "passages": Passage,
    "profiles": Profile,
    "prompt_edits": PromptEdit,
    "prompts": Version,
    "replies": PastReply,
    "roundtables": Roundtable,
    "sources": Source,
    "spending": Month,
    "suggestions": Suggestion,
    "traces": Trace,
}
PLAIN_NAME = r"^[^/\\\x00]*[^/\\\x00.][^/\\\x00]*$"  # no separator, and not only dots


class Header(Shape):
    rejoinder: Literal["export"]
    format: int = Field(ge=7)  # the store's
    home: str
    indexed_with: str
    settings: dict[str, Any]
    exported_at: datetime = Field(default_factory=now)


class KeptFile(Shape):
    """A note that has no file of the user's."""

    folder: Literal["uploads", "examples", "notebook"]
    profile_id: str = Field(pattern=r"^\w+$")
    name: str = Field(pattern=PLAIN_NAME)
    base64: Base64Bytes

    def place_in(self, home: Path) -> Path:
        return home / self.folder / self.profile_id / PureWindowsPath(self.name).name
