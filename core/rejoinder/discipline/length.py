"""The platform's limit, as that platform counts."""

from bisect import bisect_left
from itertools import accumulate

import regex

from rejoinder.platforms import Platform
from rejoinder.records.drafts import Violation
from rejoinder.text.spans import graphemes, sentences

TOO_LONG = "length.max"
SENTENCE_END = regex.compile(r"""(?<!^\d{1,2})[.!?…。！？]["'”’)\]]*\Z""", regex.MULTILINE)


def too_long(text: str, platform: Platform) -> list[Violation]:
    """The violation covers what lies past the limit."""
    if not (excess := platform.excess(text)):
        return []
    ends = [0, *accumulate(map(len, graphemes(text)))]
    first_over = bisect_left(ends, True, key=lambda end: bool(platform.excess(text[:end])))
    return [Violation(rule=TOO_LONG, start=ends[first_over - 1], end=len(text), message=excess)]


def cut_to_fit(text: str, platform: Platform) -> str:
    """As many whole sentences as fit, which may be none."""
    beginnings = (text[: sentence.end] for sentence in reversed(sentences(text)))
    return next((b for b in beginnings if SENTENCE_END.search(b) and not platform.excess(b)), "")
