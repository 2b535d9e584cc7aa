"""Posts out of a CSV, JSON or JSON Lines file."""

import hashlib

from rejoinder.errors import InvalidInput
from rejoinder.files import decode
from rejoinder.platforms import platform_named
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.posts import Author, Post
from rejoinder.shapes import now
from rejoinder.text.limits import accept
from rejoinder.text.rows import UNCLOSED, Row, read_rows

MAX_BYTES = 10 * 2**20
MAX_ROWS = 5000
TEXT = ("text", "post", "content", "body", "message")
LINK = ("url", "link", "uri")


def rows_in(name: str, data: bytes) -> list[Row]:
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name} is over {MAX_BYTES // 2**20} MB.", "Split it up.")
    try:
        rows = read_rows(decode(data), (*TEXT, *LINK))
    except ValueError:
        raise InvalidInput(f"{name} is not readable text.", "Save it as CSV, in UTF-8.") from None
    if len(rows) > MAX_ROWS:
        raise InvalidInput(f"{name} has over {MAX_ROWS:,} rows.", "Split it up.")
    if not any(first_of(row, *TEXT, *LINK) or row.fault == UNCLOSED for row in rows):
        raise InvalidInput(
            f"{name} has no posts under a column or field called text or url.",
            "Give them one of those names.",
        )
    return rows


def first_of(row: Row, *names: str) -> str:
    values = (row.fields.get(name) for name in names)
    return next((value.strip() for value in values if isinstance(value, str) and value.strip()), "")


def opportunity_in(row: Row, profile_id: str, platform: str) -> Opportunity:
    """Its URI comes from its link or its words, so that a second import adds nothing."""
    text = accept(first_of(row, *TEXT) or row.text("text"), "post")
    url, handle = first_of(row, *LINK), first_of(row, "author", "handle").lstrip("@")
    digest = hashlib.sha256(ascii((url, handle, text)).encode()).hexdigest()[:20]
    uri = f"text:{digest}"
    author = Author(uri="", handle=handle)
    return Opportunity(
        profile_id=profile_id,
        platform=platform_named(first_of(row, "platform") or platform).name,
        text=text,
        origin="file",
        uri=uri,
        post=Post(uri=uri, id="", url=url, author=author, text=text, posted_at=now()),
    )
