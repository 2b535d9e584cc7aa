"""Where cases come from: the user's history, a file, and the starter set."""

from collections.abc import Collection, Iterator
from importlib.resources import files
from typing import Any, Literal

from rejoinder.errors import InvalidInput
from rejoinder.inbox.files import TEXT, first_of, rows_in
from rejoinder.inbox.opportunities import as_point
from rejoinder.platforms import DEFAULT_PLATFORM, platform_named
from rejoinder.records import Tables
from rejoinder.records.cases import Case, FrozenPassage, Grounds
from rejoinder.records.opportunities import Analysis, Opportunity
from rejoinder.records.traces import Generation
from rejoinder.text.limits import accept
from rejoinder.text.overlap import words_changed
from rejoinder.text.rows import Row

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
        grounds = Grounds(analysis=analysis, care=read.care, whole=hits)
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
