from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.llm.prompts import Prompt
from rejoinder.schema import Record, Schema, now
from rejoinder.store.database import Database, Records
from rejoinder.store.profiles import Profile
from rejoinder.store.tables import Tables

REMOVED = "removed"  # in place of a set's id, for a case that only experiments still hold


class CaseSet(Record):
    """A named test set."""

    profile_id: str
    name: str
    digest: str = ""  # of the file that it came from


class Arm(Schema):
    """One prompt on one model. It holds the whole prompt, which may be unsaved or out of date."""

    prompt: Prompt
    model: str
    title: str


class Experiment(Record):
    """A comparison of arms over a test set's cases."""

    profile_id: str
    profile: Profile  # as it was, so that a resumed run is the same run
    set_id: str
    title: str
    kind: Literal["experiment", "try", "proposal"] = "experiment"
    case_ids: list[str]
    arms: list[Arm]
    writer: Arm | None = None  # what drafts, where the arms analyse
    repeats: int = 1
    fresh: bool = False  # it reuses no other run's cells
    rubric: str = ""
    judge: str = ""  # a model's name
    shown_ids: list[str] = Field(default_factory=list)  # the cases that a proposal is made from
    reason: str = ""  # the model's, for its proposal
    choices: dict[str, int | None] = Field(default_factory=dict)  # blind: the arm, or a tie
    created_at: datetime = Field(default_factory=now)


class PromptEdit(Record):
    """What the user has typed and not saved. Its id is the version that it starts from."""

    texts: dict[str, str]


class LabTables(Tables):
    """The shared tables, and the lab's own."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.sets = Records(database, "case_sets", CaseSet)
        self.experiments = Records(database, "experiments", Experiment)
        self.edits = Records(database, "prompt_edits", PromptEdit)

    def drop_unused_cases(self) -> None:
        if removed := set(self.cases.ids(set_id=REMOVED)):
            for each in self.experiments.find(kind=["experiment", "proposal"]):
                removed -= {*each.case_ids, *each.shown_ids}
            self.cells.remove(case_id=list(removed))
            self.cases.erase(id=list(removed))
