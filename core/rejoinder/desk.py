"""The one place that wires everything together."""

from functools import cached_property, partial
from pathlib import Path

from rejoinder.backup.archive import Archive, clear_abandoned, follow_move
from rejoinder.backup.deletion import Deletion
from rejoinder.debugging import Debugging
from rejoinder.drafting.drafts import Drafts
from rejoinder.drafting.pipeline import Drafting
from rejoinder.drafting.suggestions import Suggestions
from rejoinder.files import data_folder
from rejoinder.jobs import Jobs
from rejoinder.lab.workbench import Lab
from rejoinder.llm.models import Models
from rejoinder.llm.prompt_versions import Prompts
from rejoinder.notes.library import Notes
from rejoinder.notes.notebook import Notebook
from rejoinder.notes.records import NoteTables
from rejoinder.roundtable.roundtables import Roundtables
from rejoinder.settings import Configuration
from rejoinder.social.accounts import Accounts
from rejoinder.social.adding import Examples, Sources
from rejoinder.social.delivery import recognise
from rejoinder.social.gaps import Gaps
from rejoinder.social.inbox import Inbox
from rejoinder.social.outbox import Outbox
from rejoinder.social.polling import Polling
from rejoinder.social.predrafting import Predrafter
from rejoinder.social.ranking import Ranking
from rejoinder.social.triage import Triage
from rejoinder.store.database import FILE_NAME, Database
from rejoinder.telemetry.queries import Telemetry
from rejoinder.voice.lessons import Lessons, Previews
from rejoinder.voice.profiles import Profiles, Templates
from rejoinder.voice.replies import PastReplies
from rejoinder.voice.rulebooks import Rulebooks


class Desk:
    """One data folder, and every service on it. Each is built once, when it is first used."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.database = Database(home / FILE_NAME)
        self.configuration = Configuration(home)
        self.tables = NoteTables(self.database)
        self.notes = Notes(home, self.database, self.configuration)

    def debugging(self, on: bool | None = None, tools: bool | None = None) -> Debugging:
        """None follows the settings. Asking for the tool calls turns debug mode on."""
        settings = self.configuration.load()
        on = bool(settings.debug or tools) if on is None else on
        tools = settings.debug_tools if tools is None else tools
        return Debugging(self.tables, self.notes, on, tools)

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(self.database)

    @cached_property
    def models(self) -> Models:
        return Models(self.home, self.configuration, self.database)

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.database)

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.tables)

    @cached_property
    def rules(self) -> Rulebooks:
        return Rulebooks(self.tables)

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.tables)

    @cached_property
    def replies(self) -> PastReplies:
        return PastReplies(self.tables, self.notes.replies, self.drafting.care)

    @cached_property
    def lessons(self) -> Lessons:
        return Lessons(self.tables, self.configuration, self.replies)

    @cached_property
    def previews(self) -> Previews:
        return Previews(self.tables, self.lessons, self.drafting)

    @cached_property
    def notebook(self) -> Notebook:
        return Notebook(self.tables, self.notes)

    @cached_property
    def drafting(self) -> Drafting:
        return Drafting(
            self.tables,
            self.configuration,
            self.models,
            self.notes,
            self.prompts,
            self.accounts.pictures,
        )

    @cached_property
    def drafts(self) -> Drafts:
        return Drafts(self.tables)

    @cached_property
    def suggestions(self) -> Suggestions:
        return Suggestions(self.tables, self.models, self.notes, self.configuration, self.prompts)

    @cached_property
    def accounts(self) -> Accounts:
        return Accounts(self.home, self.tables, self.configuration)

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.tables, self.configuration)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.tables, self.accounts, self.inbox)

    @cached_property
    def examples(self) -> Examples:
        return Examples(self.tables, self.notes)

    @cached_property
    def polling(self) -> Polling:
        return Polling(
            self.tables, self.configuration, self.accounts, partial(recognise, self.tables)
        )

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.tables, self.configuration, self.notes, self.drafting.care)

    @cached_property
    def predrafter(self) -> Predrafter:
        return Predrafter(self.tables, self.inbox, self.models, self.drafting.care)

    @cached_property
    def triage(self) -> Triage:
        return Triage(self.tables, self.inbox, self.jobs, self.drafting.care)

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(self.tables, self.notes)

    @cached_property
    def outbox(self) -> Outbox:
        return Outbox(self.home, self.tables, self.configuration, self.accounts)

    @cached_property
    def roundtables(self) -> Roundtables:
        return Roundtables(
            self.tables, self.configuration, self.models, self.notes, self.suggestions
        )

    @cached_property
    def lab(self) -> Lab:
        return Lab(
            self.database,
            self.configuration,
            self.models,
            self.notes,
            self.drafting.care,
            self.prompts,
        )

    @cached_property
    def telemetry(self) -> Telemetry:
        return Telemetry(self.tables, self.configuration)

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.home, self.tables, self.configuration, self.notes)

    @cached_property
    def deletion(self) -> Deletion:
        return Deletion(self.tables, self.configuration, self.notes, self.accounts)


def open_desk(home: str | Path | None = None) -> Desk:
    """Open a data folder, creating it if need be. No model is loaded until one is used."""
    desk = Desk((Path(home) if home else data_folder()).resolve())
    follow_move(desk.database, desk.home)
    clear_abandoned(desk.database, desk.home)
    desk.configuration.make_private()
    return desk
