"""Editing prompts, and testing them on the user's own posts."""

from rejoinder.discipline import CareClassifier
from rejoinder.lab.experiments import Experiments
from rejoinder.lab.records import LabTables
from rejoinder.lab.sets import Sets
from rejoinder.lab.trials import Trials
from rejoinder.lab.workbench import Workbench
from rejoinder.models import Models
from rejoinder.notes import Notes
from rejoinder.settings import Configuration
from rejoinder.store import Database


class Lab:
    def __init__(
        self,
        database: Database,
        configuration: Configuration,
        models: Models,
        notes: Notes,
        care: CareClassifier,
    ) -> None:
        tables = LabTables(database)
        trials = Trials(tables, configuration, models, notes, care)
        self.sets = Sets(tables, configuration)
        self.experiments = Experiments(tables, trials)
        self.workbench = Workbench(tables, trials, self.sets, self.experiments)
