"""The one place that wires everything together."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rejoinder.background import Background
from rejoinder.debugging import Debugging
from rejoinder.drafting import Drafting
from rejoinder.errands import Errands
from rejoinder.inbox import Ahead, Examples, Gaps, Inbox, Polling, Ranking, Sources
from rejoinder.jobs import Jobs
from rejoinder.lab import Lab
from rejoinder.models import Models
from rejoinder.notes import Notebook, Notes
from rejoinder.platforms.accounts import Accounts
from rejoinder.prompts import Prompts
from rejoinder.records import Tables
from rejoinder.review import Drafts, Suggestions
from rejoinder.roundtable import Roundtables
from rejoinder.sending import Outbox
from rejoinder.sending.arrivals import recognise
from rejoinder.settings import Configuration, data_folder
from rejoinder.store.database import FILE_NAME, Database
from rejoinder.telemetry import Telemetry
from rejoinder.upkeep import Archive, Erasing
from rejoinder.upkeep.moving import follow_move
from rejoinder.upkeep.scratch import clear_abandoned
from rejoinder.voice import Lessons, PastReplies, Previews, Profiles, Rulebooks, Templates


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

    def debugging(self, on: bool | None = None, tools: bool | None = None) -> Debugging:
        """None follows the settings. Asking for the tool calls turns debug mode on."""
        settings = self.configuration.load()
        on = bool(settings.debug or tools) if on is None else on
        tools = settings.debug_tools if tools is None else tools
        return Debugging(Tables(self.database), self.notes, on, tools)

    # Properties, so that the released constructor stays as it is. These hold no state.
    @property
    def rules(self) -> Rulebooks:
        return Rulebooks(Tables(self.database))

    @property
    def prompts(self) -> Prompts:
        return Prompts(self.database)

    @property
    def lab(self) -> Lab:
        return Lab(self.database, self.configuration, self.models, self.notes, self.drafting.care)

    @property
    def roundtables(self) -> Roundtables:
        return Roundtables(Tables(self.database), self.configuration, self.models, self.notes)

    @property
    def templates(self) -> Templates:
        return Templates(Tables(self.database))

    @property
    def suggestions(self) -> Suggestions:
        return Suggestions(Tables(self.database), self.models, self.notes, self.configuration)

    @property
    def notebook(self) -> Notebook:
        return Notebook(Tables(self.database), self.notes)

    @property
    def gaps(self) -> Gaps:
        return Gaps(Tables(self.database), self.notes)

    @property
    def replies(self) -> PastReplies:
        return PastReplies(Tables(self.database))

    @property
    def lessons(self) -> Lessons:
        return Lessons(Tables(self.database), self.configuration)

    @property
    def previews(self) -> Previews:
        return Previews(Tables(self.database), self.lessons, self.drafting)

    @property
    def accounts(self) -> Accounts:
        return Accounts(self.home, Tables(self.database), self.configuration)

    @property
    def sources(self) -> Sources:
        return Sources(Tables(self.database), self.accounts)

    @property
    def polling(self) -> Polling:
        tables = Tables(self.database)
        return Polling(tables, self.configuration, self.accounts, partial(recognise, tables))

    @property
    def ranking(self) -> Ranking:
        return Ranking(Tables(self.database), self.configuration, self.notes, self.drafting.care)

    @property
    def ahead(self) -> Ahead:
        return Ahead(Tables(self.database), self.ranking, self.models, self.drafting.care)

    @property
    def outbox(self) -> Outbox:
        return Outbox(self.home, Tables(self.database), self.configuration, self.accounts)

    @property
    def archive(self) -> Archive:
        return Archive(self.home, Tables(self.database), self.configuration, self.notes)

    @property
    def erasing(self) -> Erasing:
        return Erasing(Tables(self.database), self.configuration, self.notes, self.accounts)

    @property
    def errands(self) -> Errands:
        return Errands(
            Jobs(self.database),
            self.configuration,
            self.profiles,
            self.accounts,
            self.polling,
            self.ranking,
            self.ahead,
            self.outbox,
            self.replies,
            lambda post_id, batch: self.background.draft(post_id, batch=batch),
            self.erasing,
        )


def open_desk(home: str | Path | None = None) -> Desk:
    """Open a data folder, creating it if need be. No model is loaded until one is used."""
    folder = (Path(home) if home else data_folder()).resolve()
    database = Database(folder / FILE_NAME)
    follow_move(database, folder)
    clear_abandoned(database, folder)
    configuration = Configuration(folder)
    configuration.make_private()
    tables = Tables(database)
    notes = Notes(folder, database, configuration)
    models = Models(folder, configuration, database)
    drafting = Drafting(
        tables, configuration, models, notes, Accounts(folder, tables, configuration)
    )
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
        background=Background(folder, Jobs(database), notes, models, drafting),
    )
