"""A note's file, as passages that follow its structure."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler
from markdown_it import MarkdownIt
from markdown_it.token import Token
from semantic_text_splitter import TextSplitter

from rejoinder.files import decode
from rejoinder.notes.documents import docx_html, html_markdown, pdf_text, table_row
from rejoinder.notes.obsidian import as_markdown, never_closed
from rejoinder.notes.records import Private, Unreadable
from rejoinder.text.markdown import MAX_NESTING

READER = 4  # raise it when the same file would give other passages
MAX_BYTES = 25 * 1024 * 1024
MARKDOWN = (".md", ".markdown")
TEXT = (*MARKDOWN, ".txt", ".text")
SUFFIXES = (*TEXT, ".pdf", ".docx", ".html", ".htm")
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
HTML_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<[^<>]*>", re.DOTALL)
GLUING_TAGS = {"br": " ", "sup": "^"}  # with nothing in their place, 10 and 3 would make 103
LINE_END_SPACE = re.compile(r"(?<![ \t])[ \t]+$", re.MULTILINE)
# A line that ends no sentence, before one that starts no list item: the width broke it.
WRAPPED_LINE = re.compile(r"(?<=[^\s.!?:])[ \t]*\n[ \t]*(?![-*•]\s|\d+[.)]\s)(?=\S)")


@dataclass(frozen=True)
class Section:
    heading: str
    text: str


@dataclass(frozen=True)
class Reading:
    title: str
    passages: list[Section]
    tags: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # the file's, and the note's aliases
    dated: date | None = None  # by its front matter or its file's name


def check_readable(name: str, size: int) -> None:
    if Path(name).suffix.lower() not in SUFFIXES:
        raise Unreadable("It is not Markdown, text, PDF, DOCX or HTML. Save it as one of those.")
    if size > MAX_BYTES:
        raise Unreadable(f"It is over the limit of {MAX_BYTES // 2**20} MB. Split it up.")


def read_note(path: Path, *, even_private: bool = False) -> Reading:
    check_readable(path.name, path.stat().st_size)
    data, suffix = path.read_bytes(), path.suffix.lower()
    title, tags, aliases = "", [], []
    properties: dict[str, Any] = {}
    if suffix in MARKDOWN:
        properties, body = _front_matter(_decoded(data, even_private))
        title = _whole(_scalars(properties.get("title")))
        body, inline_tags = as_markdown(body)
        tags = [*_listed(properties.get("tags") or properties.get("tag"), r"[,\s]+"), *inline_tags]
        aliases = _listed(properties.get("aliases"), ",")
        sections = list(_markdown_sections(body, title))
    elif suffix in (".docx", ".html", ".htm"):
        title, body = html_markdown(docx_html(data) if suffix == ".docx" else _decoded(data))
        sections = list(_markdown_sections(body.replace("\xa0", " "), title))
    else:
        text = pdf_text(data) if suffix == ".pdf" else _decoded(data, even_private)
        sections = [Section("", WRAPPED_LINE.sub(" ", text))]
    splitter = TextSplitter(PASSAGE_CHARACTERS)
    passages = [
        Section(_whole(section.heading)[-HEADING_CHARACTERS:], chunk)
        for section in sections
        for chunk in splitter.chunks(_whole(section.text))
    ]
    if not passages:
        raise Unreadable("It holds no text.")
    heading = passages[0].heading.partition(" > ")[0]
    # In a vault, the file's name is often the note's only title.
    name = (
        [path.stem]
        if WORDY_NAME.search(path.stem) and path.stem.lower() not in heading.lower()
        else []
    )
    tags = list(dict.fromkeys(tag.lstrip("#").lower() for tag in tags))[:MAX_LABELS]
    names = [*name, *aliases[:MAX_LABELS]]
    dated = _first_date(*(properties.get(each) for each in DATE_PROPERTIES), path.stem)
    return Reading(title or heading or path.stem, passages, tags, names, dated)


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


def _first_date(*values: object) -> date | None:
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
    handler = YAMLHandler()
    text = text.strip()
    try:
        head, body = handler.split(text) if handler.detect(text) else ("", text)
    except ValueError:  # a rule at the top, with no second one
        return {}, text
    try:
        properties = yaml.load(head, yaml.BaseLoader)  # every value stays a string
    except (yaml.YAMLError, RecursionError):
        return {}, body
    if not isinstance(properties, dict):
        return {}, text
    return {str(name).lower(): value for name, value in properties.items()}, body


def _markdown_sections(text: str, title: str) -> Iterator[Section]:
    headings = {0: title}
    blocks: list[str] = []
    rows: list[list[str]] = []  # of the table that is being read

    def section() -> Section:
        trail = dict.fromkeys(filter(None, headings.values()))
        return Section(" > ".join(trail), "".join(blocks).strip())

    opener = Token("", "", 0)
    tokens = _parser().parse(text)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        raise Unreadable("Its lists or quotations are nested too deeply. Flatten them.")
    for token in tokens:
        if token.type == "inline" and opener.type == "heading_open":
            level = int(opener.tag[1])
            if not blocks and level <= max(headings):
                blocks.append(headings[max(headings)])  # a heading alone may be the whole note
            yield section()
            headings = {above: name for above, name in headings.items() if above < level}
            headings[level] = _plain(token)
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
            blocks.append(_plain(token) + ("\n" if opener.hidden else "\n\n"))
        elif token.type == "fence":
            blocks.append(f"```\n{token.content}```\n\n")
        elif token.type == "code_block":
            blocks.append(f"{token.content}\n")
        elif token.type == "html_block":
            if token.content.lstrip().startswith("<!--") and "-->" not in token.content:
                raise never_closed("<!--", "-->")
            blocks.append(f"{HTML_MARKUP.sub('', token.content)}\n")
        opener = token
    if not blocks and max(headings):
        blocks.append(headings[max(headings)])
    yield section()


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable("table")


def _plain(inline: Token) -> str:
    pieces = {"softbreak": " ", "hardbreak": "\n", "image": "", "html_inline": ""}
    text, address = "", ""
    for child in inline.children or []:
        if child.type == "link_open":
            address = str(child.attrs["href"])
        elif child.type == "link_close":
            if address.startswith(("https://", "http://")) and not text.endswith(address):
                text += f" ({address})"  # a reply may give it
        elif child.type == "html_inline" and not child.content.startswith("</"):
            text += GLUING_TAGS.get(child.content.strip("</ >").lower(), "")
        else:
            text += pieces.get(child.type, child.content)
    return text
