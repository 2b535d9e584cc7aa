"""Web addresses as people type them, and where a folder's notes are published."""

from pathlib import Path
from urllib.parse import quote

import regex

from rejoinder.errors import InvalidInput
from rejoinder.notes.exclusions import resolved, unquoted
from rejoinder.notes.formats import SUFFIXES
from rejoinder.notes.records import Source
from rejoinder.text.input import accept
from rejoinder.text.spans import LINK

SCHEME = regex.compile(r"(?i)[a-z][a-z+]+://")
MAX_ADDRESS = 2000
FRONT_PAGES = ("index", "_index", "readme")
AS_THEY_ARE = (".html", ".htm", ".pdf", ".txt", ".csv", ".tsv", ".docx")
IN_A_REPOSITORY = regex.compile(r"/(?:blob|tree|src/branch)/")


def is_address(typed: str | Path) -> bool:
    """Not a path. Without a scheme, it is one only if no file has or might have that name."""
    text = _bare(str(typed))
    mistyped = text.lower().endswith(SUFFIXES) and not text.startswith("www.")  # todo.org
    bare = LINK.fullmatch(text) and not (mistyped or resolved(text).exists())
    return bool(SCHEME.match(text) or bare)


def web_address(typed: str | Path) -> str:
    from rejoinder.notes.web import absolute

    text = _bare(accept(str(typed), "address", limit=MAX_ADDRESS))
    if not (url := absolute("", text if SCHEME.match(text) else f"https://{text}")):
        raise InvalidInput(
            "That is not a public web address.",
            "Type it like https://example.org/docs/, with no name or password in it.",
        )
    return url


def published_at(source: Source, path: Path) -> str:
    """As MkDocs, Docusaurus, Hugo and Sphinx name a file's page, unless the address has a *."""
    if not source.address or path == Path(source.path):
        return source.address
    name, base = path.relative_to(source.path), source.address.rstrip("/")
    if "*" in base:
        return source.address.replace("*", quote(name.with_suffix("").as_posix()))
    if name.suffix.lower() in AS_THEY_ARE or IN_A_REPOSITORY.search(f"{base}/"):
        return f"{base}/{quote(name.as_posix())}"
    if name.suffix.lower() in (".rst", ".adoc", ".asciidoc", ".org"):
        return f"{base}/{quote(name.with_suffix('.html').as_posix())}"
    page = name.parent if name.stem.lower() in FRONT_PAGES else name.with_suffix("")
    return "/".join((base, *map(quote, page.parts), ""))


def _bare(typed: str) -> str:
    return unquoted(typed.strip()).strip("<>")
