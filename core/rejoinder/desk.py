"""The one place that wires everything together."""

from dataclasses import dataclass
from pathlib import Path

from rejoinder.background import Background
from rejoinder.drafting import Drafting
from rejoinder.inbox import Examples, Inbox
from rejoinder.jobs import Jobs
from rejoinder.models import Models
from rejoinder.notes import Notes
from rejoinder.records import Tables
from rejoinder.review import Drafts, Suggestions
from rejoinder.settings import Configuration, data_folder
from rejoinder.store import Database
from rejoinder.telemetry import Telemetry
from rejoinder.voice import Profiles, Rulebooks, Templates


@dataclass(frozen=True)
class Desk:
    home: Path
    configuration: Configuration
    database: Database
    profiles: Profiles
    notes: Notes
    models: Models
    inbox: Inbox
    examples: Examples
    drafting: Drafting
    drafts: Drafts
    telemetry: Telemetry
    background: Background

    # Properties, so that the released constructor stays as it is. These hold no state.
    @property
    def rules(self) -> Rulebooks:
        return Rulebooks(Tables(self.database))

    @property
    def templates(self) -> Templates:
        return Templates(Tables(self.database))

    @property
    def suggestions(self) -> Suggestions:
        return Suggestions(Tables(self.database), self.models, self.notes)


def open_desk(home: str | Path | None = None) -> Desk:
    """Open a data folder, creating it if need be. No model is loaded until one is used."""
    folder = (Path(home) if home else data_folder()).resolve()
    database = Database(folder / "rejoinder.db")
    configuration = Configuration(folder)
    tables = Tables(database)
    notes = Notes(folder, database, configuration)
    models = Models(folder, configuration)
    drafting = Drafting(tables, configuration, models, notes)
    suggestions = Suggestions(tables, models, notes)
    return Desk(
        home=folder,
        configuration=configuration,
        database=database,
        profiles=Profiles(tables),
        notes=notes,
        models=models,
        inbox=Inbox(tables),
        examples=Examples(tables, notes),
        drafting=drafting,
        drafts=Drafts(tables),
        telemetry=Telemetry(tables),
        background=Background(folder, Jobs(database), notes, models, drafting, suggestions),
    )
