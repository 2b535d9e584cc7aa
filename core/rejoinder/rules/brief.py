"""What one reply has to do and may draw on, and a model's reply as the rules then read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from rejoinder.llm.backend import ModelProfile
from rejoinder.llm.prompts import MARKER, Prompt, clipped, defused, quoted
from rejoinder.notes.excerpts import by_passage
from rejoinder.notes.records import Hit
from rejoinder.rules import engine
from rejoinder.rules.platforms import Platform
from rejoinder.rules.rule import Masked
from rejoinder.store.drafts import PLAIN_DRAFT, Basis, Constraints, Coverage, DraftOptions
from rejoinder.store.posts import ASKING, SMALL_TALK, Analysis, Intent, Opportunity, Turn
from rejoinder.store.profiles import DEFAULT_VOICE, Care, Lengths, Profile
from rejoinder.store.runs import Request
from rejoinder.text.spans import VERSION, Span, sentences
from rejoinder.text.statements import statement_in
from rejoinder.text.words import ENGLISH, terms

UNREAD = ("Image", "(The post has a picture that you can't see.)")
SAID_TERMS = 3
SAID_SHARE = 0.8


@dataclass(frozen=True)
class Context:
    """What surrounds a post: its thread, its author and its attachments."""

    thread: tuple[Turn, ...] = ()
    attachments: tuple[tuple[str, str], ...] = ()
    author: str = ""
    pictures: tuple[str, ...] = ()  # that the model can see
    pictures_unread: int = 0

    @classmethod
    def of(cls, opportunity: Opportunity, pictures: tuple[str, ...] = ()) -> Self:
        author = opportunity.post and opportunity.post.author
        about = (f"@{author.handle}", author.name, author.bio) if author and author.handle else ()
        return cls(
            tuple(opportunity.thread),
            tuple(opportunity.attachments),
            "\n".join(filter(None, about)),
            pictures,
            opportunity.post.picture_count - len(pictures) if opportunity.post else 0,
        )

    @property
    def texts(self) -> list[str]:
        turns = (f"@{turn.handle} {turn.text}" for turn in self.thread)
        return [self.author, *turns, *(text for _, text in self.attachments)]

    def for_prompt(self, model: ModelProfile) -> dict[str, Any]:
        turns, characters = model.thread_turns, model.turn_characters
        attachments = [*self.attachments, *([UNREAD] if self.pictures_unread else [])]
        return {
            "thread": [
                turn.model_copy(update={"text": clipped(turn.text, characters)})
                for turn in self.thread[-turns:]
            ],
            "attachments": [(label, clipped(text, characters)) for label, text in attachments],
            "author": clipped(self.author, characters),
        }

    def already_said(self, sentence: str) -> bool:
        """Whether a sentence of the user's own earlier turns has nearly all of its words."""
        said = terms(sentence)
        return len(said) >= SAID_TERMS and any(
            len(said & terms(span.of(turn.text))) >= SAID_SHARE * len(said)
            for turn in self.thread
            if turn.own
            for span in sentences(turn.text)
        )


NO_CONTEXT = Context()


Approach = Literal["point", "answer", "ask", "acknowledge", "courtesy", "emergency", "comfort"]
USUAL_TOKENS = Lengths().max_tokens  # which the prompts are written for
LONGEST_TARGET = 400  # at that length, however much room the platform gives
VARIETY = 0.7  # at a temperature of 0, every version would be the same
TARGET_SHARE = 0.85  # models overshoot a length that they are asked for


@dataclass(frozen=True)
class Brief:
    """What one reply has to do, and what it may draw on."""

    post: str
    point: str
    analysis: Analysis
    passages: list[Hit]  # best first; for a small model, excerpts
    profile: Profile
    platform: Platform
    model: ModelProfile
    notes: Sequence[Hit] = ()  # all of them, for a model that has the room
    found: Sequence[Hit] = ()  # all that a small model's excerpts were picked from
    coverage: Coverage | None = None  # until a reader has said
    missing: str = ""
    question: str = ""  # the post's, that a small model read the passages to answer
    halves: Sequence[str] = ()  # its two questions, if they answer both
    doubt: float = 0  # its probability that none of them does
    faint: bool = False  # the reader gave its best passage less than even odds
    unconfirmed: str = ""  # why what it then wrote may not be the answer
    language: str = ENGLISH
    users_sentences: Sequence[str] = ()  # of a draft that is being reworded
    again: bool = False  # the user has seen a reply to this brief, and wants another
    care: Care | None = None
    steer: DraftOptions = PLAIN_DRAFT
    disputed: str = ""  # the words of the steer's part of the argument
    variants: tuple[str, ...] = ()  # written so far, for this one to differ from
    most_alike: float = 1
    style: tuple[str, ...] = ()  # the user's past replies that are most like the post
    context: Context = NO_CONTEXT

    @property
    def approach(self) -> Approach:
        if self.care == "emergency":
            return "emergency"
        if self.point:
            return "point"
        if self.care and not self.passages:
            return "comfort"
        if self.one_line:
            return "courtesy"
        if self.passages:
            return "answer"
        return "ask" if self.intent in ASKING else "acknowledge"

    @property
    def intent(self) -> Intent:
        return intent_to_meet(self.analysis, self.care, self.steer)

    @property
    def wants_an_answer(self) -> bool:
        """The post does, or the user has asked for one."""
        steered = self.disputed or self.point or self.steer.template
        return self.intent in (*ASKING, "disagreement") or bool(steered)

    @property
    def has_evidence(self) -> bool:
        return self.approach in ("point", "answer") or bool(self.users_sentences)

    @property
    def is_small_answer(self) -> bool:
        """Whether a small model is to answer from its excerpts, and from no more."""
        return bool(self.question) and not (self.point or self.steer.template)

    @cached_property
    def evidence(self) -> list[Hit]:
        """One for each passage that the model is given any of."""
        ranked = by_passage(self.passages)
        found = {hit.chunk_id for hit in ranked}
        return [*ranked, *(hit for hit in self.notes if hit.chunk_id not in found)]

    @property
    def own_words(self) -> str:
        said = (self.point, self.profile.principles.strip(), *self.users_sentences)
        return "\n".join(filter(None, said))

    @property
    def one_line(self) -> bool:
        return self.intent in SMALL_TALK

    @property
    def follow_up(self) -> bool:
        """Whether a question follows the answer. Without evidence, the reply is the question."""
        wanted = self.profile.rules.follow_up or self.steer.angle == "curious"
        answers = self.has_evidence and self.coverage != "none"
        return wanted and answers and not (self.care or self.one_line or self.steer.template)

    @property
    def constraints(self) -> Constraints:
        return engine.constraints(self.platform, self.profile.rules)

    @property
    def needs_reply(self) -> bool:
        unprompted = self.intent == "broadcast" and not self.point and self.coverage == "none"
        return not unprompted and self.approach != "courtesy"

    @property
    def target_length(self) -> int:
        longest = LONGEST_TARGET * self.profile.rules.lengths.max_tokens // USUAL_TOKENS
        wanted = max(longest, int(self.constraints.min_length / TARGET_SHARE))
        return min(
            int(max(0, self.platform.limit - self.platform.count("")) * TARGET_SHARE), wanted
        )

    def request(self, prompt: Prompt, *, strict: bool = False) -> Request:
        plain = not (self.care or self.steer.angle or self.steer.template)
        decides = self.approach == "answer" and plain
        if with_adapter := decides and self.model.tuned and not prompt.has_own_answers:
            prompt = prompt.model_copy(update={"examples": []})
        trusted = {
            "principles": self.profile.principles.strip(),
            "voice": self.profile.voice.strip() or DEFAULT_VOICE,
            "platform": self.platform.title,
            "target_length": self.target_length,
            "approach": self.approach,
            "intent": self.intent,  # one of a fixed few, unlike the rest of the analysis
            "decides": decides,
            "partial": self.coverage == "partial",
            "strict": strict,
            "language": self.language,
            "one_line": self.one_line,
            "point": self.point,
            "style": list(self.style),
            "continues": any(turn.own for turn in self.context.thread),
            "care": self.care,
            "follow_up": self.follow_up,
            "links": self.profile.rules.links,
            "angle": self.steer.angle,
            "template": "" if self.approach == "emergency" else self.steer.template,
            "part": self.steer.part,
            "max_sentences": self.profile.rules.lengths.max_sentences,
            **dict(self.constraints),
        }
        passages = [] if self.notes else self.passages
        small = self.model.reads_first
        shown = _briefly(passages) if small else [(_in_full(hit), hit) for hit in passages]
        untrusted = {
            "post": self.post,
            "passages": [text for text, _ in shown],
            "reference": [hit.reference for _, hit in shown],
            "disputed": self.disputed,
            "restated": "" if self.point else clipped(self.question, self.model.turn_characters),
            "variants": list(self.variants),
            **self.context.for_prompt(self.model),
        }
        request = prompt.request(trusted, untrusted).showing(self.context.pictures)
        room = request.max_tokens * max(self.target_length, LONGEST_TARGET) // LONGEST_TARGET
        return request.model_copy(
            update={
                "max_tokens": room,
                "temperature": VARIETY if self.again else 0,
                "notes": as_notes(self.notes),
                "with_adapter": with_adapter,
            }
        )


def as_notes(hits: Sequence[Hit]) -> str:
    """For a message of their own, which stays the same from post to post."""
    passages = [
        f"{'Reference passage' if hit.reference else 'Passage'}:\n{quoted(_in_full(hit))}"
        for hit in hits
    ]
    return defused("\n\n".join(("The notes.", MARKER, *passages))) if hits else ""


def _in_full(hit: Hit) -> str:
    age = f"dated {hit.dated}" if hit.dated else f"file saved {hit.saved}" if hit.saved else ""
    return f"{hit.in_context}\n({age})" if age else hit.in_context


def label_of(hit: Hit) -> str:
    """Its nearest heading. A changelog's "Fixed" says little without its version."""
    above, _, label = hit.heading.rpartition(" > ")
    version = VERSION.search(above)
    return f"{label} in {version[0]}" if version and version[0] not in label else label


def _briefly(hits: Sequence[Hit]) -> list[tuple[str, Hit]]:
    """A line each, under their labels. A small model can't compare dates, so it is told which
    is newer."""
    groups: dict[tuple[str, str], tuple[list[str], Hit]] = {}
    for hit in hits:
        label, day = label_of(hit), hit.dated or hit.saved
        if any(other.may_replace(hit) for other in hits):
            label = f"Older ({day:%b %Y}), {label}"
        elif any(hit.may_replace(other) for other in hits):
            label = f"Newer ({day:%b %Y}), {label}"
        lines, _ = groups.setdefault((hit.source, label), ([f"# {label.removesuffix(', ')}"], hit))
        # On one line, a stranger's question can't pass for a note. A list would become a run-on.
        text = " ".join(hit.in_context.split()) if hit.asked else hit.text
        rows = "\n".join(filter(None, map(str.strip, text.replace("```", "").splitlines())))
        lines.append(rows.replace("?\n", "? ").replace(":\n", ": "))
    return [("\n".join(lines), first) for lines, first in groups.values()]


def intent_to_meet(analysis: Analysis, care: Care | None, steer: DraftOptions) -> Intent:
    """The post's own, unless care or the user calls for more than a courtesy."""
    if care:
        return "problem"
    if steer.part or (steer.template and analysis.intent in SMALL_TALK):
        return "opinion"
    return analysis.intent


Outcome = Literal["supported", "no claim", "unsure", "unsupported", "contradicted", "borrowed"]


class Verdict(NamedTuple):
    """What the check made of one sentence."""

    outcome: Outcome
    bases: Sequence[Basis] = ()  # the words that decide it
    judged: bool = False  # by a large model


class Output(Masked):
    """A model's reply, with what it was asked to do and what the check made of its sentences."""

    brief: Brief
    verdicts: Mapping[str, Verdict]

    def __new__(cls, text: str, brief: Brief, verdicts: Mapping[str, Verdict]) -> Self:
        output = super().__new__(cls, text, brief.platform, brief.profile.rules)
        output.brief, output.verdicts = brief, verdicts
        return output

    def verdict(self, span: Span) -> Verdict | None:
        """Only the cleaned reply is checked, so a sentence may hold the one that was."""
        said = span.of(self.original)
        held = (found for each, found in self.verdicts.items() if each[1:] in said and each[1:])
        return self.verdicts.get(said) or next(held, None)

    @property
    def judged(self) -> bool:
        """Whether a large model has read it, which knows a paraphrase from an invention."""
        return any(verdict.judged for verdict in self.verdicts.values())

    def is_backed(self, place: int) -> bool:
        verdicts = (self.verdict(span) for span in self.sentences if span.start <= place < span.end)
        return any(each and each.outcome == "supported" for each in verdicts)

    def states(self, place: int) -> bool:
        """Whether the sentence at that place is a statement."""
        return any(
            statement_in(span.of(self.original))
            for span in self.sentences
            if span.start <= place < span.end
        )

    @cached_property
    def evidence(self) -> str:
        brief, profile = self.brief, self.brief.profile
        own = (brief.own_words, brief.steer.template, profile.name, profile.voice)
        return "\n".join((*own, *(hit.headed for hit in brief.evidence)))

    @cached_property
    def known(self) -> str:
        """All that the reply may take a number, a name or a link from."""
        return "\n".join((self.brief.post, *self.brief.context.texts, self.evidence))
