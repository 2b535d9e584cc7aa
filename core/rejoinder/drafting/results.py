"""What is stored about one run of the pipeline."""

from rejoinder.drafting.brief import Brief
from rejoinder.drafting.evidence import Evidence
from rejoinder.drafting.grounding import support_for
from rejoinder.drafting.writer import Reply
from rejoinder.errors import ConstraintViolation
from rejoinder.models import Model
from rejoinder.models.recorder import Recorder
from rejoinder.records.drafts import Citation, Draft, DraftMetadata
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.traces import Generation, Trace


def metadata_of(
    reply: Reply,
    brief: Brief,
    opportunity: Opportunity,
    model: Model,
    evidence: Evidence,
    recorder: Recorder,
    marker_in_post: bool,
) -> DraftMetadata:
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
        citations=[Citation.model_validate(dict(hit)) for hit in brief.passages],
        support=support_for(reply.text, brief),
        excerpt=reply.excerpt,
        checked_by_words_only=evidence.checker_missing,
        style_examples=len(brief.style),
        kb_chunks_used=len(brief.passages),
        drawn_from_notes=bool(brief.passages),
        notes_error=evidence.error,
        notes_incomplete=evidence.incomplete,
        boundary_marker_in_post=marker_in_post,
        used_principles=bool(brief.profile.principles.strip()),
        used_voice=bool(brief.profile.voice.strip()),
        reasks=len(recorder.violations) - 1,
        shortened=reply.shortened,
        analysis_time_ms=recorder.milliseconds["analysis"],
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
        note_paths=recorder.note_paths,
        steps=recorder.steps,
    )
