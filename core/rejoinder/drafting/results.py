"""What is stored about one run of the pipeline."""

from rejoinder.drafting.claims import Checker
from rejoinder.drafting.writer import Reply
from rejoinder.errors import ConstraintViolation
from rejoinder.models import Model
from rejoinder.models.recorder import Recorder
from rejoinder.records.drafts import Citation, Draft, DraftMetadata
from rejoinder.records.opportunities import ASKING, Opportunity
from rejoinder.records.traces import Generation, Trace


def metadata_of(
    reply: Reply,
    opportunity: Opportunity,
    model: Model,
    checker: Checker,
    *,
    notes_incomplete: bool,
    marker_in_post: bool,
) -> DraftMetadata:
    brief, recorder = reply.brief, checker.recorder
    cited = checker.cited(reply.text) if brief.coverage != "none" else []
    recorder.note_paths += [hit.source for hit in cited]
    return DraftMetadata(
        constraints=brief.constraints,
        violations=reply.violations,
        model=model.name,
        analysis_model=opportunity.analysis_model,
        prompt_version=recorder.prompt_version,
        analysis_keywords=brief.analysis.keywords,
        **brief.analysis.model_dump(exclude={"keywords"}, by_alias=False),
        needs_reply=brief.needs_reply,
        point=brief.point,
        care=brief.care,
        steer=brief.steer,
        coverage=brief.coverage,
        missing=brief.missing if brief.coverage == "partial" else "",
        citations=[Citation.model_validate(dict(hit)) for hit in cited],
        support=checker.support(reply.text) if cited or brief.point else [],
        checked_by_words_only=checker.by_words_only,
        pictures_unread=brief.context.pictures_unread,
        style_examples=len(brief.style),
        kb_chunks_used=len(cited),
        drawn_from_notes=bool(cited),
        notes_incomplete=notes_incomplete,
        boundary_marker_in_post=marker_in_post,
        used_principles=bool(brief.profile.principles.strip()),
        used_voice=bool(brief.profile.voice.strip()),
        reasks=len(recorder.violations[1:]),
        shortened=reply.shortened,
        analysis_time_ms=recorder.milliseconds["analysis"] + recorder.milliseconds["reading"],
        response_time_ms=recorder.milliseconds["writing"] + recorder.milliseconds["rewriting"],
        generation_time_ms=recorder.elapsed,
        tokens=recorder.tokens,
        cost=recorder.cost,
        trace_id=recorder.id,
    )


def generation_of(
    opportunity: Opportunity,
    model: Model,
    recorder: Recorder,
    draft: Draft | None,
    error: str | None,
) -> Generation:
    unfit = recorder.violations[-1] if error == ConstraintViolation.__name__ else None
    return Generation(
        id=recorder.id,
        profile_id=opportunity.profile_id,
        opportunity_id=opportunity.id,
        platform=opportunity.platform,
        example=opportunity.example,
        model=model.name,
        prompt_version=recorder.prompt_version,
        split=recorder.split,
        draft_id=draft.id if draft else None,
        remaining=draft.metadata.violations if draft else unfit,
        error=error,
        coverage=draft.metadata.coverage if draft and draft.metadata.intent in ASKING else None,
        violations=recorder.violations,
        stage_milliseconds=recorder.milliseconds,
        tokens=recorder.tokens,
        cost=recorder.cost,
    )


def trace_of(opportunity: Opportunity, recorder: Recorder) -> Trace:
    return Trace(
        id=recorder.id,
        profile_id=opportunity.profile_id,
        opportunity_id=opportunity.id,
        note_paths=list(dict.fromkeys(recorder.note_paths)),
        steps=recorder.steps,
    )
