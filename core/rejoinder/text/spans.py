"""Graphemes, sentences, links and other stretches of a text."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, cast

import regex
import sentencex


def lazy_pattern(source: str, flags: int = 0, **lists: Iterable[str]) -> regex.Pattern[str]:
    """Compiled on first use: all of them together would add over half a second to each command."""
    return cast("regex.Pattern[str]", _LazyPattern(source, flags, lists))


class _LazyPattern:
    def __init__(self, source: str, flags: int, lists: dict[str, Any]) -> None:
        self.pattern, self._flags, self._lists = source, flags, lists

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(self._compiled, name))
        return found

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.pattern, self._flags, **self._lists)


class Span(NamedTuple):
    """A stretch of a text, in code points, end exclusive."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
GRAPHEME = lazy_pattern(r"\X")
# A bare domain counts only with an ending that file names and code don't share: not setup.py.
ENDINGS = """ai app au blog br ca ch club cn co com cz de dev dk edu es eu fi fm fr gg gov ie
info io jp kr me mx net nl nz org ru se social tv tw
ua uk wiki xyz za"""
_ENDS_A_LINK = (
    r"""\s<>()"“”`«»\u3000-\u3003\u3008-\u301b\uff01\uff08\uff09\uff0c\uff0e\uff1a\uff1b\uff1f"""
    r"\uff61-\uff64\u060c\u061b\u061f\u06d4"  # half-width Japanese; Arabic
    r"\u0964\u0965\u0589\u104a\u104b\u1362\u1363\u17d4"  # Indic, Armenian, Burmese, Ethiopic, Khmer
)
LINK = lazy_pattern(
    rf"""(?<![@./-]) (?<!(?!{UNSPACED})\w)
    (?: https?://[a-z0-9.-]+\.[a-z]{{2,}}(?={UNSPACED}|\p{{Hangul}})  # the sentence goes on
      | (?: https?://(?=[\w\[]) | www\.(?=\w) ) (?&rest)
      | (?:[a-z0-9][a-z0-9-]{{0,62}}\.){{1,6}}
        (?-i:(?:ac|com?|edu|gov|net|org)\.[a-z]{{2}}|{"|".join(ENDINGS.split())})
        (?![@-]|(?!{UNSPACED})\w|\.\w) (?:/(?&rest)?)? )
    (?(DEFINE)
      (?P<brackets> \([^\s<>()]*\) )
      (?P<rest> (?:[^{_ENDS_A_LINK}]|(?&brackets))*
        (?:[^{_ENDS_A_LINK}.,;:!?'’\]*…]|(?&brackets)) ) )
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
HANDLE = lazy_pattern(
    rf"""(?<!/|(?!{UNSPACED})\w) @(?&name)(?:[.-](?&name))* (?P<server>@(?&name)(?:[.-](?&name))+)?
    (?(DEFINE) (?P<name> (?:(?!{UNSPACED}|\p{{Hangul}})\w)+ ) ) # a sentence may go straight on""",
    regex.VERBOSE,
)
NUMBER = lazy_pattern(r"\d+(?:[.,]\d+)*")
VERSION = lazy_pattern(r"\d+(?:\.\d+)+")
EMAIL = lazy_pattern(r"(?<![\w.+-])[\w.+-]++@\w+(?:[.-]\w+)+")
FENCED_OR_INLINE = r"```(?s:.*?)(?:```|\Z) | ^~~~(?s:.*?)(?:^~~~|\Z) | ``[^\n]+?`` | `[^`\n]+`"
CODE = lazy_pattern(
    FENCED_OR_INLINE
    + r"""
    | (?<=\n\r?\n)(?:(?:[ ]{4}|\t)(?![ ]*[-*+][ ]).*\n?)+""",
    regex.VERBOSE | regex.MULTILINE,
)
INSIDE_A_NAME = lazy_pattern(r"[.!?](?=[\w=/]|\./)")  # httpx.Client, a != b, ./photos
QUOTATION = lazy_pattern(
    r"""(?<!\w)"[^"\n]+" | “[^“”\n]+” | „[^„“\n]+“ | «[^«»\n]+» | ^>.*
    | (?<![\w'’])['‘](?!\s|\d0s|(?:em|til|cause|tis)\b)
      (?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,300}+ (?<!\s)['’](?!\w)""",
    regex.VERBOSE | regex.MULTILINE,
)


def graphemes(text: str) -> list[str]:
    return GRAPHEME.findall(text)


def links(text: str) -> list[Span]:
    return [Span(*match.span()) for match in LINK.finditer(text)]


def last_link(text: str) -> str:
    """The web address that the text ends with, if it stands after its last sentence."""
    last = regex.search(
        r"(?r)(?<=\S[ ]*\n\s*|[\p{STerm}…\p{Emoji_Presentation}]\s+)\S+(?=\s*\Z)", text
    )
    return last[0] if last and "://" in last[0] and LINK.fullmatch(last[0]) else ""


def without_addresses(text: str) -> str:
    """Without its links and handles."""
    return HANDLE.sub("", LINK.sub("", text))


def verbatim(text: str) -> list[Span]:
    """Links, handles, code and quotations: what a rule must leave alone."""
    patterns = (LINK, HANDLE, EMAIL, CODE, QUOTATION)
    return [Span(*match.span()) for pattern in patterns for match in pattern.finditer(text)]


def sentences(text: str) -> list[Span]:
    """Each sentence without the space around it. A line break also ends one."""
    unbreakable = [*links(text), *(Span(*match.span()) for match in CODE.finditer(text))]
    ends = {boundary["end_index"] for boundary in sentencex.get_sentence_boundaries("en", text)}
    ends -= {match.end() for match in INSIDE_A_NAME.finditer(text)}
    ends |= {match.start() for match in regex.finditer("\n", text)}
    ends -= {inside for span in unbreakable for inside in range(span.start + 1, span.end)}
    found, start = [], 0
    for end in sorted(ends | {len(text)}):
        piece = text[start:end]
        if piece.strip():
            found.append(Span(end - len(piece.lstrip()), start + len(piece.rstrip())))
        start = end
    return found
