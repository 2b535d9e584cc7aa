"""What the user keeps doing to drafts: cutting a phrase, shortening them, dismissing them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from rejoinder.schema import Schema
from rejoinder.store.drafts import Draft
from rejoinder.store.profiles import Lesson, OwnRule
from rejoinder.text.words import FUNCTION_WORDS, words
from rejoinder.voice.replies import EMOJI

USUALLY = 0.7  # of the times that the user could have done it
CLEARLY_SHORTER = 0.8
LONGEST_PHRASE = 6
MOSTLY_KEPT = 0.4  # a draft that shares less with its final text was replaced, not edited
FILLERS = frozenset(("just", "really", "very", "also"))  # function words that are worth a rule
LINES_FOR_REASONS = {
    "too long": "Keep replies very short: one sentence where that will do.",
    "misses the point": "Answer what the post asks, in the first sentence.",
    "wrong facts": "Say no more than my notes say, and keep their hedges.",
    "not my voice": "Sound like my past replies: plain, personal, with no stock phrases.",
    "no reply needed": "",  # which says nothing of the voice
}


class Instance(Schema):
    """One edit, or one dismissal."""

    before: str
    after: str | None = None
    reason: str = ""


class Proposal(Lesson):
    """A lesson, with the edits or dismissals behind it."""

    evidence: list[Instance]


class _Habit(NamedTuple):
    done: str
    line: str
    could: Callable[[str], object]  # of the draft: whether there was a chance to
    does: Callable[[str], object]  # of the final text


def _ends_asking(text: str) -> bool:
    return bool(regex.search(r"[.!] .*\?\W*\Z", text))


HABITS = (
    _Habit(
        "took out the exclamation marks",
        "No exclamation marks.",
        lambda t: "!" in t,
        lambda t: "!" not in t,
    ),
    _Habit("took out the dashes", "No dashes.", lambda t: "—" in t, lambda t: "—" not in t),
    _Habit("took out the emoji", "No emoji.", EMOJI.search, lambda t: not EMOJI.search(t)),
    _Habit(
        "added an emoji",
        "Use an emoji where one fits.",
        lambda t: not EMOJI.search(t),
        EMOJI.search,
    ),
    _Habit(
        "cut the closing question", "Don't end on a question.", _ends_asking, lambda t: "?" not in t
    ),
    _Habit(
        "went to lower case",
        "Start sentences in lower case.",
        lambda t: t[:1].isupper(),
        lambda t: t[:1].islower(),
    ),
)


def lesson_id(matter: str, detail: str = "") -> str:
    """Lessons on one matter share the part after the dash, and replace each other."""
    return f"{hashlib.sha256(f'{matter}:{detail}'.encode()).hexdigest()[:8]}-{matter}"


def proposals_from(drafts: Sequence[Draft], repeats: int) -> list[Proposal]:
    """A post counts once, however many versions it has."""
    by_recency = sorted(drafts, key=lambda draft: draft.updated_at or draft.generated_at)
    edits = {
        draft.opportunity_id: Instance(before=draft.offered, after=draft.text)
        for draft in by_recency
        if draft.offered
        and draft.text.strip() not in ("", draft.offered)
        and draft.status != "dismissed"
        and not draft.metadata.excerpt
    }
    found = [*edits.values()]
    proposals = [*_phrases(found, repeats), *_length(found), *_habits(found), *_reasons(drafts)]
    return [proposal for proposal in proposals if len(proposal.evidence) >= repeats]


def _phrases(edits: list[Instance], repeats: int) -> Iterator[Proposal]:
    cuts: dict[str, list[tuple[Instance, str]]] = defaultdict(list)
    for edit in edits:
        for phrase, instead in _cut_from(edit).items():
            cuts[phrase].append((edit, instead))
    repeated = [phrase for phrase, cases in cuts.items() if len(cases) >= repeats]
    taken: list[str] = []
    for phrase in sorted(repeated, key=lambda phrase: (-len(cuts[phrase]), -len(phrase))):
        chances = sum(f" {phrase} " in _spaced(edit.before) for edit in edits)
        overlaps = any(f" {phrase} " in f" {t} " or f" {t} " in f" {phrase} " for t in taken)
        if overlaps or len(cuts[phrase]) < USUALLY * chances:
            continue
        taken.append(phrase)
        instead, count = Counter(instead for _, instead in cuts[phrase]).most_common(1)[0]
        replacement = instead if instead and count >= repeats else None
        done = f"changed “{phrase}” to “{instead}”" if replacement else f"cut “{phrase}”"
        identifier = lesson_id("phrase", phrase)
        yield Proposal(
            id=identifier,
            title=f"You {done} in {len(cuts[phrase])} of the {chances} edited drafts that had it.",
            rule=OwnRule(id=identifier, find=phrase, replacement=replacement),
            evidence=[edit for edit, _ in cuts[phrase]],
        )


def _cut_from(edit: Instance) -> dict[str, str]:
    """Each run of words that is gone, with what took its place if it alone was replaced."""
    old, new = words(edit.before), words(edit.after or "")
    if Indel.normalized_similarity(old, new) < MOSTLY_KEPT:
        return {}
    clauses = [f" {' '.join(words(part))} " for part in regex.split(r"[.,;:!?\n]", edit.before)]
    kept = [
        (block.a, block.b, block.size) for block in Indel.opcodes(old, new).as_matching_blocks()
    ]
    cut = {}
    for (a, b, size), (next_a, next_b, _) in zip([(0, 0, 0), *kept], kept, strict=False):
        gone, instead = old[a + size : next_a], " ".join(new[b + size : next_b])
        for start in range(len(gone)):
            for end in range(start + 1, min(start + LONGEST_PHRASE, len(gone)) + 1):
                phrase, whole = " ".join(part := gone[start:end]), end - start == len(gone)
                # One word out of a longer cut is more likely the subject than a habit.
                telling = (whole or len(part) > 1) and not (FUNCTION_WORDS - FILLERS).issuperset(
                    part
                )
                unbroken = any(f" {phrase} " in clause for clause in clauses)
                if telling and unbroken and f" {phrase} " not in _spaced(edit.after or ""):
                    cut[phrase] = instead if whole else ""
    return cut


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _length(edits: list[Instance]) -> Iterator[Proposal]:
    def ratio(edit: Instance) -> float:
        return len(words(edit.after or "")) / max(1, len(words(edit.before)))

    for done, evidence in (
        ("shortened", [edit for edit in edits if ratio(edit) <= CLEARLY_SHORTER]),
        ("lengthened", [edit for edit in edits if ratio(edit) >= 1 / CLEARLY_SHORTER]),
    ):
        if evidence and len(evidence) >= USUALLY * len(edits):
            length = max(1, round(median(len(words(edit.after or "")) for edit in evidence)))
            yield Proposal(
                id=lesson_id("length", done),
                title=f"You {done} {len(evidence)} of the {len(edits)} drafts that you edited.",
                line=f"Keep replies to about {length} words.",
                evidence=evidence,
            )


def _habits(edits: list[Instance]) -> Iterator[Proposal]:
    for habit in HABITS:
        chances = [edit for edit in edits if habit.could(edit.before)]
        evidence = [edit for edit in chances if habit.does(edit.after or "")]
        if len(evidence) >= USUALLY * len(chances):
            yield Proposal(
                id=lesson_id("habit", habit.line),
                title=f"You {habit.done} in {len(evidence)} of {len(chances)} edits.",
                line=habit.line,
                evidence=evidence,
            )


def _reasons(drafts: Sequence[Draft]) -> Iterator[Proposal]:
    dismissed: dict[str, dict[str, Instance]] = defaultdict(dict)
    for draft in drafts:
        if draft.status == "dismissed" and draft.metadata.model:
            instance = Instance(before=draft.text, reason=draft.dismissal_reason)
            for part in draft.dismissal_reason.split(": ", 1):  # one picked, and one typed
                dismissed[" ".join(words(part))][draft.opportunity_id] = instance
    for reason, by_post in dismissed.items():
        line = LINES_FOR_REASONS.get(reason, f"Give me no cause to say “{reason}”.")
        if reason and line:
            yield Proposal(
                id=lesson_id("reason", reason),
                title=f"You dismissed drafts for {len(by_post)} posts as “{reason}”.",
                line=line,
                evidence=list(by_post.values()),
            )
