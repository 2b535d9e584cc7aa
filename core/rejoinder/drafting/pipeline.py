import logging
from typing import NamedTuple, get_args

from rejoinder.discipline import CareClassifier
from rejoinder.drafting.analysis import analyse, queries
from rejoinder.drafting.argument import set_out
from rejoinder.drafting.brief import Brief, intent_to_meet
from rejoinder.drafting.recorder import Recorder
from rejoinder.drafting.writer import Writer
from rejoinder.errors import ConstraintViolation, DownloadFailed, IndexUnavailable, InvalidInput
from rejoinder.models import Model, Models
from rejoinder.models.interface import OnText
from rejoinder.notes import Hit, Notes
from rejoinder.platforms import platform_named
from rejoinder.progress import Progress, prefixed, unreported
from rejoinder.prompts import mentions_marker, prompt_for
from rejoinder.records import Tables
from rejoinder.records.drafts import UNSTEERED, Angle, Citation, Draft, DraftMetadata, Steer
from rejoinder.records.opportunities import SMALL_TALK, Analysis, Argument, Opportunity
from rejoinder.records.traces import CANCELLED, Generation, Trace
from rejoinder.settings import Configuration
from rejoinder.shapes import new_id
from rejoinder.text.limits import accept

ANGLES: tuple[Angle, ...] = get_args(Angle)

logger = logging.getLogger(__name__)


class _Evidence(NamedTuple):
    passages: list[Hit]
    error: str | None = None  # why the notes couldn't be searched
    incomplete: bool = False  # some weren't indexed yet


class Drafting:
    def __init__(
        self, tables: Tables, configuration: Configuration, models: Models, notes: Notes
    ) -> None:
        self._tables, self._configuration = tables, configuration
        self._models, self._notes = models, notes
        self.care = CareClassifier(notes.embedder, configuration)

    def draft(
        self,
        opportunity_id: str,
        *,
        steer: Steer = UNSTEERED,
        on_text: OnText = lambda so_far: None,
        progress: Progress = unreported,
    ) -> Draft:
        """Write and store the opportunity's next version, led by its point if it has one."""
        opportunity = self._tables.opportunities.get(opportunity_id)
        accept(steer.template, "template", may_be_empty=True)
        if steer.part and not getattr(self.argument(opportunity_id, progress), steer.part):
            raise InvalidInput(f"The post's argument has no {steer.part}.", "Pick another part.")
        model = self._models.drafting()
        model.download(progress)
        if not opportunity.analysis:
            self._models.analysis().download(progress)
        recorder = Recorder()
        try:
            draft = self._compose(opportunity, steer, model, recorder, on_text, progress)
            progress("Saving")  # the last moment to cancel
        except BaseException as error:
            name = type(error).__name__ if isinstance(error, Exception) else CANCELLED
            self._record(opportunity, model, recorder, error=name)
            raise
        with self._tables.transaction():
            draft = self._tables.add_version(draft)
            self._record(opportunity, model, recorder, draft_id=draft.id)
            return self._tables.drafts.get(draft.id)

    def variants(
        self,
        opportunity_id: str,
        *,
        on_text: OnText = lambda so_far: None,
        progress: Progress = unreported,
    ) -> list[Draft]:
        """A version from each angle. One that won't differ from the others is left out."""
        variant_set, written, failures = new_id(), [], []
        for number, angle in enumerate(ANGLES, 1):
            numbered = prefixed(progress, f"Variant {number} of {len(ANGLES)}: ")
            steer = Steer(angle=angle, variant_set=variant_set)
            try:
                draft = self.draft(opportunity_id, steer=steer, on_text=on_text, progress=numbered)
                written.append(draft)
            except ConstraintViolation as error:
                failures.append(error)
        if not written:
            raise failures[0]
        return written

    def argument(self, opportunity_id: str, progress: Progress = unreported) -> Argument:
        """The post's claim, grounds, warrant, backing and rebuttal, worked out once."""
        opportunity = self._tables.opportunities.get(opportunity_id)
        if opportunity.argument:
            return opportunity.argument
        model = self._models.drafting()
        model.download(progress)
        progress("Setting out the argument")
        argument = set_out(opportunity.text, model, progress)
        self._tables.opportunities.change(opportunity_id, argument=argument)
        return argument

    def _compose(
        self,
        opportunity: Opportunity,
        steer: Steer,
        model: Model,
        recorder: Recorder,
        on_text: OnText,
        progress: Progress,
    ) -> Draft:
        if marked := mentions_marker(opportunity.text):
            logger.warning("The post %s contains the prompt's boundary marker.", opportunity.id)
        opportunity, analysis = self._analysed(opportunity, recorder, progress)
        care = self.care.for_post(opportunity, progress)
        disputed = getattr(self.argument(opportunity.id), steer.part) if steer.part else ""
        progress("Searching your notes")
        evidence = _Evidence([])
        if care != "emergency" and intent_to_meet(analysis, care, steer) not in SMALL_TALK:
            wanted = queries(disputed or opportunity.text, analysis, opportunity.point)
            evidence = self._evidence(opportunity, wanted, model, recorder)
        profile = self._tables.profiles.get(opportunity.profile_id)
        settings = self._configuration.load()
        earlier = self._tables.drafts.find(opportunity_id=opportunity.id)
        brief = Brief(
            post=opportunity.text,
            point=opportunity.point,
            analysis=analysis,
            passages=evidence.passages,
            profile=profile,
            platform=platform_named(opportunity.platform, profile.rules),
            small_model=model.small,
            again=any(
                _request_of(draft.metadata.model, draft.metadata.point, draft.metadata.steer)
                == _request_of(model.name, opportunity.point, steer)
                for draft in earlier
            ),
            care=care,
            steer=steer,
            disputed=disputed,
            variants=tuple(
                draft.text
                for draft in earlier
                if steer.variant_set and draft.metadata.steer.variant_set == steer.variant_set
            ),
            most_alike=settings.variant_similarity,
        )
        if steer.template and model.small and brief.approach in ("ask", "acknowledge"):
            raise InvalidInput(
                "No note can fill the template in, and this model would make something up.",
                "Give your point and draft again, or fill it in yourself.",
            )
        prompt = prompt_for("drafting", small_model=model.small)
        writer = Writer(brief, model, prompt, recorder, on_text, progress)
        reply = writer.write(settings.max_reasks)
        passages = writer.brief.passages
        metadata = DraftMetadata(
            constraints=brief.constraints,
            violations=reply.violations,
            model=model.name,
            analysis_model=opportunity.analysis_model,
            prompt_version=prompt.version,
            analysis_keywords=analysis.keywords,
            **analysis.model_dump(exclude={"keywords"}, by_alias=False),
            needs_reply=writer.brief.needs_reply,
            point=brief.point,
            care=care,
            steer=steer,
            citations=[Citation.model_validate(dict(hit)) for hit in passages],
            kb_chunks_used=len(passages),
            drawn_from_notes=bool(passages),
            notes_error=evidence.error,
            notes_incomplete=evidence.incomplete,
            boundary_marker_in_post=marked,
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
        return Draft(
            opportunity_id=opportunity.id,
            profile_id=opportunity.profile_id,
            text=reply.text,
            first_output=writer.first_output,
            metadata=metadata,
        )

    def _analysed(
        self, opportunity: Opportunity, recorder: Recorder, progress: Progress
    ) -> tuple[Opportunity, Analysis]:
        if opportunity.analysis:
            return opportunity, opportunity.analysis
        progress("Reading the post")
        model = self._models.analysis()
        analysis = analyse(opportunity.text, model, recorder, progress)
        stored = self._tables.opportunities.change(
            opportunity.id, analysis=analysis, analysis_model=model.name
        )
        return stored, analysis

    def _evidence(
        self, opportunity: Opportunity, wanted: list[str], model: Model, recorder: Recorder
    ) -> _Evidence:
        with recorder.step("search", queries=wanted) as details:
            try:
                incomplete = self._notes.still_indexing(opportunity.profile_id)
                hits = self._notes.evidence(opportunity.profile_id, wanted, condensed=model.small)
            except (IndexUnavailable, DownloadFailed) as error:
                logger.warning("Drafting without notes. %s", error)
                details["error"] = str(error)
                return _Evidence([], error=str(error))
            details["hits"] = [hit.to_json() for hit in hits]
        recorder.note_paths = [hit.source for hit in hits]
        return _Evidence(hits, incomplete=incomplete)

    def _record(
        self,
        opportunity: Opportunity,
        model: Model,
        recorder: Recorder,
        *,
        draft_id: str | None = None,
        error: str | None = None,
    ) -> None:
        generation = Generation(
            id=recorder.id,
            profile_id=opportunity.profile_id,
            opportunity_id=opportunity.id,
            platform=opportunity.platform,
            example=opportunity.example,
            model=model.name,
            prompt_version=prompt_for("drafting", small_model=model.small).version,
            draft_id=draft_id,
            error=error,
            violations=recorder.violations,
            stage_milliseconds=recorder.milliseconds,
            tokens=recorder.tokens,
            cost=recorder.cost,
        )
        trace = Trace(
            id=recorder.id,
            profile_id=opportunity.profile_id,
            opportunity_id=opportunity.id,
            note_paths=recorder.note_paths,
            steps=recorder.steps,
        )
        with self._tables.transaction():
            self._tables.generations.add(generation)
            self._tables.traces.add(trace)
            self._notes.purge_excluded(opportunity.profile_id, opportunity.id)


def _request_of(model: str | None, point: str, steer: Steer) -> tuple[str | None, ...]:
    return model, point, steer.angle, steer.template, steer.part
