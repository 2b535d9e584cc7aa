"""What a rewrite of Markdown may touch, and what it must leave standing."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex
from markdown_it import MarkdownIt

from rejoinder.text.spans import EMAIL, HANDLE, LINK, Span, lazy_pattern

MAX_NESTING = 200  # two for each level of a list; the parser drops all that follows a deeper one
_parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING})
_parser.enable(["table", "strikethrough"])
VERBATIM = ("fence", "code_block", "code_inline", "html_block", "html_inline")
# Plain text to the parser: wiki links, footnotes, task boxes, hashtags and front matter.
EXTENSIONS = lazy_pattern(
    r"\[\[[^\[\]\n]+\]\]|\[\^\w+\]|(?<=[-*+] )\[[ xX]\]|(?<!\S)#\p{L}\w*|\A---\r?\n(?s:.*?)\n---"
)
EMPHASIS = ("strong_open", "em_open", "s_open")


class Skeleton(NamedTuple):
    """A text without its prose. Paragraphs aren't part of it: they may be split and joined."""

    blocks: list[str]
    emphasis: Counter[str]
    verbatim: Counter[str]  # links, handles and code
    targets: list[str]  # of the links, in order

    def lost_in(self, other: "Skeleton") -> list[str]:
        """In words that a model can act on."""
        losses = [f"Keep this exactly: {kept[:200]}" for kept in self.verbatim - other.verbatim]
        remaining = iter(other.targets)
        if not losses and not all(target in remaining for target in self.targets):
            losses.append("Keep the links in their order, each with its own words.")
        if (self.blocks, self.emphasis) != (other.blocks, other.emphasis):
            losses.append("Keep the Markdown as it was: headings, lists, quotations and emphasis.")
        return losses


def skeleton(text: str) -> Skeleton:
    references: dict[str, dict[str, object]] = {}
    blocks = _parser.parse(text, references)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    targets = [str(t.attrs[key]) for t in tokens for key in ("href", "src") if key in t.attrs]
    verbatim = [
        *(f"{token.info}{token.content}".strip() for token in tokens if token.type in VERBATIM),
        *(match[0] for pattern in (LINK, HANDLE, EMAIL) for match in pattern.finditer(text)),
        *(f"]({target})" for target in targets),
        *(f"[{label}]:" for label in references.get("references", ())),
        *(match[0] for match in EXTENSIONS.finditer(text)),
    ]
    return Skeleton(
        blocks=[f"{t.type} {t.tag}" for t in blocks if t.type != "inline" and t.tag != "p"],
        emphasis=Counter(token.tag for token in tokens if token.type in EMPHASIS),
        verbatim=Counter(verbatim),
        targets=targets,
    )


def prose(text: str, *, headings: bool = True) -> Iterator[Span]:
    """Each paragraph, heading, list item and table cell, without its markers."""
    lines = [match.start() for match in regex.finditer(r"\A|(?<=\n|\r(?!\n))", text)]
    tokens, done = _parser.parse(text), 0
    for opening, token in pairwise(tokens):
        if token.type != "inline" or not token.map or not (headings or opening.tag == "p"):
            continue
        start, end = -1, max(done, lines[token.map[0]])
        for line in token.content.split("\n"):
            if (at := text.find(line.strip(), end)) < 0:  # a cell's \| is unescaped
                break
            start, end = at if start < 0 else start, at + len(line.strip())
        if 0 <= start < end:
            yield Span(start, done := end)
