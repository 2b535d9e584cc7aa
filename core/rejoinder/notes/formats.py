"""A note's file, in any of its formats, as passages that follow its structure."""

import io
import json
import logging
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import regex
import yaml
from frontmatter.default_handlers import YAMLHandler
from markdown_it import MarkdownIt
from markdown_it.token import Token
from semantic_text_splitter import TextSplitter

from rejoinder.files import decode
from rejoinder.notes.records import Private, Unreadable
from rejoinder.text.markdown import MAX_NESTING
from rejoinder.text.spans import FENCED_OR_INLINE

MAX_UNPACKED_BYTES = 200 * 2**20
NOT_THE_TEXT = "head, script, style, template, noscript, nav, footer, aside, svg, del, s, [hidden]"

logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def pdf_text(data: bytes) -> str:
    import pypdf

    try:
        text = "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages)
    except pypdf.errors.FileNotDecryptedError:
        raise Unreadable("The PDF needs a password. Save a copy without one.") from None
    except Exception:  # a damaged PDF can make pypdf raise nearly anything
        raise Unreadable("The PDF is damaged. Export it again.") from None
    if not text.strip():
        raise Unreadable("The PDF has no text; it may be a scan. Run it through OCR first.")
    return text.encode(errors="replace").decode()


def docx_html(data: bytes) -> str:
    import mammoth

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Unreadable("The Word file is too large once unpacked. Split it up.")
        return str(mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda image: []).value)
    except Unreadable:
        raise
    except Exception:  # as with a PDF
        raise Unreadable("The Word file is damaged or has a password. Save it again.") from None


def table_row(cells: list[str], header: list[str]) -> str:
    """With each cell named, so that the row can be read, and cut from its table, on its own."""
    if len(header) != len(cells) or not any(header):
        return " | ".join(cells)
    named = zip(header, cells, strict=True)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)


def html_markdown(html: str) -> tuple[str, str]:
    """The page's title, and its text."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    try:
        page = BeautifulSoup(io.StringIO(html), "lxml")
        title = page.title.get_text(" ", strip=True) if page.title else ""
        for element in page.select(f"title, {NOT_THE_TEXT}"):
            element.decompose()
        for raised in page.select("sup"):
            raised.insert_before("^")  # or 10 and 3 would make 103
        # A line for each row: a Markdown table can't hold ragged or nested ones.
        for table in reversed(page.select("table")):
            rows = [row.find_all(["td", "th"], recursive=False) for row in table.select("tr")]
            for block in table.select("p, div, br, li"):
                block.insert_before(" ")
            cells = [[" ".join(cell.get_text().split()) for cell in row] for row in rows]
            # Word seldom marks a header, and two columns are as often names beside their values.
            headed = len(rows) > 1 and (len(rows[0]) > 2 or all(c.name == "th" for c in rows[0]))
            headed = headed and any(len(row) == len(rows[0]) for row in rows[1:])
            lines = [table_row(row, cells[0] if headed else []) for row in cells[headed:]]
            captions = [caption.get_text(" ") for caption in table.select("caption")]
            table.clear()
            table.name = "div"
            table.extend([page.new_tag("div", string=line) for line in (*captions, *lines)])
        converter = MarkdownConverter(heading_style="atx", escape_misc=True, strip=["a", "img"])
        return title, converter.convert_soup(page)
    except RecursionError:
        raise Unreadable("The page is nested too deeply. Save it as text.") from None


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
    """The text under one heading."""

    heading: str
    text: str


@dataclass(frozen=True)
class Reading:
    """What was read from one note's file."""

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
