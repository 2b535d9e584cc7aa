"""A passage in pieces that can each be read alone: paragraphs, list items and table rows."""

from collections.abc import Sequence

import regex
from semantic_text_splitter import TextSplitter

from rejoinder.notes.records import Hit
from rejoinder.text.spans import Span

LONGEST = 300  # characters
SHORTEST = 45  # a list of shorter lines, such as opening hours, stays together
TITLE = 80
BLOCK = regex.compile(r"```(?s:.*?)(?:```|\Z)|\S.*")


def excerpts(text: str) -> list[Span]:
    found: list[Span] = []
    for block in BLOCK.finditer(text):
        for offset, chunk in TextSplitter(LONGEST).chunk_indices(block[0]):
            start = block.start() + offset
            span = Span(start, start + len(chunk))
            if found and span.end - found[-1].start <= LONGEST and _joins(text, found[-1], span):
                span = Span(found.pop().start, span.end)
            found.append(span)
    return found


def by_passage(pieces: Sequence[Hit]) -> list[Hit]:
    """One hit for each passage, with the text of its pieces."""
    joined: dict[str, Hit] = {}
    for piece in pieces:
        earlier = joined.get(piece.chunk_id)
        text = f"{earlier.text}\n{piece.text}" if earlier else piece.text
        joined[piece.chunk_id] = piece.model_copy(update={"text": text})
    return list(joined.values())


def _joins(text: str, before: Span, after: Span) -> bool:
    """A question, a title or a lead-in needs what follows; so does code, what precedes it."""
    lead, chunk = before.of(text), after.of(text)
    if lead.endswith((":", "?")) or chunk.startswith("```"):
        return True
    if "\n\n" in text[before.end : after.start]:
        return len(lead) <= TITLE and lead[-1] not in ".!" and not before.start
    return max(len(lead.rpartition("\n")[2]), len(chunk)) < SHORTEST
