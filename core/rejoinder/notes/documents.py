"""PDF, Word and HTML files, as text."""

import io
import logging
import zipfile

from rejoinder.notes.records import Unreadable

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
