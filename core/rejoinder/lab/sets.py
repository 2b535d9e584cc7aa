"""Test sets, and the five posts that are pinned for trying an edit."""

import hashlib
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import PurePath

from rejoinder.errors import InvalidInput, NotFound
from rejoinder.lab import sources
from rejoinder.lab.records import REMOVED, CaseSet, LabTables
from rejoinder.records.cases import Case
from rejoinder.settings import Configuration
from rejoinder.shapes import new_id
from rejoinder.text.limits import accept

MAX_CASES = 1000
MAX_NAME = 80
PINS = 5
STARTER = "Starter"


class Sets:
    def __init__(self, tables: LabTables, configuration: Configuration) -> None:
        self._tables, self._configuration = tables, configuration

    def all(self, profile_id: str) -> list[CaseSet]:
        """Newest first."""
        return self._tables.sets.find(profile_id=profile_id, newest_first=True)

    def find(self, profile_id: str, name: str) -> CaseSet:
        if name.strip().casefold() == STARTER.casefold():
            return self.starter(profile_id)
        if found := self._named(profile_id, name):
            return found
        raise NotFound(f"There is no test set called {name!r}.", "See `rejoinder lab sets`.")

    def cases(self, set_id: str, limit: int = -1) -> list[Case]:
        return self._tables.cases.find(set_id=set_id, limit=limit)

    def size(self, set_id: str) -> int:
        return self._tables.cases.count(set_id=set_id)

    def from_history(
        self, profile_id: str, name: str, kinds: Collection[sources.Kind], limit: int = 50
    ) -> CaseSet:
        heavy_edit = self._configuration.load().heavy_edit
        found = sources.from_history(self._tables, profile_id, kinds, heavy_edit)
        if not (cases := list(islice(found, limit))):
            raise InvalidInput(
                f"No past draft is {' or '.join(kinds) or 'of no kind'}.",
                "Choose other kinds, or begin with the starter set.",
            )
        return self._create(profile_id, name, cases)

    def from_file(self, profile_id: str, name: str, data: bytes, *, fresh: bool = False) -> CaseSet:
        """The same file gives the same set, with the evidence that it froze, unless `fresh`."""
        cases, digest = sources.from_file(profile_id, name, data), hashlib.sha256(data).hexdigest()
        with self._tables.transaction():
            known = self._tables.sets.latest(profile_id=profile_id, digest=digest)
            if known and not fresh:
                return known
            title = PurePath(name).name[:MAX_NAME].encode(errors="replace").decode()
            return self._create(profile_id, title, cases, digest)

    def starter(self, profile_id: str) -> CaseSet:
        with self._tables.transaction():
            if known := self._named(profile_id, STARTER):
                return known
            made = self._create(profile_id, STARTER, sources.starter(profile_id))
            return self._tables.sets.change(made.id, name=STARTER)

    def add_run(self, run_id: str, name: str) -> CaseSet:
        """Add a past run's post to the set of that name, which is made if need be."""
        run = self._tables.generations.get(run_id)
        broken = sorted({violation.rule for first in run.violations[:1] for violation in first})
        if not (case := sources.case_of(self._tables, run, ", ".join(broken))):
            raise NotFound("That run's post is no longer stored.", "Choose another draft.")
        with self._tables.transaction():
            found = self._named(run.profile_id, name) or self._create(run.profile_id, name, [])
            self._add(found, case)
            return found

    def remove_case(self, case_id: str) -> None:
        """The experiments that ran on it keep it."""
        with self._tables.transaction():
            for case in self._tables.cases.find(id=case_id):
                self._edited(case.set_id)
                self._tables.cases.change(case.id, set_id=REMOVED)
            self._tables.drop_unused_cases()

    def remove(self, set_id: str) -> None:
        """With its experiments."""
        with self._tables.transaction():
            self._tables.cells.remove(case_id=self._tables.cases.ids(set_id=set_id))
            self._tables.cases.remove(set_id=set_id)
            self._tables.experiments.remove(set_id=set_id)
            self._tables.sets.erase(id=set_id)
            self._tables.drop_unused_cases()

    def pinned(self, profile_id: str) -> list[Case]:
        """Until the user chooses: their latest posts, and then one of each starter kind."""
        if chosen := self.cases(pins_id(profile_id)):
            return chosen
        kinds = {case.label: case for case in reversed(sources.starter(profile_id))}
        return [*self.recent(profile_id, PINS), *reversed(kinds.values())][:PINS]

    def pin(self, profile_id: str, cases: Iterable[Case]) -> list[Case]:
        """These, and no others."""
        wanted, set_id = {case.post.text: case for case in cases}, pins_id(profile_id)
        if not 0 < len(wanted) <= PINS:
            raise InvalidInput(f"From one to {PINS} posts can be pinned.", "Choose again.")
        with self._tables.transaction():
            for case in self.cases(set_id):
                if not wanted.pop(case.post.text, None):
                    self.remove_case(case.id)
            for case in wanted.values():
                self._tables.cases.add(case.model_copy(update={"id": new_id(), "set_id": set_id}))
            return self.cases(set_id)

    def recent(self, profile_id: str, limit: int) -> list[Case]:
        """The latest posts that were drafted for, in no set."""
        runs = self._tables.generations.find(
            profile_id=profile_id, newest_first=True, limit=limit * 5
        )
        latest = {run.opportunity_id: run for run in reversed(runs)}
        newest = (run for run in runs if latest[run.opportunity_id] is run)
        return list(
            islice(filter(None, (sources.case_of(self._tables, run) for run in newest)), limit)
        )

    def _named(self, profile_id: str, name: str) -> CaseSet | None:
        wanted = " ".join(name.split()).casefold()
        return next((s for s in self.all(profile_id) if wanted in (s.name.casefold(), s.id)), None)

    def _create(self, profile_id: str, name: str, cases: list[Case], digest: str = "") -> CaseSet:
        name = wanted = " ".join(accept(name, "test set's name", limit=MAX_NAME).split())
        _refuse_over_limit(len(cases))
        with self._tables.transaction():
            number = 1
            while self._named(profile_id, name) or name.casefold() == STARTER.casefold():
                name = f"{wanted} ({(number := number + 1)})"
            made = self._tables.sets.add(CaseSet(profile_id=profile_id, name=name, digest=digest))
            for case in cases:
                self._tables.cases.add(case.model_copy(update={"set_id": made.id}))
            return made

    def _add(self, to: CaseSet, case: Case) -> None:
        if not self._tables.cases.count(set_id=to.id, post__id=case.post.id):
            _refuse_over_limit(self.size(to.id) + 1)
            self._tables.cases.add(case.model_copy(update={"set_id": to.id}))
            self._edited(to.id)

    def _edited(self, set_id: str) -> None:
        """It no longer stands for its file."""
        if self._tables.sets.count(id=set_id):
            self._tables.sets.change(set_id, digest="")


def pins_id(profile_id: str) -> str:
    return f"pinned-{profile_id}"


def _refuse_over_limit(cases: int) -> None:
    if cases > MAX_CASES:
        raise InvalidInput(f"A test set may have {MAX_CASES:,} cases.", "Split it up.")
