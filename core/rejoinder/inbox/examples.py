"""A gardener's three notes and five posts, to try the real pipeline on."""

from importlib.resources import files

from rejoinder.notes import Notes
from rejoinder.platforms import DEFAULT_PLATFORM
from rejoinder.records import Tables
from rejoinder.records.opportunities import Opportunity

POSTS = (
    "My tomato seedlings are really tall and keep flopping over. Do they need more fertiliser?",
    "Help, the compost heap has started to smell like rotten eggs and the neighbours have noticed.",
    "Hot take: if you aren't watering your vegetable beds every single day, you're doing it wrong.",
    "Which chainsaw should I buy?",
    "Thanks, the cardboard trick worked!",
)


class Examples:
    def __init__(self, tables: Tables, notes: Notes) -> None:
        self._tables, self._notes = tables, notes

    def present(self, profile_id: str) -> bool:
        return bool(self._tables.opportunities.count(profile_id=profile_id, example=True))

    def add(self, profile_id: str) -> None:
        """The notes can be searched after the next sync."""
        with self._tables.transaction():
            if self.present(profile_id):
                return
            for note in files("rejoinder.inbox").joinpath("example_notes").iterdir():
                self._notes.upload(profile_id, note.name, note.read_bytes(), "example")
            for post in reversed(POSTS):  # the list shows the newest first
                self._tables.opportunities.add(
                    Opportunity(
                        profile_id=profile_id, platform=DEFAULT_PLATFORM, text=post, example=True
                    )
                )

    def remove(self, profile_id: str) -> None:
        """With their drafts, traces and figures."""
        tables = self._tables
        with tables.transaction():
            ids = tables.opportunities.ids(profile_id=profile_id, example=True)
            for table in (tables.drafts, tables.generations, tables.traces, tables.suggestions):
                table.remove(opportunity_id=ids)
            tables.roundtables.remove(opportunity_id=ids)
            tables.opportunities.remove(id=ids)
            for source in self._notes.sources(profile_id):
                if source.kind == "example":
                    self._notes.remove(source.id)
