"""Phrases that sound machine-written. People use them too, so they are never rewritten."""

from collections.abc import Iterator

from rejoinder.discipline.phrases import any_of
from rejoinder.discipline.rule import Finding, Masked, Rule
from rejoinder.records.rules import Rulebook
from rejoinder.text.spans import Span

_BUILT_IN = """
a myriad of; a plethora of; a testament to; as a language model; as an AI; at its core; deep dive;
delve*; delving; dive into; elevate your; embark on; ever-evolving; fast-paced world; game-changer;
harness the power; holistic approach; in conclusion; in summary; in the realm of;
it is important to note; it is worth noting; it's important to note; it's important to remember;
it's worth noting; let's unpack; multifaceted; navigate the complexities; plays a crucial role;
plays a pivotal role; plays a vital role; rest assured; rich tapestry; seamless*; shed light on;
treasure trove; underscores the; unlock the potential; utilis*; utiliz*; you're absolutely right
"""


def machine_phrases(rules: Rulebook) -> list[str]:
    if rules.machine_phrases is not None:
        return rules.machine_phrases
    return [phrase.strip() for phrase in _BUILT_IN.split(";")]


def _tells(text: Masked) -> Iterator[Finding]:
    for match in any_of(*machine_phrases(text.rules)).finditer(text):
        yield Finding(Span(*match.span()), message=f"“{match[0]}” sounds machine-written.")


RULES = (
    Rule(
        id="tell.phrase",
        message="Avoid phrases that sound machine-written.",
        find=_tells,
        hits=("It’s worth noting that mulch helps.", "I utilize mulch."),
        misses=("See https://example.org/utilize", "He works as an aide."),
        action="log",
        yields_to=("banned.", "leak.", "closer.", "opener."),
    ),
)
