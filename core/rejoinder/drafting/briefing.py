"""From an analysed post to the brief for its reply. A draft and a lab run go the same way."""

from dataclasses import dataclass

from rejoinder.drafting.analysis import queries
from rejoinder.drafting.brief import Brief, intent_to_meet
from rejoinder.drafting.context import Context
from rejoinder.drafting.evidence import Evidence
from rejoinder.drafting.style import examples_for
from rejoinder.models.recorder import Recorder
from rejoinder.platforms import platform_for
from rejoinder.progress import Progress
from rejoinder.records import Tables
from rejoinder.records.drafts import UNSTEERED, Steer
from rejoinder.records.opportunities import NO_QUESTION, SMALL_TALK, Analysis, Opportunity
from rejoinder.records.profiles import Profile
from rejoinder.records.rules import Care
from rejoinder.settings import Settings

UNANALYSED = Analysis(
    intent="question", main_topic="", keywords=[], domain="", question=NO_QUESTION
)


@dataclass(frozen=True)
class Briefing:
    post: Opportunity
    analysis: Analysis
    care: Care | None
    small_model: bool
    steer: Steer = UNSTEERED
    disputed: str = ""

    @property
    def queries(self) -> list[str]:
        """None for an emergency or small talk, where the notes have no part."""
        intent = intent_to_meet(self.analysis, self.care, self.steer)
        if self.care == "emergency" or intent in SMALL_TALK:
            return []
        return queries(self.disputed or self.post.searchable, self.analysis, self.post.point)

    def search(self, evidence: Evidence, recorder: Recorder) -> None:
        if wanted := self.queries:
            evidence.search(
                self.post.profile_id,
                wanted,
                recorder,
                condensed=self.small_model,
                context=Context.of(self.post),
            )

    def brief(
        self,
        profile: Profile,
        evidence: Evidence,
        tables: Tables,
        settings: Settings,
        progress: Progress,
    ) -> Brief:
        if evidence.passages and settings.min_entailment:
            evidence.load_checker(progress)
        examples = 0 if self.care else settings.style_examples  # a jaunty one would not suit
        return Brief(
            post=self.post.text,
            point=self.post.point,
            analysis=self.analysis,
            passages=evidence.passages,
            profile=profile,
            platform=platform_for(self.post, profile),
            context=Context.of(self.post),
            small_model=self.small_model,
            again=False,
            care=self.care,
            steer=self.steer,
            disputed=self.disputed,
            most_alike=settings.variant_similarity,
            least_entailment=0 if evidence.checker_missing else settings.min_entailment,
            style=examples_for(
                self.post.text, tables, profile.id, examples, small_model=self.small_model
            ),
        )
