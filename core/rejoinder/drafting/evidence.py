"""Finds a post's evidence and cuts it to fit the model. A draft and a lab run go the same way."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rejoinder.drafting.analysis import queries
from rejoinder.drafting.reading import as_asked, has_reader, read, two_questions
from rejoinder.llm.backend import ModelProfile
from rejoinder.llm.encoders import Embedder
from rejoinder.llm.models import Model
from rejoinder.llm.spending import Recorder
from rejoinder.notes.library import Notes
from rejoinder.notes.records import Hit
from rejoinder.progress import Progress
from rejoinder.rules.brief import Brief, Context, intent_to_meet
from rejoinder.rules.platforms import platform_for
from rejoinder.settings import MOST_PASSAGES, Settings
from rejoinder.store.drafts import PLAIN_DRAFT, DraftOptions
from rejoinder.store.posts import NO_QUESTION, SMALL_TALK, Analysis, Opportunity
from rejoinder.store.profiles import Care, Profile
from rejoinder.store.tables import Tables
from rejoinder.text.words import language_name

UNANALYSED = Analysis(
    intent="question", main_topic="", keywords=[], domain="", question=NO_QUESTION
)
FOR_EACH_QUESTION, BESIDE_A_POINT = 2, 2  # excerpts


@dataclass(frozen=True)
class EvidenceGatherer:
    """Searches the notes for one post, and builds the brief for its reply."""

    post: Opportunity
    analysis: Analysis
    care: Care | None
    notes: Notes
    settings: Settings
    steer: DraftOptions = PLAIN_DRAFT
    disputed: str = ""
    pictures: tuple[str, ...] = ()
    roughly_labelled: bool = False  # by the labeller, or a small model
    frozen: bool = False  # what search found is all that there is, as in the lab

    @property
    def queries(self) -> list[str]:
        """None for an emergency or small talk, where the notes have no part. Rough labels lead
        the search astray, and may take a cheerful plan or a sarcastic complaint for chat."""
        intent, rough = intent_to_meet(self.analysis, self.care, self.steer), self.roughly_labelled
        may_be_meant = rough and not self.post.point
        if self.care == "emergency" or (intent in SMALL_TALK and not may_be_meant):
            return []
        return queries(self.post, UNANALYSED if rough else self.analysis, self.disputed)

    def search(self, progress: Progress) -> list[Hit]:
        """Notes that can't be searched are never taken for no notes."""
        profile_id = self.post.profile_id
        if not (wanted := self.queries):
            return []
        progress("Searching your notes")
        return self.notes.candidates(profile_id, wanted, progress)

    def supplied(
        self, brief: Brief, found: Sequence[Hit], model: Model, progress: Progress
    ) -> Brief:
        """With what the model has room for of what search `found`, best first."""
        if not (found and self.queries):
            return brief
        if model.profile.reads_first:
            return replace(brief, passages=self._picked(brief, found, progress), found=found)
        return replace(brief, passages=self._fitted(found, model, progress))

    def _fitted(self, found: Sequence[Hit], model: Model, progress: Progress) -> list[Hit]:
        room, passages = model.capacity().evidence, list[Hit]()
        for hit in self.notes.reranked(found, self.queries, progress):
            room -= len(hit.in_context.encode())
            if (passages and room < 0) or len(passages) == self.settings.max_passages:
                break
            passages.append(hit)
        return passages

    def _picked(self, brief: Brief, found: Sequence[Hit], progress: Progress) -> list[Hit]:
        """The excerpts that the reader takes for the answer."""
        progress("Reading your notes")
        with_reader, chosen = has_reader(self.settings, progress), dict[str, Hit]()
        for half in two_questions(brief) or [""]:  # one search would serve only one of them
            again = half and not self.frozen
            hits = (
                self.notes.candidates(self.post.profile_id, (half, brief.post)) if again else found
            )
            asked = as_asked(brief, half) if with_reader else ()
            best = self.notes.excerpts(hits, [half] if half else self.queries, progress, asked)
            chosen |= {hit.text: hit for hit in best[: FOR_EACH_QUESTION if half else None]}
        return list(chosen.values())[: self.settings.max_passages]

    def read_by(self, model: Model, brief: Brief, recorder: Recorder, progress: Progress) -> Brief:
        """With the excerpts that a small model is to write from, if it finds that they answer."""
        with_reader = bool(brief.passages) and has_reader(self.settings, progress)
        brief = read(brief, model, recorder, progress, with_reader=with_reader)
        return replace(brief, passages=brief.passages[:BESIDE_A_POINT]) if brief.point else brief

    def whole_notes(self, model: Model) -> list[Hit]:
        """All of them, if they fit and the user hasn't asked for fewer."""
        if not self.queries or self.settings.max_passages < MOST_PASSAGES:
            return []
        return self.notes.everything(self.post.profile_id, model.capacity().whole_notes)

    def brief(
        self, profile: Profile, passages: list[Hit], tables: Tables, model: ModelProfile
    ) -> Brief:
        post = self.post
        examples = 0 if self.care else self.settings.style_examples  # a jaunty one would not suit
        return Brief(
            post=post.text,
            point=post.point,
            analysis=self.analysis,
            passages=passages,
            profile=profile,
            platform=platform_for(post, profile),
            context=Context.of(post, self.pictures),
            language=language_name(post.text, post.post.language if post.post else ""),
            model=model,
            care=self.care,
            steer=self.steer,
            disputed=self.disputed,
            most_alike=self.settings.variant_similarity,
            style=examples_for(post.text, tables, profile.id, examples, model),
        )


def packed_vector(text: str, progress: Progress) -> str:
    return b64encode(Embedder().embed([text], progress).astype("<f2").tobytes()).decode()


def examples_for(
    post: str, tables: Tables, profile_id: str, count: int, model: ModelProfile
) -> tuple[str, ...]:
    longest = model.example_characters
    stored = tables.replies.find(profile_id=profile_id) if count else []
    if not (replies := [reply for reply in stored if len(reply.text) <= longest]):
        return ()
    vectors = np.array([np.frombuffer(b64decode(reply.vector), "<f2") for reply in replies])
    likeness = vectors.astype(np.float32) @ Embedder().embed([post])[0]
    return tuple(replies[place].text for place in np.argsort(-likeness, kind="stable")[:count])
