"""A note's file, in any of its formats, as passages that follow its structure."""

import json
import logging
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import regex
import yaml
from frontmatter.default_handlers import YAMLHandler
from markdown_it import MarkdownIt
from markdown_it.token import Token
from semantic_text_splitter import TextSplitter

from rejoinder.files import decode
from rejoinder.notes import markup
from rejoinder.notes.documents import ANCHOR, docx_html, html_markdown, pdf_text, table_row
from rejoinder.notes.records import Private, Unreadable
from rejoinder.text.input import table_rows
from rejoinder.text.markdown import MAX_NESTING
from rejoinder.text.spans import FENCED_OR_INLINE

# Jupyter's, which notes name in prose. Two of them are no comment's ends.
MAGICS = r"(?:time|timeit|bash|sh|sql|capture|writefile|html|javascript|latex|prun|script)\b"
PLAIN = r"(?:[^%]++|%(?!%))*+"
SYNTAX = regex.compile(
    f"(?P<code>{FENCED_OR_INLINE})"  # not indented code, which may be a list's paragraph
    rf"""
    | (?!%%{MAGICS}[^\n%]*%%{MAGICS})%%[^\n]*?%%  # a comment
    | (?<!\d)%%(?!{MAGICS})(?>%%[^\n]*?%%|[^%]+|%(?!%))*+%%  # a longer one; not from 100%%
    | %%{MAGICS}{PLAIN}%%(?!\w)(?=(?:{PLAIN}%%{PLAIN}%%)*+{PLAIN}\Z)  # one that opens like a magic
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
        name = path.as_posix() + ("/" if folder else "")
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


READER = 6  # raise it when the same file would give other passages
MAX_BYTES = 25 * 1024 * 1024
MARKDOWN = (".md", ".markdown", ".mdx")
TEXT = (*MARKDOWN, ".txt", ".text")
AS_MARKDOWN = {
    ".adoc": markup.from_asciidoc,
    ".asciidoc": markup.from_asciidoc,
    ".org": markup.from_org,
    ".ipynb": markup.from_notebook,
}
TABLES = (".csv", ".tsv")
SUFFIXES = (*TEXT, *AS_MARKDOWN, *TABLES, ".rst", ".pdf", ".docx", ".html", ".htm")
QUESTIONS, ANSWERS = ("question", "questions", "q"), ("answer", "answers", "a")
PASSAGE_CHARACTERS = 1000  # about the 256 tokens that the embedder reads
HEADING_CHARACTERS = 200
MAX_LABELS = 12
# Not 2024-01-05, nor scan-0042.
WORDY_NAME = re.compile(r"(?<![^\W_])[^\W\d_]{4,}(?![^\W_]|-\w?\d)")
# Read from the raw lines, so that a typo elsewhere in the block can't publish the note.
FRONT_MATTER = re.compile(r"\s*(?:---|\+\+\+).*?(?:\n(?:---|\+\+\+|\.\.\.)|\Z)", re.DOTALL)
PRIVATE = re.compile(r"""(?im)^[ \t]*["']?private["']? *[:=][\s"'\[-]*(?:true|yes|on)\b""")
DATE_PROPERTIES = ("updated", "modified", "lastmod", "date", "created")
ISO_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d-\d\d-\d\d(?!\d)")
PROPERTY = re.compile(r"""(?m)^(["']?\w[\w -]{0,40}["']?:)(?:[ \t]+(.*)|$)""")
# A browser would take the rest of the page for one of these, where prose only names it.
NAMED_TAG = re.compile(
    r"<(script|style|title|textarea|iframe|noscript|xmp|plaintext"
    r"|template|head|svg|nav|footer|aside|s)(?![\w-])",
    re.IGNORECASE,
)
FENCE = re.compile(r"(?ms)(^```\n.*?^```$)")
LINE_END_SPACE = re.compile(r"(?<![ \t])[ \t]+$", re.MULTILINE)
# A line that ends no sentence, before one that starts no list item: the width broke it.
WRAPPED_LINE = re.compile(r"(?<=[^\s.!?:])[ \t]*\n[ \t]*(?![-*•]\s|\d+[.)]\s)(?=\S)")


@dataclass(frozen=True)
class Section:
    """The text under one heading."""

    heading: str
    text: str
    anchor: str = ""  # the heading's, on the published page


@dataclass(frozen=True)
class Reading:
    """What was read from one note's file."""

    title: str
    passages: list[Section]
    tags: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # the file's, and the note's aliases
    dated: date | None = None  # by its front matter or its file's name
    asked: str = ""  # the question that it answers, in a stranger's words


def check_readable(name: str, size: int) -> None:
    if Path(name).suffix.lower() not in SUFFIXES:
        raise Unreadable("It is of a kind that can't be read. Save it as Markdown, text or PDF.")
    if size > MAX_BYTES:
        raise Unreadable(f"It is over the limit of {MAX_BYTES // 2**20} MB. Split it up.")


def read_note(path: Path, *, even_private: bool = False) -> Reading:
    check_readable(path.name, path.stat().st_size)
    return read_bytes(path.stem, path.suffix.lower(), path.read_bytes(), even_private=even_private)


def read_bytes(stem: str, suffix: str, data: bytes, *, even_private: bool = False) -> Reading:
    title, tags, aliases = "", [], []
    properties: dict[str, Any] = {}
    if suffix in MARKDOWN:
        properties, body = _front_matter(_decoded(data, even_private))
        title = _whole(_scalars(properties.get("title")))
        body = markup.from_mdx(body) if suffix == ".mdx" else body
        body, inline_tags = as_markdown(markup.without_site_markup(body))
        tags = [*_listed(properties.get("tags") or properties.get("tag"), r"[,\s]+"), *inline_tags]
        aliases = _listed(properties.get("aliases"), ",")
        sections = list(_markdown_sections(body, title))
    elif suffix in AS_MARKDOWN:
        sections = list(_markdown_sections(AS_MARKDOWN[suffix](_decoded(data)), title))
    elif suffix in TABLES:
        title, sections = stem, _questions_and_answers(_decoded(data))
    elif suffix in (".docx", ".html", ".htm", ".rst"):
        html = docx_html(data) if suffix == ".docx" else _decoded(data)
        title, body = html_markdown(markup.rst_html(html) if suffix == ".rst" else html)
        sections = list(_markdown_sections(body.replace("\xa0", " "), title))
    else:
        text = pdf_text(data) if suffix == ".pdf" else _decoded(data, even_private)
        sections = [Section("", WRAPPED_LINE.sub(" ", text))]
    passages = [
        Section(_whole(section.heading)[-HEADING_CHARACTERS:], chunk, section.anchor)
        for section in sections
        for chunk in passages_of(_whole(section.text))
    ]
    if not passages:
        raise Unreadable("It holds no text.")
    heading = passages[0].heading.partition(" > ")[0]
    # In a vault, the file's name is often the note's only title.
    name = [stem] if WORDY_NAME.search(stem) and stem.lower() not in heading.lower() else []
    tags = list(dict.fromkeys(tag.lstrip("#").lower() for tag in tags))[:MAX_LABELS]
    names = [*name, *aliases[:MAX_LABELS]]
    dated = first_date(*(properties.get(each) for each in DATE_PROPERTIES), stem)
    asked = _whole(_scalars(properties.get("asked")))[:HEADING_CHARACTERS]
    return Reading(title or heading or stem, passages, tags, names, dated, asked)


def passages_of(text: str) -> list[str]:
    """A block of code stays whole. One that is longer than a passage is cut between its lines."""
    splitter, passages = TextSplitter(PASSAGE_CHARACTERS), list[str]()
    for number, part in enumerate(FENCE.split(text)):
        pieces = splitter.chunks(part)
        if number % 2 and len(pieces) > 1:
            lines = TextSplitter(PASSAGE_CHARACTERS - 8, trim=False).chunks(part[4:-3])
            pieces = [f"```\n{each.strip(chr(10))}\n```" for each in lines if each.strip()]
        if passages and pieces and len(passages[-1]) + len(pieces[0]) + 2 <= PASSAGE_CHARACTERS:
            pieces[0] = f"{passages.pop()}\n\n{pieces[0]}"
        passages += pieces
    return passages


def _questions_and_answers(text: str) -> list[Section]:
    """No other table is read: most are lists of people or figures, and no knowledge."""
    rows = table_rows(text, QUESTIONS)
    if faulty := next((row for row in rows if row.fault), None):
        raise Unreadable(f"Line {faulty.number} {faulty.fault}")

    def cell(fields: dict[str, str], names: Iterable[str]) -> str:
        return next((fields[name].strip() for name in names if name in fields), "")

    pairs = [(cell(row.fields, QUESTIONS), cell(row.fields, ANSWERS)) for row in rows]
    if not any(answer for _, answer in pairs):
        raise Unreadable("It has no rows under columns called question and answer.")
    return [Section(" ".join(question.split()), answer) for question, answer in pairs if answer]


def fingerprint(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""  # reading it will name the cause
    return f"{READER}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_private(path: Path) -> bool:
    try:
        if path.is_file() and path.suffix.lower() in TEXT:
            check_readable(path.name, path.stat().st_size)
            _decoded(path.read_bytes())
    except (Unreadable, OSError) as reason:
        return isinstance(reason, Private)
    return False


def first_date(*values: object) -> date | None:
    for written in ISO_DATE.findall(" ".join(map(_scalars, values))):
        with suppress(ValueError):
            return date.fromisoformat(written)
    return None


def _scalars(value: object) -> str:
    """Nothing nested: YAML's aliases can make that endless."""
    items = value if isinstance(value, list) else [value]
    return " ".join(item for item in items if isinstance(item, str))


def _listed(value: object, separator: str) -> list[str]:
    """A property as a YAML list, or as one line."""
    items = value if isinstance(value, list) else re.split(separator, _scalars(value))
    return [
        _whole(item).strip()[:HEADING_CHARACTERS]
        for item in items
        if isinstance(item, str) and item.strip()
    ]


def _whole(text: str) -> str:
    """A YAML escape or a PDF may give an emoji as two halves, or as only one."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _decoded(data: bytes, even_private: bool = False) -> str:
    try:
        text = LINE_END_SPACE.sub("", decode(data).replace("\xa0", " "))
    except ValueError:
        raise Unreadable("It is not readable text. Save it again as UTF-8.") from None
    if not even_private and (head := FRONT_MATTER.match(text)) and PRIVATE.search(head[0]):
        raise Private("It is marked private.")
    return text


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    text = text.strip()
    toml = text.startswith("+++")
    handler = YAMLHandler(re.compile(r"(?m)^\+{3}\s*$")) if toml else YAMLHandler()
    try:
        head, body = handler.split(text) if handler.detect(text) else ("", text)
    except ValueError:  # a rule at the top, with no second one
        return {}, text
    if toml:
        with suppress(ValueError, RecursionError):
            found = tomllib.loads(head).items()
            return {k.lower(): str(v) if isinstance(v, date) else v for k, v in found}, body
        return {}, body
    if not PROPERTY.match(re.sub(r"\A(?:\s|#.*\n)*", "", head)):
        return {}, text  # prose between two rules
    for written in (head, PROPERTY.sub(_quoted, head)):
        with suppress(yaml.YAMLError, RecursionError):
            properties = yaml.load(written, yaml.BaseLoader)  # every value stays a string
            if isinstance(properties, dict):
                return {str(name).lower(): value for name, value in properties.items()}, body
    lines = (line for line in head.splitlines() if line[:1].isalpha())
    return {}, body if all(map(PROPERTY.match, lines)) else text


def _quoted(line: re.Match[str]) -> str:
    """People leave a title with a colon in it unquoted, which YAML refuses."""
    plain = not line[2] or re.fullmatch(r"""\[.*\]|".*"|'.*'|[|>][+-]?""", line[2])
    return line[0] if plain else f"{line[1]} {json.dumps(line[2], ensure_ascii=False)}"


def _with_html_as_shown(tokens: list[Token]) -> list[Token]:
    """HTML can hide or tabulate what follows it, so such a note is read as the page it makes."""
    tags = [
        (tag, token)
        for token in tokens
        for tag in (token, *(token.children or ()))
        if tag.type.startswith("html_")
    ]
    for tag, token in tags:
        if tag is token and tag.content.lstrip().startswith("<!--") and "-->" not in tag.content:
            raise never_closed("<!--", "-->")
        named = NAMED_TAG.match(tag.content) if tag is not token else None
        if named and f"</{named[1].lower()}" not in token.content.lower():
            tag.type = "text"
    if not tags:
        return tokens
    page = _parser().renderer.render(tokens, _parser().options, {})
    return _parser().parse(html_markdown(page, whole=True)[1].replace("\xa0", " "))


def _markdown_sections(text: str, title: str) -> Iterator[Section]:
    headings, anchors = {0: title}, {0: ""}
    taken: set[str] = set()
    blocks: list[str] = []
    rows: list[list[str]] = []  # of the table that is being read

    def section() -> Section:
        trail = dict.fromkeys(filter(None, headings.values()))
        return Section(" > ".join(trail), "".join(blocks).strip(), anchors[max(headings)])

    opener = Token("", "", 0)
    tokens = _parser().parse(text)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        raise Unreadable("Its lists or quotations are nested too deeply. Flatten them.")
    number = ""  # of the list item that is about to be read
    for token in _with_html_as_shown(tokens):
        if token.type == "list_item_open" and token.info:
            number += f"{token.info}{token.markup} "
        elif token.type == "inline" and opener.type == "heading_open":
            level = int(opener.tag[1])
            if not blocks and level <= max(headings):
                blocks.append(headings[max(headings)])  # a heading alone may be the whole note
            yield section()
            headings = {above: name for above, name in headings.items() if above < level}
            name, marked, anchor = _plain(token).partition(ANCHOR)
            anchor = anchor.partition(ANCHOR)[0].strip() if marked else _slug(name)
            # Each tool numbers a repeated heading its own way. The title needs no anchor.
            own = anchor and anchor not in taken and (taken or level > 1)
            anchors[level] = anchor if own else anchors[max(headings)]
            headings[level] = name.strip()
            taken.add(anchor)
            blocks = []
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and rows:
            rows[-1].append(_plain(token))
        elif token.type == "table_close":
            lines = [table_row(row, rows[0]) for row in rows[1:]] or [table_row(rows[0], [])]
            blocks.append("\n".join(lines) + "\n\n")
            rows = []
        elif token.type == "inline":
            blocks.append(number + _plain(token) + ("\n" if opener.hidden else "\n\n"))
            number = ""
        elif token.type == "fence":
            blocks.append(f"```\n{token.content}```\n\n")
        elif token.type == "code_block":
            blocks.append(f"{token.content}\n")
        elif token.type == "list_item_close" and number:  # as in "- 1998."
            blocks.append(f"{number.strip()}\n")
            number = ""
        opener = token
    if not blocks and max(headings):
        blocks.append(headings[max(headings)])
    yield section()


def _slug(heading: str) -> str:
    return quote(re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", heading.lower()).strip()))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable("table")


def _plain(inline: Token) -> str:
    pieces = {"softbreak": " ", "hardbreak": "\n", "image": ""}
    text, address = "", ""
    for child in inline.children or []:
        if child.type == "link_open":
            address = str(child.attrs["href"])
        elif child.type == "link_close":
            if address.startswith(("https://", "http://")) and not text.endswith(address):
                text += f" ({address})"  # a reply may give it
        elif child.type == "text":
            text += re.sub(" {2,}", " ", child.content)
        else:
            text += pieces.get(child.type, child.content)
    return text
