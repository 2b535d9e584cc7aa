"""What Obsidian adds to Markdown, and what a vault says to leave out."""

import json
import logging
from pathlib import Path

import regex

from rejoinder.files import decode
from rejoinder.notes.records import Unreadable
from rejoinder.text.spans import FENCED_OR_INLINE

# Jupyter's, which notes name in prose. Two of them are no comment's ends.
MAGICS = r"(?:time|timeit|bash|sh|sql|capture|writefile|html|javascript|latex|prun|script)\b"
SYNTAX = regex.compile(
    f"(?P<code>{FENCED_OR_INLINE})"  # not indented code, which may be a list's paragraph
    rf"""
    | (?!%%{MAGICS}[^\n%]*%%{MAGICS})%%[^\n]*?%%  # a comment
    | (?<!\d)%%(?!{MAGICS})(?>%%[^\n]*?%%|[^%]+|%(?!%))*+%%  # a longer one; not from 100%%
    | ^(?P<unclosed>%%)(?!{MAGICS})
    | !\[\[[^\[\]\n]*\]\]  # an embed: its note is read by itself, unless it is private
    | \[\[(?:[^\[\]|\n]*\|(?P<shown>[^\[\]\n]*)
        | (?:[^\[\]\n]*/)?\#?(?P<shown>[^\[\]\#\n]*)[^\[\]\n]*)\]\]
    | (?<=^[ >]*>[ ]?)\[![\w-]+\][+-]?[ ]*(?P<title>.*)  # a callout's first line
    | (?<!\w)==(?P<shown>[^=\s](?:[^=\n]*[^=\s])?)==(?!\w) | [ ]\^[\w-]+$
    | (?P<apart>(?<=(?:^|[.!?:)][ ])(?:\#\S+[ ]+)*)(?=(?:\#\p{{L}}[\w/-]*+[ ]*+)++$))?
      (?<!\S)\#(?P<tag>\p{{L}}[\w/-]*)""",
    regex.VERBOSE | regex.MULTILINE,
)
FILTER_SECONDS = 0.1

logger = logging.getLogger(__name__)


def never_closed(opening: str, closing: str) -> Unreadable:
    """What follows may be meant as text, or as hidden."""
    return Unreadable(
        f"A line starts a comment with {opening}, and nothing ends it. "
        f"End it with {closing}, or put the mark in backticks."
    )


def as_markdown(text: str) -> tuple[str, list[str]]:
    """The text as a reader sees it, and its tags."""
    tags: list[str] = []

    def shown(match: regex.Match[str]) -> str:
        if match["unclosed"]:
            raise never_closed("%%", "%%")
        if tag := match["tag"]:
            tags.append(tag)
            return tag if match["apart"] is None else ""  # in a sentence, it is also a word
        if match["title"] is not None:
            return f"{match['title']}\n>" if match["title"] else ""
        return match["code"] or match["shown"] or ""

    return SYNTAX.sub(shown, text), tags


class Vaults:
    """The "Excluded files" of any vault that a path lies in."""

    def __init__(self) -> None:
        self._filters: dict[Path, list[tuple[str, regex.Pattern[str]]]] = {}

    def exclude(self, path: Path, *, folder: bool = False) -> bool:
        name = path.as_posix() + "/" * folder
        try:
            return any(
                pattern.search(name.removeprefix(root), timeout=FILTER_SECONDS)
                for root, pattern in self.filters_in(path.parent)
            )
        except TimeoutError:
            return True  # when in doubt, a note stays out

    def filters_in(self, folder: Path) -> list[tuple[str, regex.Pattern[str]]]:
        if folder not in self._filters:
            above = self.filters_in(folder.parent) if folder.parent != folder else []
            own = [(f"{folder.as_posix()}/", _pattern(each)) for each in _ignored(folder)]
            self._filters[folder] = above + own
        return self._filters[folder]


def _ignored(folder: Path) -> list[str]:
    settings = folder / ".obsidian" / "app.json"
    try:
        filters = json.loads(decode(settings.read_bytes())).get("userIgnoreFilters") or []
        return [each for each in filters if isinstance(each, str) and each.strip()]
    except OSError:
        return []
    except (ValueError, AttributeError, TypeError):
        logger.warning("%s can't be read, so its exclusions don't apply.", settings)
        return []


def _pattern(ignored: str) -> regex.Pattern[str]:
    """A path's beginning, or a regular expression between slashes."""
    if len(ignored) > 2 and ignored[0] == ignored[-1] == "/":
        try:
            return regex.compile(ignored[1:-1], regex.IGNORECASE)
        except regex.error:
            pass  # Obsidian's dialect differs a little
    return regex.compile(rf"\A{regex.escape(ignored)}", regex.IGNORECASE)
