from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.prompts import Prompt
from rejoinder.records import Tables
from rejoinder.records.profiles import Profile
from rejoinder.shapes import Record, Shape, now
from rejoinder.store import Database, Records

REMOVED = "removed"  # in place of a set's id, for a case that only experiments still hold


class CaseSet(Record):
    profile_id: str
    name: str
    digest: str = ""  # of the file that it came from


class Arm(Shape):
    """It holds the whole prompt, which may be unsaved, or an earlier release's."""

    prompt: Prompt
    model: str
    title: str


class Experiment(Record):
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
