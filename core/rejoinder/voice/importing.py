"""The user's replies, out of what they paste or upload and the archives that platforms give."""

import html
import json
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import regex

from rejoinder.errors import InvalidInput
from rejoinder.files import decode
from rejoinder.text.input import Row, is_only_a_header, json_rows, read_rows, table_rows

MAX_BYTES = 10 * 2**20
# Best first: in a table of posts and replies, "text" may be the other person's.
COLUMNS = (
    *(
        gap.join(filter(None, (whose, kind, part)))
        for whose in ("my", "our", "")
        for kind in ("reply", "replies", "response", "answer", "comment")
        for part in ("text", "")
        for gap in (" ", "_", "")
    ),
    *(
        "full_text",
        "tweet text",
        "post text",
        "text",
        "content",
        "body",
        "message",
        "tweet",
        "post",
    ),
)
HEADER_LINE = regex.compile(r"[^\n]*\t|[\w\",;|]+\n")  # as a spreadsheet copies or saves one
WRAPPED_LINE = regex.compile(r"(?m)^.{55,100}[\w,] *\n(?!\p{Lu}|\n)")
LEAD_IN = regex.compile(r".{0,54}[:,]")  # a greeting, or the line before a list
PUBLIC = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")
LEADING_HANDLES = regex.compile(r"\A(?:@\S+\s*)+")
HTML_PARAGRAPHS = regex.compile(r"\A<p>.*</p>\Z", regex.DOTALL)  # as Mastodon exports them
MAX_ARCHIVED_BYTES = 500 * 2**20  # of text; media is never read
ARCHIVED = regex.compile(r"(?i)(?:\A|[/\\])(?:outbox\.json|tweets?(?:-part\d+)?\.js)\Z")
X_ASSIGNMENT = regex.compile(r"\A\s*window\.YTD\.tweets?\.part\d+\s*=")


class Found(NamedTuple):
    """The replies in a file. Those of an archive come newest first, and may be too many to keep."""

    texts: list[str]
    archived: bool = False


def found_in_file(name: str, file: IO[bytes]) -> Found:
    head = file.read(MAX_BYTES + 1)
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return Found(_archived(name, _members(name, file)), archived=True)
    if ARCHIVED.search(name) or X_ASSIGNMENT.match(head[:200].decode("utf-8-sig", "ignore")):
        return Found(_archived(name, iter([head + file.read(MAX_ARCHIVED_BYTES)])), archived=True)
    return Found(replies_in_file(name, head))


def _members(name: str, file: IO[bytes]) -> Iterator[bytes]:
    """Only the files of posts. X keeps its direct messages in others."""
    if not file.seekable():
        raise InvalidInput("An archive can't be read from a pipe.", "Give its path instead.")
    zipped = zipfile.is_zipfile(file)
    file.seek(0)
    try:
        if zipped:
            with zipfile.ZipFile(file) as archive:
                for member in filter(ARCHIVED.search, archive.namelist()):
                    with archive.open(member) as part:
                        yield part.read(MAX_ARCHIVED_BYTES + 1)
        else:
            with tarfile.open(fileobj=file) as older:
                for entry in older:
                    if ARCHIVED.search(entry.name) and (kept := older.extractfile(entry)):
                        yield kept.read(MAX_ARCHIVED_BYTES + 1)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, OSError, EOFError, RuntimeError):
        raise InvalidInput(f"{name} is damaged or has a password.", "Download it again.") from None


def _archived(name: str, parts: Iterator[bytes]) -> list[str]:
    dated: list[tuple[str, str]] = []
    size = 0
    for data in parts:
        if (size := size + len(data)) > MAX_ARCHIVED_BYTES:
            raise InvalidInput(
                f"{name} has over {MAX_ARCHIVED_BYTES // 2**20} MB of posts.",
                "Unpack it, and import one part.",
            )
        try:
            text = data.decode(json.detect_encoding(data))
            posts = json.loads(X_ASSIGNMENT.sub("", text))
            dated += _on_x(posts) if isinstance(posts, list) else _on_mastodon(posts)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InvalidInput(f"The posts in {name} are damaged.", "Download it again.") from None
    if not (
        texts := [text for _, text in sorted(dated, key=lambda each: each[0], reverse=True) if text]
    ):
        raise InvalidInput(
            f"{name} has no public or unlisted replies in an outbox.json or a tweets.js.",
            "Give the archive as Mastodon or X made it.",
        )
    return texts


def _on_x(items: list[Any]) -> Iterator[tuple[str, str]]:
    """Each with what orders it: there, ids rise with time."""
    for tweet in (item.get("tweet", item) for item in items):
        if tweet.get("in_reply_to_status_id_str") and not tweet["full_text"].startswith("RT @"):
            text = LEADING_HANDLES.sub("", html.unescape(tweet["full_text"])).strip()
            yield tweet.get("id_str", "").zfill(30), text


def _on_mastodon(outbox: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for item in outbox["orderedItems"]:
        if _is_a_public_reply(Row(0, item)):
            yield str(item.get("published", "")), _plain(item["object"].get("content") or "")


def replies_in_file(name: str, data: bytes) -> list[str]:
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name} is over {MAX_BYTES // 2**20} MB.", "Keep the recent replies.")
    try:
        text = decode(data)
    except ValueError:
        raise InvalidInput(
            f"{name} is not readable text.", "Save it as CSV, JSON or text, in UTF-8."
        ) from None
    suffix = name.lower().rpartition(".")[2]
    if suffix in ("json", "jsonl", "ndjson"):
        return _texts(read_rows(text, ()))
    if suffix not in ("csv", "tsv"):
        return replies_in(text)
    if is_only_a_header(text, COLUMNS):
        raise InvalidInput(
            f"{name} has a header and no rows.", "Put a reply on each line below it."
        )
    if not (rows := table_rows(text, COLUMNS)):
        raise InvalidInput(
            f"{name} has no replies under a column called reply or text.",
            "Put one of those names above the column of your replies.",
        )
    return _texts(rows)


def replies_in(text: str) -> list[str]:
    """JSON or a table, if it is one; else a reply for each paragraph, or for each line."""
    text = text.replace("\r\n", "\n").strip()
    if text.startswith('{"'):
        return _texts(read_rows(text, ()))
    if rows := json_rows(text) or (HEADER_LINE.match(text) and table_rows(text, COLUMNS)):
        return _texts(rows)
    parts = regex.split(r"\n(?:[ \t]*(?:-{3,}[ \t]*)?\n)+", text)
    if len(parts) == 1 or _has_one_on_each_line(text, parts):
        parts = text.split("\n")
    return [regex.sub(r"\A[-*•] +", "", part.strip()) for part in parts if part.strip()]


def _has_one_on_each_line(text: str, paragraphs: list[str]) -> bool:
    """Its empty lines are strays: few beside its line breaks, which don't just wrap long lines."""
    ends = [line.strip() for each in paragraphs for line in each.split("\n")[:-1]]
    wrapped = len(WRAPPED_LINE.findall(text))
    if any(LEAD_IN.fullmatch(line) for line in ends):
        return False
    if regex.search(r"^[ \t]*-{3,}[ \t]*$", text, regex.MULTILINE):
        return False
    return len(ends) > 2 * (len(paragraphs) - 1) and wrapped <= len(ends) / 2


def _texts(rows: list[Row]) -> list[str]:
    if faulty := next((row for row in rows if row.fault), None):
        raise InvalidInput(f"Line {faulty.number} {faulty.fault}", "Correct it, and import again.")
    found = [_flattened(row) for row in rows if _is_a_public_reply(row)]
    if rows and not found:
        raise InvalidInput(
            "It has no public or unlisted replies, and no others are imported.",
            "Paste some replies that you wrote instead.",
        )
    worded = {name for each in found for name in each if regex.search(r"\p{L}", each[name])}
    column = next((name for name in COLUMNS if name in worded), None)
    named = worded | {name for each in found for name in each if name in COLUMNS}
    if rows and (not column or (column == "post" and len(named) > 1)):  # whose post?
        raise InvalidInput(
            "No row has a field called reply or text.", "Give your replies one of those names."
        )
    return [_plain(text) for fields in found if (text := fields.get(column or "", "").strip())]


def _is_a_public_reply(row: Row) -> bool:
    """As far as it says. A Mastodon archive holds every post, direct messages too."""
    inner = row.fields.get("object")
    post = {k.lower(): v for k, v in inner.items()} if isinstance(inner, dict) else row.fields
    activity = isinstance(inner, dict) or (inner and {"to", "cc", "type"} & row.fields.keys())
    if not activity and "attributedto" not in post:
        visibility = _flattened(row).get("visibility", "").strip().lower()
        return visibility in ("", "public", "unlisted")
    addressed = [(row.fields | post).get(name) for name in ("to", "cc")]
    audience = [each for to in addressed for each in (to if isinstance(to, list) else [to])]
    return bool(post.get("inreplyto")) and any(each in PUBLIC for each in audience)


def _flattened(row: Row) -> dict[str, str]:
    """Platforms' exports keep the text one level down, in `record`, `object` or `tweet`."""
    inner = [value for value in row.fields.values() if isinstance(value, dict)]
    return {
        name.lower(): value
        for fields in (*inner, row.fields)
        for name, value in fields.items()
        if isinstance(value, str)
    }


def _plain(text: str) -> str:
    if not HTML_PARAGRAPHS.match(text):
        return text
    from bs4 import BeautifulSoup

    lines = regex.sub(r"<br ?/?>|</p>", "\n", text)
    return LEADING_HANDLES.sub("", BeautifulSoup(lines, "html.parser").get_text().strip())
