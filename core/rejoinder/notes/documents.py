"""PDF, Word and HTML files, as text."""

import io
import logging
import re
import zipfile
from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rejoinder.notes.records import Unreadable

if TYPE_CHECKING:
    from bs4 import Tag

logging.getLogger("pypdf").setLevel(logging.CRITICAL)

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
AROUND_MATH = {"den": "/{}", "sup": "^{}", "sub": "_{}", "rad": "√{}", "d": "({})"}
MOST_MERGED = 100
COLUMN_LINES, COLUMN_WORDS = 3, 3.5  # the least of each, for text that is set in columns
MAX_UNPACKED_BYTES = 200 * 2**20
NOT_THE_TEXT = "title, head, script, style, template, noscript, svg, del, s"
AROUND_THE_TEXT = "nav, footer, aside"
ANCHOR = "\ufdd0"  # stands between a heading and its anchor; no text holds this character
HIDING_STYLE = re.compile(r"display *: *none|visibility *: *hidden", re.IGNORECASE)


def pdf_text(data: bytes) -> str:
    import pypdf

    try:
        text = "\n".join(map(_page_text, pypdf.PdfReader(io.BytesIO(data)).pages))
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
            file = _with_equations_as_text(archive)
        return str(mammoth.convert_to_html(file, convert_image=lambda image: []).value)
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


def html_markdown(html: str, *, whole: bool = False) -> tuple[str, str]:
    """The page's title, and its text. With `whole`, also its sidebars: a note's are callouts."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    try:
        page = BeautifulSoup(io.StringIO(html), "lxml")
        title = page.title.get_text(" ", strip=True) if page.title else ""
        without_hidden(page, NOT_THE_TEXT if whole else f"{NOT_THE_TEXT}, {AROUND_THE_TEXT}")
        for heading in () if whole else page.select("h1, h2, h3, h4, h5, h6"):
            if heading.get_text(strip=True):
                heading.append(ANCHOR + quote(_anchor_of(heading)))
        for link in page.select('a[href^="http://"], a[href^="https://"]'):
            if link.get_text().strip() not in ("", link["href"]):
                link.append(f" ({link['href']})")  # a reply may give it
        for raised in page.select("sup"):
            raised.insert_before("^")  # or 10 and 3 would make 103
        # A line for each row: a Markdown table can't hold ragged or nested ones.
        for table in reversed(page.select("table")):
            rows = [list(row.find_all(["td", "th"], recursive=False)) for row in table.select("tr")]
            for block in table.select("p, div, br, li"):
                block.insert_before(" ")
            lines = _table_lines(rows)
            captions = [caption.get_text(" ") for caption in table.select("caption")]
            table.clear()
            table.name = "div"
            table.extend([page.new_tag("div", string=line) for line in (*captions, *lines)])
        converter = MarkdownConverter(heading_style="atx", escape_misc=True, strip=["a", "img"])
        return title, converter.convert_soup(page)
    except RecursionError:
        raise Unreadable("The page is nested too deeply. Save it as text.") from None


def without_hidden(page: "Tag", others: str) -> None:
    for element in page.select(others):
        element.decompose()
    for element in page.select("[style], [hidden]"):
        if not element.decomposed and (
            element.has_attr("hidden") or HIDING_STYLE.search(str(element["style"]))
        ):
            element.decompose()


def _anchor_of(heading: "Tag") -> str:
    """Its own id, that of something inside it, or that of the section that it opens."""
    parent = heading.parent
    opens = parent and parent.find(re.compile(r"h[1-6]")) is heading
    section = parent and opens and "section" in (parent.name, *parent.get_attribute_list("class"))
    holders = (heading, *heading.select("[id], a[name]"), *([parent] if parent and section else []))
    return next((str(name) for each in holders if (name := each.get("id") or each.get("name"))), "")


def _page_text(page: Any) -> str:
    """A page that is drawn row by row has its columns side by side in each line."""
    if "/Contents" not in page:
        return ""
    lines = page.extract_text(
        extraction_mode="layout", layout_mode_strip_rotated=False
    ).splitlines()
    starts = Counter(
        gap.end() for line in lines for gap in re.finditer(r"(?<=\S) {3,}(?=\S)", line)
    )
    gutter = max(starts, key=lambda at: sum(starts[at + n] for n in (-1, 0, 1)), default=0)
    halves = [_halves(line, gutter) for line in lines]
    beside = [pair for pair in halves if pair and all(pair)]
    if len(beside) < COLUMN_LINES or not all(map(_is_prose, zip(*beside, strict=True))):
        return str(page.extract_text())
    read: list[str] = []
    right: list[str] = []
    for line, pair in zip(lines, halves, strict=True):
        if pair:
            read.append(pair[0])
            right.append(pair[1])
        else:  # a title across both
            read += [*right, line.strip()]
            right = []
    return "\n".join(" ".join(line.split()) for line in (*read, *right) if line)


def _halves(line: str, gutter: int) -> tuple[str, str] | None:
    """None if the line runs across the gutter."""
    for gap in re.finditer(r" {3,}|\Z", line):
        if gap.start() <= gutter and (gap.end() >= gutter - 3 or gap.end() == len(line)):
            return line[: gap.start()].strip(), line[gap.end() :].strip()
    return None


def _is_prose(column: tuple[str, ...]) -> bool:
    """A table's cells are short, each begins afresh, and they seldom make sentences."""
    if not any(re.search(r"\w[.!?](?: |$)", line) for line in column):
        return False
    run_on = fmean(line[0].islower() for line in column)
    return fmean(len(line.split()) for line in column) >= COLUMN_WORDS and run_on >= 1 / 3


def _with_equations_as_text(archive: zipfile.ZipFile) -> io.BytesIO:
    """Mammoth leaves equations out."""
    from lxml import etree

    def written(element: Any) -> str:
        name = str(element.tag).removeprefix(MATH)
        text = (element.text or "") if name == "t" else "".join(map(written, element))
        compound = name in ("num", "den", "sup", "rad") and re.search(r"\w[ +−-]", text)
        return text and AROUND_MATH.get(name, "{}").format(f"({text})" if compound else text)

    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as changed:
        for name in archive.namelist():
            data = b"" if "/media/" in name else archive.read(name)
            if name.endswith(".xml") and b"oMath" in data:
                root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
                for tag in ("oMathPara", "oMath"):
                    for equation in list(root.iter(MATH + tag)):
                        run = etree.Element(f"{WORD}r")
                        etree.SubElement(run, f"{WORD}t").text = written(equation)
                        equation.getparent().replace(equation, run)
                data = etree.tostring(root)
            changed.writestr(name, data)
    return copy


def _grid(rows: list[list["Tag"]]) -> list[list[str]]:
    """A merged cell is repeated in each place that it covers."""

    def span(cell: "Tag", name: str) -> range:
        given = str(cell.get(name, "")).strip()
        return range(min(int(given) or 1, MOST_MERGED) if re.fullmatch("[0-9]{1,9}", given) else 1)

    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[number]:
                column += 1
            text, across = " ".join(cell.get_text().split()), span(cell, "colspan")
            for below in grid[number : number + len(span(cell, "rowspan"))]:
                below |= dict.fromkeys((column + n for n in across), text)
    return [[row[column] for column in sorted(row)] for row in grid]


def _table_lines(rows: list[list["Tag"]]) -> list[str]:
    cells = _grid(rows)
    # A row that is one merged cell is a title.
    titles = [row[0] for row in cells[:1] if len(row) > 1 and len(rows[0]) == 1]
    cells, rows = cells[len(titles) :], rows[len(titles) :]
    # Word seldom marks a header, and two columns are as often names beside their values.
    headed = len(rows) > 1 and (len(cells[0]) > 2 or all(cell.name == "th" for cell in rows[0]))
    headed = headed and any(len(row) == len(cells[0]) for row in cells[1:])
    return [*titles, *(table_row(row, cells[0] if headed else []) for row in cells[headed:])]
