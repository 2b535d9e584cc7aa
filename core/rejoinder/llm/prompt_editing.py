"""A prompt as the texts that a person edits. One that could fail, run code or let a stranger's
text pass for an instruction is refused."""

import random
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import regex
import tomli_w
from jinja2 import TemplateSyntaxError, meta, nodes
from pydantic import ValidationError

from rejoinder.errors import InvalidInput, describe_invalid
from rejoinder.llm.prompts import SYSTEM_LAYERS, Prompt, TemplateFault, environment, render
from rejoinder.store.posts import Turn
from rejoinder.text.input import accept

SENTINEL = "§"
STRANGE = f"{SENTINEL * 20}\n{SENTINEL * 20}"


class Variable(NamedTuple):
    """A name that a prompt's templates may use, with values to try it on."""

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
        "decides": _switch("Whether a small model first says if the notes answer"),
        "partial": _switch("Whether a small model found only part of the answer"),
        "strict": _switch("Whether a claim of the first attempt failed its check"),
        "one_line": _switch("Whether the post is small talk"),
        "continues": _switch("Whether you have written in the thread"),
        "follow_up": _switch("Whether the reply ends in a question"),
        "links": _switch("Whether a reply may give a link"),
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
        "restated": Variable("What a small model is to answer", ("", STRANGE)),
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


TEMPLATES = (*SYSTEM_LAYERS, "task", "input", "correction", "grammar")
ALLOWED = (
    *(nodes.Output, nodes.If, nodes.For, nodes.Assign, nodes.Macro, nodes.Call, nodes.Name),
    *(nodes.Literal, nodes.Pair, nodes.Keyword, nodes.Getattr, nodes.Getitem, nodes.Slice),
    *(nodes.Filter, nodes.Test, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.Concat),
    *(nodes.And, nodes.Or, nodes.Not, nodes.Neg, nodes.Add, nodes.Sub, nodes.Div, nodes.FloorDiv),
)
METHODS = ("get", "index")
TRIALS = 40
MID_LINE = regex.compile(r"\S *\{\{.*quoted")
ENCLOSED = regex.compile(r"<(text\d*)>\n.*?\n</\1>", regex.DOTALL)


def vet(prompt: Prompt) -> None:
    for layer in TEMPLATES:
        _read(layer, getattr(prompt, layer), prompt.purpose)
    for example in prompt.examples:
        _read("examples", example.answer, prompt.purpose)
    unquoted = next((value.lineno for value in _unquoted(prompt.input, prompt.purpose)), None)
    chance, shown = random.Random(0), False
    for _ in range(TRIALS):
        trusted, untrusted = (_drawn(each[prompt.purpose], chance) for each in (TRUSTED, UNTRUSTED))
        prompt.corrected(prompt.request(trusted, untrusted), "", ["Too long."])
        given = trusted | untrusted | {"example": False}
        _check_quoting(prompt.input, render("input", prompt.input, given), unquoted)
        subject = next(iter(untrusted))
        shown |= "¶" in render("input", prompt.input, given | {subject: "¶"})
    if not shown:
        advice = f"Add {{{{ {subject} | quoted }}}}."
        raise TemplateFault("input", 1, f"the model would never see the {subject}.", advice)


def _drawn(variables: dict[str, Variable], chance: random.Random) -> dict[str, object]:
    return {name: chance.choice(variable.values) for name, variable in variables.items()}


def _read(layer: str, source: str, purpose: str) -> None:
    try:
        tree = environment.parse(source)
        for node in _code_in(tree):  # first, as the next step works constants out
            advice = "A template can only insert values, choose between texts and loop over a list."
            raise TemplateFault(layer, node.lineno or 1, "this would run code.", advice)
        named = meta.find_undeclared_variables(tree)
    except TemplateSyntaxError as error:
        cause = f"{str(error.message).rstrip('.')}."
        raise TemplateFault(layer, error.lineno, cause, "Correct that line.") from None
    except (RecursionError, SyntaxError, ValueError):
        raise TemplateFault(
            layer, 1, "it nests too deeply, or has a huge number.", "Simplify it."
        ) from None
    known = variables_in(purpose, layer)
    for name in tree.find_all(nodes.Name):
        if name.ctx != "load" or name.name in known or name.name not in named:
            continue
        if name.name in UNTRUSTED[purpose]:
            cause = (
                f"{name.name} is other people's text, which can't stand before the boundary marker."
            )
            raise TemplateFault(layer, name.lineno, cause, "Use it in the input layer.")
        advice = f"This layer has: {', '.join(known)}."
        raise TemplateFault(layer, name.lineno, f"there is no variable {name.name}.", advice)


def _code_in(tree: nodes.Template) -> Iterator[nodes.Node]:
    """Beside what the sandbox stops as it runs: all that could grow without bound."""
    macros = {macro.name for macro in tree.find_all(nodes.Macro)}
    assigned = {name.name for name in tree.find_all(nodes.Name) if name.ctx == "store"}
    callees = {id(call.node) for call in tree.find_all(nodes.Call)}
    for node in tree.find_all(nodes.Node):
        match node:
            case nodes.Getattr(attr=name) | nodes.Getitem(arg=nodes.Const(value=str(name))):
                refused = name.startswith("_")
            case nodes.Call(node=nodes.Name(name=name)):
                refused = name not in macros or _names(node, macros) > 1
            case nodes.Call(node=called):
                refused = not (isinstance(called, nodes.Getattr) and called.attr in METHODS)
            case nodes.Name():  # a macro that is passed around could reach itself
                refused = node.name in macros and id(node) not in callees
            case nodes.Macro():
                refused = bool(_names(node, macros))
            case nodes.Assign():
                refused = _names(node, assigned | macros) > 1
            case nodes.For():
                refused = node.recursive or bool(node.find(nodes.For) or _names(node, macros))
            case nodes.Filter(name="join"):
                refused = not all(isinstance(argument, nodes.Const) for argument in node.args)
                refused |= bool(node.kwargs or node.find(nodes.Filter))
            case _:
                refused = not isinstance(node, ALLOWED)
        if refused:
            yield node


def _names(node: nodes.Node, names: set[str]) -> int:
    return sum(each.name in names for each in node.find_all(nodes.Name))


def _unquoted(source: str, purpose: str) -> Iterator[nodes.Node]:
    """The values in the input layer that hold other people's text, with no filter to mark it."""
    tree = environment.parse(source)
    ours = {"reference"} | {
        loop.target.items[0].name
        for loop in tree.find_all(nodes.For)
        if loop.iter == nodes.Name("attachments", "load")
        and isinstance(loop.target, nodes.Tuple)
        and isinstance(loop.target.items[0], nodes.Name)
    }
    named = [name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"]
    theirs = {*UNTRUSTED[purpose], *named} - {name for name in ours if named.count(name) < 2}

    def bare(value: nodes.Node) -> bool:
        match value:
            case nodes.Filter(name="quoted" | "enclosed" | "length"):
                return False
            case nodes.CondExpr():
                return any(map(bare, filter(None, (value.expr1, value.expr2))))
            case nodes.Getattr(node=nodes.Name(name="loop")):
                return value.attr.endswith("item")
            case nodes.Name():
                return value.name in theirs
        return any(map(bare, value.iter_child_nodes()))

    return (
        value for output in tree.find_all(nodes.Output) for value in output.nodes if bare(value)
    )


def _check_quoting(source: str, rendered: str, unquoted: int | None) -> None:
    lines = ENCLOSED.sub("", rendered).splitlines()
    line = unquoted
    if line is None and any(SENTINEL in each and not each.startswith("> ") for each in lines):
        line = source.count("\n", 0, at.start() if (at := MID_LINE.search(source)) else 0) + 1
    if line is not None:
        raise TemplateFault(
            "input",
            line,
            "other people's text could pass for a line of the prompt.",
            "Put it on a line of its own, as in {{ post | quoted }}.",
        )


LAYERS = {
    "role": "Who the model is, and whom it writes for.",
    "contract": "What it must and must not do.",
    "quality": "What good looks like, with a good and a bad example.",
    "structure": "The form and length of the answer.",
    "verification": "What to check before answering.",
    "task": "Instructions for this one post. The boundary marker follows them.",
    "input": "Other people's text, after the boundary marker. Pass each through quoted.",
    "correction": "What the model is told when it is asked again.",
    "examples": "Worked exchanges, in TOML. Those whose approach is the post's come before it.",
    "grammar": "GBNF that the embedded model and llama.cpp are held to. Empty leaves them free.",
    "max_tokens": "The most tokens in an answer.",
}
MAX_LAYER, MAX_FILE = 20_000, 100_000  # characters


def texts_of(prompt: Prompt) -> dict[str, str]:
    examples = prompt.model_dump(include={"examples"}, exclude_defaults=True)
    texts = {layer: str(getattr(prompt, layer)) for layer in LAYERS}
    return texts | {"examples": _toml(examples)}


def from_texts(name: str, texts: Mapping[str, str]) -> Prompt:
    fields = {layer: text.replace("\r\n", "\n") for layer, text in texts.items()}
    examples = _parsed(fields.get("examples", ""), "The examples layer")
    if examples.keys() - {"examples"}:
        raise InvalidInput(
            "The examples layer holds more than examples.", "Start each with [[examples]]."
        )
    return _vetted(name, fields | {"examples": []} | examples)


def as_file(prompt: Prompt) -> str:
    return _toml(prompt.model_dump(exclude={"name"}, exclude_defaults=True))


def from_file(name: str, text: str) -> Prompt:
    fields = _parsed(accept(text, "prompt", limit=MAX_FILE), "The prompt")
    return _vetted(name, {layer.lower(): value for layer, value in fields.items()})


def _toml(fields: dict[str, Any]) -> str:
    return tomli_w.dumps(fields, multiline_strings=True)


def _parsed(text: str, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(f"{what} is not valid TOML: {error}.", "Correct that line.") from None


def _vetted(name: str, fields: Mapping[str, Any]) -> Prompt:
    try:
        prompt = Prompt.model_validate({**fields, "name": name})
    except ValidationError as error:
        raise InvalidInput(
            f"The prompt can't be used ({describe_invalid(error)}).", "Correct that part."
        ) from None
    for layer, text in texts_of(prompt).items():
        accept(text, f"{layer} layer", may_be_empty=True, limit=MAX_LAYER)
    vet(prompt)
    return prompt
