"""What each editable prompt's templates may name."""

from typing import Any, NamedTuple

from rejoinder.records.posts import Turn

SENTINEL = "§"
STRANGE = f"{SENTINEL * 20}\n{SENTINEL * 20}"


class Variable(NamedTuple):
    meaning: str
    values: tuple[Any, ...]  # that a template is tried with before it is saved


def _text(meaning: str) -> Variable:
    return Variable(meaning, ("Some words.", ""))


def _switch(meaning: str) -> Variable:
    return Variable(meaning, (False, True))


def _one_of(meaning: str, *values: str | None) -> Variable:
    return Variable(f"{meaning}: {', '.join(map(str, values)).lower()}", values)


_POST = {
    "post": Variable("The post", (STRANGE,)),
    "thread": Variable(
        "Earlier turns, each with .text, .handle and .own",
        ([Turn(handle="stranger", text=STRANGE, own=own) for own in (False, True)], []),
    ),
    "attachments": Variable("Pairs of a label and a text", ([("Image", STRANGE)], [])),
    "author": Variable("The author's handle, name and bio", (STRANGE, "")),
}
_PASSAGES = Variable("Passages from your notes", ([STRANGE], []))

TRUSTED: dict[str, dict[str, Variable]] = {
    "analysis": {"approach": _one_of("Whether the post has a thread", None, "thread")},
    "drafting": {
        "principles": _text("The profile's principles"),
        "voice": _text("The profile's voice"),
        "point": _text("Your point"),
        "approach": _one_of(
            "The kind of reply",
            *("answer", "point", "ask", "acknowledge", "courtesy", "emergency", "comfort"),
        ),
        "intent": _one_of(
            "What the author wants",
            *("question", "problem", "opinion", "disagreement", "thanks", "banter", "broadcast"),
        ),
        "care": _one_of("The care flag", None, "emergency", "grief", "abuse"),
        "angle": _one_of("The variant", None, "brief", "explained", "curious"),
        "part": _one_of(
            "The part of the argument", None, "claim", "grounds", "warrant", "backing", "rebuttal"
        ),
        "template": Variable("The reply template to fill in", ("", "Try {this}.")),
        "style": Variable("Your past replies that are most like the post", (["Some words."], [])),
        "platform": _text("The platform's name"),
        "tone_hint": _text("The platform's tone"),
        "target_length": Variable("Characters to aim for", (255, 1000)),
        "max_length": Variable("The platform's limit", (300,)),
        "min_length": Variable("The profile's least length, or 0", (0, 20)),
        "max_sentences": Variable("The most sentences", (5, 1)),
        "banned_terms": Variable("Words never to use", (["word"], [])),
        "custom_rules": Variable("The messages of your own rules", (["Some words."], [])),
        "supports_formatting": _switch("Whether the platform shows Markdown"),
        "language": Variable("The post's language", ("English", "German")),
        "partial": _switch("Whether a small model found only part of the answer"),
        "one_line": _switch("Whether the post is small talk"),
        "continues": _switch("Whether you have written in the thread"),
        "follow_up": _switch("Whether the reply ends in a question"),
    },
    "suggestions": {
        "approach": _one_of("The job", "improve", "grammar", "simplify", "expand", "instruction"),
        "type": _one_of("The type asked for", "improve", "grammar", "simplify", "expand"),
        "tone": _text("The tone asked for"),
        "audience": _text("The audience asked for"),
        "instruction": _text("Your instruction"),
        "model": _text("The model asked for"),
        "max_length": Variable("A draft's limit, or none", (300, None)),
    },
}
UNTRUSTED: dict[str, dict[str, Variable]] = {
    "analysis": _POST,
    "drafting": _POST
    | {
        "passages": _PASSAGES,
        "reference": Variable("For each passage, whether someone else wrote it", ([True], [False])),
        "disputed": Variable("The part of the argument to answer", ("", STRANGE)),
        "restated": Variable("The question, when a small model needs it again", ("", STRANGE)),
        "variants": Variable("The other variants", ([STRANGE], [])),
    },
    "suggestions": {"text": Variable("The text to edit", (STRANGE,)), "passages": _PASSAGES},
}


def variables_in(purpose: str, layer: str) -> dict[str, Variable]:
    if layer == "correction":
        return {"problems": Variable("What was wrong, as a list", (["Too long."],))}
    example = {"example": _switch("Whether this is a worked example")}
    known = TRUSTED[purpose] | (example if layer in ("task", "input") else {})
    if layer in ("input", "grammar"):  # after the marker, or not read by the model at all
        return UNTRUSTED[purpose] | known
    return known
