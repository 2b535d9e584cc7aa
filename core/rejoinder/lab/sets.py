"""Test sets and where their cases come from, and the posts that are pinned for trying an edit."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from importlib.resources import files
from itertools import islice
from pathlib import PurePath
from typing import Any, Literal

from rejoinder.errors import InvalidInput, NotFound
from rejoinder.lab.records import REMOVED, CaseSet, LabTables
from rejoinder.rules.platforms import DEFAULT_PLATFORM, platform_named
from rejoinder.schema import new_id
from rejoinder.settings import Configuration
from rejoinder.social.adding import TEXT, first_of, rows_in
from rejoinder.social.inbox import as_point
from rejoinder.store.posts import Analysis, Opportunity
from rejoinder.store.runs import Case, FrozenEvidence, FrozenPassage, Generation
from rejoinder.store.tables import Tables
from rejoinder.text.input import Row, accept
from rejoinder.text.words import words_changed

Kind = Literal["dismissed", "edited", "violating", "any"]
LOOK_BACK = 2000  # runs, and drafts of each status
MAX_PASSAGES = 5


def case_of(tables: Tables, run: Generation, label: str = "") -> Case | None:
    """With the evidence that the run was given. None if its post is gone."""
    if not (post := tables.opportunities.latest(id=run.opportunity_id)):
        return None
    draft = tables.drafts.latest(id=run.draft_id)
    sent = tables.drafts.latest(opportunity_id=post.id, status="posted")
    trace = tables.traces.latest(id=run.id)
    searches = [step.details for step in trace.steps if step.stage == "search"] if trace else []
    grounds = None
    if draft and trace and all("hits" in search for search in searches):
        hits = [FrozenPassage.model_validate(hit) for search in searches for hit in search["hits"]]
        read = draft.metadata
        analysis = Analysis.model_validate(dict(read) | {"keywords": read.analysis_keywords})
        grounds = FrozenEvidence(analysis=analysis, care=read.care, whole=hits)
    return Case(
        set_id="",
        profile_id=run.profile_id,
        post=post.model_copy(update={"point": draft.metadata.point}) if draft else post,
        label=label,
        failure=bool(label) and any(run.violations[:1]),
        sent=sent.text if sent else "",
        grounds=grounds,
    )


def from_history(
    tables: Tables, profile_id: str, kinds: Collection[Kind], heavy_edit: float
) -> Iterator[Case]:
    """Newest first, and one for each post."""
    labels: dict[str | None, Kind] = {}
    for status in ("dismissed", "posted"):
        for draft in tables.drafts.find(
            profile_id=profile_id, status=status, newest_first=True, limit=LOOK_BACK
        ):
            offered = draft.offered or draft.text
            heavy = words_changed(offered, draft.text) >= heavy_edit * max(1, len(offered.split()))
            fitting: dict[Kind, bool] = {
                "dismissed": status == "dismissed",
                "edited": heavy,
            }
            if kind := next((each for each in fitting if fitting[each] and each in kinds), None):
                labels[draft.metadata.trace_id] = kind
    seen = set()
    for run in tables.generations.find(
        profile_id=profile_id, example=False, newest_first=True, limit=LOOK_BACK
    ):
        violating = "violating" in kinds and any(run.violations[:1])
        label = labels.get(run.id, "violating" if violating else "")
        if (
            (label or "any" in kinds)
            and run.opportunity_id not in seen
            and (case := case_of(tables, run, label))
        ):
            seen.add(run.opportunity_id)
            yield case


def from_file(profile_id: str, name: str, data: bytes) -> list[Case]:
    cases = []
    for row in rows_in(name, data):
        text = first_of(row, *TEXT) or row.text("text")
        try:
            cases.append(_case_in(row, text, profile_id))
        except InvalidInput as error:
            raise InvalidInput(f"{name}, line {row.number}: {error.cause}", error.advice) from None
    return cases


def starter(profile_id: str) -> list[Case]:
    data = files("rejoinder.lab").joinpath("starter.jsonl").read_bytes()
    return from_file(profile_id, "The starter set", data)


def _case_in(row: Row, text: str, profile_id: str) -> Case:
    post = Opportunity(
        profile_id=profile_id,
        platform=platform_named(first_of(row, "platform") or DEFAULT_PLATFORM).name,
        text=accept(text, "post"),
        point=as_point(first_of(row, "point")),
    )
    return Case(
        set_id="",
        profile_id=profile_id,
        post=post,
        label=accept(first_of(row, "label"), "label", may_be_empty=True, limit=100),
        sent=accept(first_of(row, "sent", "reply"), "reply", may_be_empty=True),
        given=_given(row.fields.get("evidence")),
    )


def _given(evidence: Any) -> list[FrozenPassage] | None:
    if evidence is None or (isinstance(evidence, str) and not evidence.strip()):
        return None
    texts = evidence if isinstance(evidence, list) else [evidence]
    if len(texts) > MAX_PASSAGES or not all(isinstance(text, str) for text in texts):
        raise InvalidInput(
            "The evidence is not text.", f"Give one passage, or a list of up to {MAX_PASSAGES}."
        )
    return [
        FrozenPassage(
            source="(the case's own)", chunk_id=str(n), text=accept(text, "passage"), score=1
        )
        for n, text in enumerate(texts)
    ]


MAX_CASES = 1000
MAX_NAME = 80
PINS = 5
STARTER = "Starter"


class Sets:
    """Makes and edits test sets."""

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
        self, profile_id: str, name: str, kinds: Collection[Kind], limit: int = 50
    ) -> CaseSet:
        heavy_edit = self._configuration.load().heavy_edit
        found = from_history(self._tables, profile_id, kinds, heavy_edit)
        if not (cases := list(islice(found, limit))):
            raise InvalidInput(
                f"No past draft is {' or '.join(kinds) or 'of no kind'}.",
                "Choose other kinds, or begin with the starter set.",
            )
        return self._create(profile_id, name, cases)

    def from_file(self, profile_id: str, name: str, data: bytes, *, fresh: bool = False) -> CaseSet:
        """The same file gives the same set, with the evidence that it froze, unless `fresh`."""
        cases, digest = from_file(profile_id, name, data), hashlib.sha256(data).hexdigest()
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
            made = self._create(profile_id, STARTER, starter(profile_id))
            return self._tables.sets.change(made.id, name=STARTER)

    def add_run(self, run_id: str, name: str) -> CaseSet:
        """Add a past run's post to the set of that name, which is made if need be."""
        run = self._tables.generations.get(run_id)
        broken = sorted({violation.rule for first in run.violations[:1] for violation in first})
        if not (case := case_of(self._tables, run, ", ".join(broken))):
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
        kinds = {case.label: case for case in reversed(starter(profile_id))}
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
        return list(islice(filter(None, (case_of(self._tables, run) for run in newest)), limit))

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
