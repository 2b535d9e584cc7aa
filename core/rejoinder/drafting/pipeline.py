"""One draft, from post to stored text: analyse, search, read, write, check, save."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

from rejoinder.drafting.analysis import analyse, label, queries, set_out
from rejoinder.drafting.claims import Checker
from rejoinder.drafting.drafts import with_link
from rejoinder.drafting.evidence import UNANALYSED, EvidenceGatherer
from rejoinder.drafting.reading import has_reader, reading_request
from rejoinder.drafting.writer import Reply, Writer
from rejoinder.errors import ConstraintViolation, InvalidInput, ModelError, RejoinderError
from rejoinder.llm.backend import OnText
from rejoinder.llm.encoders import CLAIMS, Embedder
from rejoinder.llm.models import Model, Models
from rejoinder.llm.prompt_versions import Prompts
from rejoinder.llm.prompts import Prompt, mentions_marker, prompt_for
from rejoinder.llm.spending import Recorder
from rejoinder.notes.library import Notes
from rejoinder.notes.records import Hit
from rejoinder.progress import Progress, prefixed, unreported
from rejoinder.rules.brief import Brief, Context
from rejoinder.rules.care import CareClassifier, only_sounds_like
from rejoinder.rules.platforms import DEFAULT_PLATFORM
from rejoinder.schema import new_id
from rejoinder.settings import Configuration
from rejoinder.store.drafts import (
    PLAIN_DRAFT,
    Angle,
    Citation,
    Draft,
    DraftMetadata,
    DraftOptions,
    Uncut,
)
from rejoinder.store.posts import ASKING, Argument, Opportunity
from rejoinder.store.profiles import Profile
from rejoinder.store.runs import CANCELLED, FAILURE, Generation, Step, Trace
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept
from rejoinder.text.spans import without_addresses
from rejoinder.text.words import ENGLISH, content_words, language_code, language_name

ANGLES: tuple[Angle, ...] = get_args(Angle)

logger = logging.getLogger(__name__)


class Drafting:
    """Writes drafts. `draft` is the whole way from a post to stored text."""

    def __init__(
        self,
        tables: Tables,
        configuration: Configuration,
        models: Models,
        notes: Notes,
        prompts: Prompts,
        pictures_of: Callable[[Opportunity], list[str]],
    ) -> None:
        self._tables, self._configuration = tables, configuration
        self._models, self._notes, self._pictures_of = models, notes, pictures_of
        self._prompts = prompts
        self.care = CareClassifier(Embedder(), configuration)

    def draft(
        self,
        opportunity_id: str,
        *,
        steer: DraftOptions = PLAIN_DRAFT,
        on_text: OnText = lambda so_far: None,
        progress: Progress = unreported,
    ) -> Draft:
        """Write and store the opportunity's next version, led by its point if it has one."""
        opportunity = self._tables.opportunities.get(opportunity_id)
        accept(steer.template, "template", may_be_empty=True)
        if steer.part and not getattr(self.argument(opportunity_id, progress), steer.part):
            raise InvalidInput(f"The post's argument has no {steer.part}.", "Pick another part.")
        model = self._models.drafting().cleared_for(opportunity)
        model.download(progress)
        analyst = self._models.analysis()
        if opportunity.analysis_prompt != self._analysis_prompt(analyst)[1]:
            opportunity = opportunity.model_copy(update={"analysis": None})
        if not opportunity.analysis:
            analyst.cleared_for(opportunity).download(progress)
        recorder, profile = Recorder(), self._tables.profiles.get(opportunity.profile_id)
        try:
            draft = self._compose(opportunity, profile, steer, model, recorder, on_text, progress)
            progress("Saving")  # the last moment to cancel
        except BaseException as error:
            name = type(error).__name__ if isinstance(error, Exception) else CANCELLED
            if isinstance(error, RejoinderError):
                recorder.steps.append(
                    Step(stage=FAILURE, milliseconds=0, details={"cause": error.cause})
                )
            self._record(opportunity, model, recorder, error=name)
            raise
        with self._tables.transaction():
            draft = self._tables.add_version(draft)
            self._record(opportunity, model, recorder, draft=draft)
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
            steer = DraftOptions(angle=angle, variant_set=variant_set)
            try:
                draft = self.draft(opportunity_id, steer=steer, on_text=on_text, progress=numbered)
                written.append(draft)
            except ConstraintViolation as error:
                failures.append(error)
        if not written:
            raise failures[0]
        return written

    def preview(
        self, opportunity: Opportunity, profiles: Sequence[Profile], progress: Progress = unreported
    ) -> list[Draft]:
        """What each form of a profile would write. Only the cost and the trace are stored."""
        self._models.download(progress)
        model, written = self._models.drafting(), []
        trial = opportunity.model_copy(update={"id": new_id(), "example": True})
        for number, profile in enumerate(profiles, 1):
            recorder, numbered = Recorder(), prefixed(progress, f"{number} of {len(profiles)}: ")
            try:
                trial = self._analysed(trial, recorder, numbered)
                written.append(
                    self._compose(trial, profile, PLAIN_DRAFT, model, recorder, _unshown, numbered)
                )
            finally:
                self._record(trial, model, recorder)
        return written

    def download_checker(self, progress: Progress = unreported) -> None:
        """Ahead of the first draft from notes, which would otherwise do it."""
        self._notes.reranked([], [""], progress)
        small = self._models.drafting().profile.reads_first
        if small and self._configuration.load().min_entailment:
            CLAIMS.load(progress)

    def warm_up(self) -> None:
        """Load what the first draft would wait for, but download nothing. The embedded model
        and its checker wait until they are wanted, as they take gigabytes."""
        self.care.scores("Ready?")
        language_code("Is everything ready for the first reply?", "")
        if self._notes.count() and self._notes.embedder.downloaded:
            self._notes.embedder.embed([])
        if (model := self._models.drafting()).paid:
            model.load()

    def read_prompts(self, profile_id: str, progress: Progress) -> None:
        """The embedded model takes a minute over its prompts' examples, and then keeps them."""
        model, profile = self._models.drafting(), self._tables.profiles.get(profile_id)
        if not model.embedded or model.missing():
            return
        mine = {"profile_id": profile_id}
        latest = self._tables.opportunities.latest(**mine) or self._tables.accounts.latest(**mine)
        platform = latest.platform if latest else DEFAULT_PLATFORM
        post = Opportunity(profile_id=profile_id, platform=platform, text="Why?")
        note = Hit(source="", chunk_id="", heading="", text="Because.", score=0)
        gatherer = EvidenceGatherer(post, UNANALYSED, None, self._notes, self._configuration.load())
        brief = gatherer.brief(profile, [note], self._tables, model.profile)
        prompt = self._prompts.active("drafting", model.profile)
        requests = {r.system: r for r in (brief.request(prompt), reading_request(brief))}
        for done, request in enumerate(requests.values()):
            progress("Warming the model up", done / len(requests))
            with suppress(ModelError):  # one token is no answer
                model.write(request.model_copy(update={"max_tokens": 1}), progress=progress)
        if CLAIMS.downloaded and self._configuration.load().min_entailment:
            CLAIMS.load(progress)

    def argument(self, opportunity_id: str, progress: Progress = unreported) -> Argument:
        """The post's claim, grounds, warrant, backing and rebuttal, worked out once."""
        opportunity = self._tables.opportunities.get(opportunity_id)
        if opportunity.argument:
            return opportunity.argument
        model = self._models.drafting().cleared_for(opportunity)
        model.download(progress)
        progress("Setting out the argument")
        argument = set_out(opportunity.text, model, progress)
        self._tables.opportunities.change(opportunity_id, argument=argument)
        return argument

    def _compose(
        self,
        opportunity: Opportunity,
        profile: Profile,
        steer: DraftOptions,
        model: Model,
        recorder: Recorder,
        on_text: OnText,
        progress: Progress,
    ) -> Draft:
        prompt, split = self._prompts.for_post(opportunity.id, model.profile)
        recorder.prompt_version = prompt.version
        if split and not self._tables.generations.count(opportunity_id=opportunity.id):
            recorder.split = split  # a post counts once, however often it is drafted
        context = Context.of(opportunity)
        if marked := mentions_marker("\n".join((opportunity.text, *context.texts))):
            logger.warning("The post %s contains the prompt's boundary marker.", opportunity.id)
        opportunity, brief = self._briefed(opportunity, profile, steer, model, recorder, progress)
        if (
            steer.template
            and not model.profile.discerning
            and brief.approach in ("ask", "acknowledge")
        ):
            raise InvalidInput(
                "No note can fill the template in, and this model would make something up.",
                "Give your point and draft again, or fill it in yourself.",
            )
        incomplete, settings = self._notes.incomplete(profile.id), self._configuration.load()
        brief = self._beside_earlier(brief, opportunity, model)
        judge = self._models.judge_of(model)
        checker = Checker(brief, judge, settings.min_entailment, recorder, progress)
        writer = Writer(brief, model, prompt, checker, on_text, progress)
        reply = writer.write(settings.max_reasks)
        if not (brief.care or brief.disputed or brief.point):
            self._note_gap(opportunity, reply.brief)
        metadata = metadata_of(reply, writer.uncut, opportunity, model, checker).model_copy(
            update={"notes_incomplete": incomplete, "boundary_marker_in_post": marked}
        )
        text = with_link(reply.text, metadata, brief.platform, profile.rules)
        return Draft(
            opportunity_id=opportunity.id,
            profile_id=opportunity.profile_id,
            text=text,
            first_output=writer.first_output,
            offered=text,
            metadata=metadata,
        )

    def _briefed(
        self,
        post: Opportunity,
        profile: Profile,
        steer: DraftOptions,
        model: Model,
        recorder: Recorder,
        progress: Progress,
    ) -> tuple[Opportunity, Brief]:
        """Search finds the evidence. A small model reads it now, and a large one as it writes."""
        care = self.care.for_post(post, progress)
        pictures = self._pictures(post, model)
        quickly = model.profile.reads_first and language_name(post.text) == ENGLISH
        post = self._analysed(post, recorder, progress, pictures, quickly)
        assert post.analysis
        settings = self._configuration.load()
        # A question gets an answer or nothing, so a wrong guess here writes nothing cheerful.
        if care and quickly and settings.min_entailment and post.analysis.intent in ASKING:
            care = None if only_sounds_like(care, post.whole_text, progress) else care
        labelled_it = (
            post.analysis_model in (model.name, CLAIMS.repository) and not post.analysis_prompt
        )
        gatherer = EvidenceGatherer(
            post,
            post.analysis,
            care,
            self._notes,
            settings,
            steer,
            getattr(self.argument(post.id), steer.part) if steer.part else "",
            pictures,
            roughly_labelled=quickly and labelled_it,
        )
        brief = gatherer.brief(profile, [], self._tables, model.profile)
        if not gatherer.queries:
            return post, brief
        with recorder.step("search", queries=gatherer.queries) as details:
            found = gatherer.search(progress)
            brief = gatherer.supplied(brief, found, model, progress)
            whole = gatherer.whole_notes(model)
            details |= {"hits": [hit.to_json() for hit in brief.passages], "whole": len(whole)}
            recorder.note_paths += [hit.source for hit in (*brief.passages, *whole)]
        if model.profile.reads_first and found:
            brief = gatherer.read_by(model, brief, recorder, progress)
        return post, replace(brief, notes=whole)

    def _pictures(self, post: Opportunity, model: Model) -> tuple[str, ...]:
        """The caller has cleared the model for the post, which covers its pictures too."""
        seen = post.post and post.post.pictures and model.capacity().pictures
        return tuple(self._pictures_of(post)) if seen else ()

    def _beside_earlier(self, brief: Brief, post: Opportunity, model: Model) -> Brief:
        earlier, steer = self._tables.drafts.find(opportunity_id=post.id), brief.steer
        return replace(
            brief,
            again=any(
                _request_of(draft.metadata.model, draft.metadata.point, draft.metadata.steer)
                == _request_of(model.name, post.point, steer)
                for draft in earlier
            ),
            variants=tuple(
                draft.text
                for draft in earlier
                if steer.variant_set and draft.metadata.steer.variant_set == steer.variant_set
            ),
        )

    def _note_gap(self, post: Opportunity, brief: Brief) -> None:
        """For "Worth writing", which lists it until another passage than these seems to answer."""
        unanswered = brief.intent in ASKING and brief.coverage == "none"
        wanted = queries(post, brief.analysis)
        hits = self._notes.evidence(post.profile_id, wanted, condensed=False) if unanswered else []
        ruled_out = [hit.chunk_id for hit in hits]
        self._remember(post, unanswered=unanswered, searched_in="", ruled_out=ruled_out)

    def _analysed(
        self,
        opportunity: Opportunity,
        recorder: Recorder,
        progress: Progress,
        pictures: tuple[str, ...] = (),
        quickly: bool = False,
    ) -> Opportunity:
        if opportunity.analysis:
            return opportunity
        progress("Reading the post")
        model = self._models.analysis()
        prompt, own = self._analysis_prompt(model)
        settings, profile_id = self._configuration.load(), opportunity.profile_id
        # A small model's time goes on the notes. A bare link or picture takes a model to read.
        worded = content_words(without_addresses(opportunity.text))
        quickly &= (
            bool(worded) and model.profile.reads_first and not (own or settings.analysis_model)
        )
        if quickly and self._notes.any_for(profile_id) and has_reader(settings, progress):
            with recorder.step("analysis", model=(name := CLAIMS.repository)):
                analysis = label(opportunity.text, self._notes.sample(profile_id))
        else:
            seen = pictures if pictures and model.capacity().pictures else ()
            context, name = Context.of(opportunity, seen), model.name
            try:
                analysis = analyse(opportunity.text, model, recorder, progress, context, prompt)
            except ModelError as error:
                error.in_analysis = True
                raise
        return self._remember(
            opportunity, analysis=analysis, analysis_model=name, analysis_prompt=own
        )

    def _analysis_prompt(self, model: Model) -> tuple[Prompt, str]:
        """With its version if it is the user's: an upgrade is no reason to analyse again."""
        prompt = self._prompts.active("analysis", model.profile)
        built_in = prompt_for("analysis", model.profile)
        return prompt, "" if prompt == built_in else prompt.version

    def _remember(self, opportunity: Opportunity, **fields: object) -> Opportunity:
        with self._tables.transaction():
            if self._tables.opportunities.count(id=opportunity.id):  # a preview's is not stored
                return self._tables.opportunities.change(opportunity.id, **fields)
        return opportunity.model_copy(update=fields)

    def _record(
        self,
        opportunity: Opportunity,
        model: Model,
        recorder: Recorder,
        *,
        draft: Draft | None = None,
        error: str | None = None,
    ) -> None:
        with self._tables.transaction():
            self._tables.generations.add(generation_of(opportunity, model, recorder, draft, error))
            self._tables.traces.add(trace_of(opportunity, recorder))
            self._notes.purge_excluded(opportunity.profile_id, opportunity.id)


def _unshown(so_far: str) -> None:
    pass


def _request_of(model: str | None, point: str, steer: DraftOptions) -> tuple[str | None, ...]:
    return model, point, steer.angle, steer.template, steer.part


def metadata_of(
    reply: Reply, uncut: Reply | None, opportunity: Opportunity, model: Model, checker: Checker
) -> DraftMetadata:
    brief, recorder = reply.brief, checker.recorder
    said = f"{reply.text}\n{uncut.text}" if uncut else reply.text
    cited = checker.cited(said) if brief.coverage != "none" else []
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
        used_principles=bool(brief.profile.principles.strip()),
        used_voice=bool(brief.profile.voice.strip()),
        reasks=len(recorder.violations[1:]),
        shortened=reply.shortened,
        uncut=uncut
        and Uncut(
            text=uncut.text, violations=uncut.violations, support=checker.support(uncut.text)
        ),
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
