"""Deleting for good: a profile with all that is its own, and traces past their time."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from rejoinder.errors import IndexUnavailable, InvalidStatus
from rejoinder.notes.library import Notes
from rejoinder.schema import now
from rejoinder.settings import Configuration
from rejoinder.social.accounts import Accounts
from rejoinder.store.migrations import field_sql
from rejoinder.store.posts import UNDER_WAY
from rejoinder.store.tables import Tables

TRACES_AT_ONCE = 200  # so that no other writer waits long


@dataclass(frozen=True)
class Deletion:
    """Deletes a profile with all that is its own, and traces past their time."""

    tables: Tables
    configuration: Configuration
    notes: Notes
    accounts: Accounts

    def warning(self, profile_id: str) -> str:
        """What to tell the user before they agree."""
        tables, name = self.tables, self.tables.profiles.get(profile_id).name
        posts, drafts = (
            t.count(profile_id=profile_id) for t in (tables.opportunities, tables.drafts)
        )
        return (
            f"This deletes {name} for good, with its posts ({posts:,}), drafts ({drafts:,}), "
            "accounts, rules, figures, and the notes uploaded or written here. Your own files and "
            "the replies that you sent stay."
        )

    def profile(self, profile_id: str) -> None:
        database, profile = self.tables.database, self.tables.profiles.get(profile_id)
        if self.tables.deliveries.count(status=UNDER_WAY, profile_id=profile.id):
            raise InvalidStatus(f"A reply of {profile.name}'s is being sent.", "Let it finish.")
        for account in self.accounts.all(profile.id):
            self.accounts.remove(account.id)
        owned = f"WHERE {field_sql('profileId')} = ?1"
        with database.transaction():
            database.execute("INSERT OR IGNORE INTO erased VALUES (?)", [profile.id])
            ids = (f"SELECT {field_sql('id')} FROM {table} {owned}" for table in database.tables)
            targets = " UNION ALL ".join(("SELECT ?1", *ids))
            database.execute(
                f"DELETE FROM jobs WHERE {field_sql('arguments.target')} IN ({targets})",
                [profile.id],
            )
            for table in database.tables:
                database.execute(f"DELETE FROM {table} {owned}", [profile.id])
            self.tables.profiles.remove(id=profile.id)
            database.execute("DELETE FROM tallies WHERE profile = ?", [profile.id])
            database.scrub()
        self.leftovers()

    def leftovers(self) -> None:
        """The files and vectors of every deleted profile, as a deletion may have been cut short."""
        self.tables.database.finish_scrub()
        for (profile_id,) in self.tables.database.execute("SELECT profile FROM erased"):
            with suppress(IndexUnavailable):  # its rebuilding will leave the vectors out
                self.notes.erase(profile_id)

    def old_traces(self) -> int:
        """Drafts and their figures stay."""
        self.tables.database.finish_scrub()
        if not (days := self.configuration.load().trace_days):
            return 0
        oldest = f"{now() - timedelta(days=days):%Y-%m-%dT%H:%M:%S}"
        sql = f"SELECT {field_sql('id')} FROM traces WHERE {field_sql('createdAt')} < ? LIMIT ?"
        removed = 0
        while rows := self.tables.database.execute(sql, [oldest, TRACES_AT_ONCE]):
            removed += self.tables.traces.remove(id=[trace_id for (trace_id,) in rows])
        if removed:
            self.tables.database.scrub()
        return removed
