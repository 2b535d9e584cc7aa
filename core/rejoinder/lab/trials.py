"""Runs one case under one prompt as a real draft would go, but outside the history."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace

from rejoinder.drafting.analysis import analyse, request_for
from rejoinder.drafting.claims import Checker
from rejoinder.drafting.evidence import UNANALYSED, EvidenceGatherer
from rejoinder.drafting.rewriting import Rewriter
from rejoinder.drafting.writer import Writer
from rejoinder.errors import ConstraintViolation, IndexUnavailable, ModelError
from rejoinder.lab.records import Arm, Experiment
from rejoinder.lab.results import manner_of
from rejoinder.llm.models import Model, Models
from rejoinder.llm.prompt_versions import Prompts
from rejoinder.llm.prompts import Prompt
from rejoinder.llm.spending import Recorder
from rejoinder.notes.library import Notes
from rejoinder.notes.records import Hit
from rejoinder.progress import Progress, unreported
from rejoinder.rules import engine
from rejoinder.rules.brief import Brief, Context
from rejoinder.rules.care import CareClassifier
from rejoinder.rules.platforms import platform_for
from rejoinder.rules.relevance import violations_in
from rejoinder.rules.support import FAMILY
from rejoinder.settings import Configuration
from rejoinder.store.drafts import RewriteOptions, Violation
from rejoinder.store.posts import SMALL_TALK, Analysis
from rejoinder.store.profiles import Profile
from rejoinder.store.runs import Case, Cell, FrozenEvidence, FrozenPassage, Request
from rejoinder.store.tables import Tables
from rejoinder.text.words import ENGLISH, language_name

KIND_WORDS = ("courtesy", "comfort")


@dataclass(frozen=True)
class Trials:
    """Runs one case under one prompt as a draft would go, but outside the inbox and Telemetry."""

    tables: Tables
    configuration: Configuration
    models: Models
    notes: Notes
    care: CareClassifier
    prompts: Prompts

    def frozen(self, case: Case, progress: Progress) -> Case:
        """Analysed and searched for, once."""
        if case.grounds:
            return case
        if not (analysis := case.post.analysis):
            model = self.models.analysis().cleared_for(case.post)
            prompt = self.prompts.active("analysis", model.profile)
            analysis = self._analysis(case, model, prompt, Recorder(), progress)
        return self.tables.cases.change(case.id, grounds=self._grounds(case, analysis, progress))

    def request(self, case: Case, prompt: Prompt, profile: Profile, model: Model) -> Request:
        """The first that would be sent. A case that isn't frozen is taken for a question, and a
        small model's excerpts for an answer."""
        post = case.post
        if prompt.purpose == "analysis":
            return request_for(post.text, Context.of(post), prompt, model.profile)
        if prompt.purpose == "suggestions":
            return _rewriter(model, prompt, unreported).request(to_rewrite(case))
        grounds = case.grounds or self._grounds(case, post.analysis or UNANALYSED, None)
        gatherer = self._briefing_for(model, case, grounds, by_labels=False)
        # The reader would take a second for each case, before the user has agreed to the run.
        unread = gatherer.settings.model_copy(update={"min_entailment": 0})
        gatherer = replace(gatherer, settings=unread)
        return self._brief(gatherer, grounds, profile, model, unreported).request(prompt)

    def key(self, experiment: Experiment, case: Case, arm: Arm, repeat: int) -> str:
        """By the request, not the version: an edit that a case never meets needs no new call."""
        settings, model = self.configuration.load(), self.models.named(arm.model)
        shaping: list[object] = [
            *(model.name, repeat, settings.effort, settings.max_reasks, settings.min_entailment),
            *(settings.server_url, arm.prompt.correction, experiment.profile.rules),
            *(case.post.whole_text, case.post.platform, case.grounds),
            self.request(case, arm.prompt, experiment.profile, model),
        ]
        if experiment.writer:
            state = self.notes.state(case.profile_id)
            shaping += [experiment.writer, experiment.profile, case.post.point, state]
        return hashlib.sha256(ascii(shaping).encode()).hexdigest()[:32]

    def run(self, experiment: Experiment, case: Case, cell: Cell, progress: Progress) -> Cell:
        arm, recorder = experiment.arms[cell.arm], Recorder()
        model = self.models.named(arm.model).cleared_for(case.post)
        model.load(progress)  # not part of the time
        fields: dict[str, object] = {}
        try:
            if arm.prompt.purpose == "suggestions":
                rewriter = replace(_rewriter(model, arm.prompt, progress), recorder=recorder)
                fields["first_output"] = fields["text"] = rewriter.rewrite(to_rewrite(case))
            else:
                grounds = case.grounds
                if writer := experiment.writer:
                    analysis = self._analysis(case, model, arm.prompt, recorder, progress)
                    grounds = self._grounds(case, analysis, progress, afresh=True)
                    arm, model = writer, self.models.named(writer.model).cleared_for(case.post)
                assert grounds
                gatherer = self._briefing_for(model, case, grounds, by_labels=bool(writer))
                brief = self._brief(gatherer, grounds, experiment.profile, model, progress)
                if model.profile.reads_first and grounds.whole and gatherer.queries:
                    brief = gatherer.read_by(model, brief, recorder, progress)
                given = [FrozenPassage.model_validate(dict(hit)) for hit in brief.passages]
                fields["grounds"] = FrozenEvidence(
                    analysis=brief.analysis, care=grounds.care, whole=given
                )
                brief, judge = replace(brief, again=cell.repeat > 0), self.models.judge_of(model)
                checker = Checker(
                    brief, judge, gatherer.settings.min_entailment, recorder, progress
                )
                self._write(Writer(brief, model, arm.prompt, checker, _unshown, progress), fields)
        except ModelError as error:
            fields["error"] = str(error)
        spent = {"tokens": recorder.tokens, "cost": recorder.cost}
        return cell.model_copy(
            update=fields | spent | {"milliseconds": recorder.milliseconds.total()}
        )

    def scored(self, cell: Cell, case: Case, profile: Profile, progress: Progress) -> Cell:
        """Under this profile's rules. No model that writes is called."""
        if cell.first_output is None:
            return cell
        first, text = cell.first_output, cell.text
        if not cell.grounds:  # a rewrite
            found = engine.violations(first, platform_for(case.post, profile), profile.rules)
            scores = {"violations": found, "remaining": found, "manner": manner_of(text, [])}
            return cell.model_copy(update=scores)
        model = self.models.named(cell.writer)
        gatherer = self._briefing(case, cell.grounds)
        brief = gatherer.brief(profile, _hits(cell.grounds), self.tables, model.profile)
        brief = replace(brief, coverage=cell.coverage)

        def found_in(text: str, earlier: list[Violation], cut_off: bool) -> list[Violation]:
            """What the check against the evidence found stands as it was found."""
            actions = profile.rules.actions
            kept = [
                v for v in earlier if v.rule.startswith(FAMILY) and actions.get(v.rule) != "off"
            ]
            found = violations_in(text, brief, {}, cut_off=cut_off)
            return [*(v for v in found if not v.rule.startswith(FAMILY)), *kept]

        passages = [passage.text for passage in brief.passages]
        return cell.model_copy(
            update={
                "violations": found_in(first, cell.violations, cell.cut_off),
                "remaining": found_in(text, cell.remaining, False) if text else [],
                "manner": manner_of(text, passages, small_talk=brief.approach in KIND_WORDS),
            }
        )

    def _analysis(
        self, case: Case, model: Model, prompt: Prompt, recorder: Recorder, progress: Progress
    ) -> Analysis:
        return analyse(case.post.text, model, recorder, progress, Context.of(case.post), prompt)

    def _grounds(
        self, case: Case, analysis: Analysis, progress: Progress | None, *, afresh: bool = False
    ) -> FrozenEvidence:
        grounds = FrozenEvidence(
            analysis=analysis, care=self.care.for_post(case.post, progress), whole=[]
        )
        chat = analysis.intent in SMALL_TALK  # a small model will want to read for it too
        gatherer = replace(self._briefing(case, grounds), roughly_labelled=chat)
        if case.given is not None and not afresh:
            return grounds.model_copy(update={"whole": case.given if gatherer.queries else []})
        if self.notes.still_indexing(case.profile_id):  # or it would be frozen without its notes
            raise IndexUnavailable("Some notes aren't indexed yet.", "Sync them, then resume.")
        found = gatherer.search(progress or unreported)
        whole = [FrozenPassage.model_validate(dict(hit)) for hit in found]
        return grounds.model_copy(update={"whole": whole})

    def _briefing(self, case: Case, grounds: FrozenEvidence) -> EvidenceGatherer:
        settings = self.configuration.load()
        return EvidenceGatherer(case.post, grounds.analysis, grounds.care, self.notes, settings)

    def _briefing_for(
        self, model: Model, case: Case, grounds: FrozenEvidence, *, by_labels: bool
    ) -> EvidenceGatherer:
        """A small model's draft goes by the post alone, unless the analysis is what is tried."""
        english = language_name(case.post.text) == ENGLISH
        rough = model.profile.reads_first and english and not by_labels
        return replace(self._briefing(case, grounds), roughly_labelled=rough, frozen=True)

    def _brief(
        self,
        gatherer: EvidenceGatherer,
        grounds: FrozenEvidence,
        profile: Profile,
        model: Model,
        progress: Progress,
    ) -> Brief:
        brief = gatherer.brief(profile, [], self.tables, model.profile)
        return gatherer.supplied(brief, _hits(grounds), model, progress)

    def _write(self, writer: Writer, fields: dict[str, object]) -> None:
        checker = writer.checker
        try:
            with suppress(ConstraintViolation):  # it wrote, but nothing that could be offered
                reply = writer.write(self.configuration.load().max_reasks)
                claims = [each for each in checker.outcomes(reply.text) if each != "no claim"]
                fields |= {
                    "text": reply.text,
                    "remaining": reply.violations,
                    "coverage": reply.brief.coverage,
                    "backed": claims.count("supported") / len(claims) if claims else None,
                }
        finally:
            steps = {step.stage: step.details for step in reversed(checker.recorder.steps)}
            if "checking" in steps:
                fields["first_output"] = steps["checking"]["output"]
                fields["violations"] = checker.recorder.violations[0]
                fields["cut_off"] = steps["writing"]["completion"]["cutOff"]


def _hits(grounds: FrozenEvidence) -> list[Hit]:
    return [Hit(**dict(each)) for each in grounds.whole]


def to_rewrite(case: Case) -> str:
    """What the suggestions prompt is tried on."""
    return case.sent or case.post.text


def _rewriter(model: Model, prompt: Prompt, progress: Progress) -> Rewriter:
    return Rewriter(model, prompt, RewriteOptions(), [], None, progress)


def _unshown(so_far: str) -> None:
    pass
