"""Refuses a prompt that could fail, run code, or let a stranger's text pass for an instruction."""

import random
from collections.abc import Iterator

import regex
from jinja2 import TemplateSyntaxError, meta, nodes

from rejoinder.prompts.prompt import SYSTEM_LAYERS, Prompt
from rejoinder.prompts.templates import TemplateFault, environment, render
from rejoinder.prompts.variables import SENTINEL, TRUSTED, UNTRUSTED, Variable, variables_in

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
