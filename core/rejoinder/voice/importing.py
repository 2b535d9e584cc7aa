"""The user's replies, out of what they paste or upload and the archives that platforms give."""

import html
import json
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import IO, Any, NamedTuple

import regex

from rejoinder.errors import InvalidInput
from rejoinder.files import decode
from rejoinder.notes.replies import PublicReply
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
X_TIME = "%a %b %d %H:%M:%S %z %Y"
EVER = datetime.fromtimestamp(0, UTC)
CAR = regex.compile(rb"(?s).\xa2eroots")  # how Bluesky's export begins
X_ASSIGNMENT = regex.compile(r"\A\s*window\.YTD\.tweets?\.part\d+\s*=")


class Found(NamedTuple):
    """The replies in a file. Only an archive says which are public; they come newest first."""

    texts: list[str]
    public: Sequence[PublicReply] = ()

    @classmethod
    def archived(cls, replies: Iterable[PublicReply]) -> "Found":
        public = sorted(replies, key=lambda each: each.posted_at, reverse=True)
        public = [each for each in public if each.text]
        return cls([each.text for each in public], public)


def found_in_file(name: str, file: IO[bytes]) -> Found:
    head = file.read(MAX_BYTES + 1)
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return _archived(name, _members(name, file))
    if (
        CAR.match(head)
        or ARCHIVED.search(name)
        or X_ASSIGNMENT.match(head[:200].decode("utf-8-sig", "ignore"))
    ):
        return _archived(name, iter([head + file.read(MAX_ARCHIVED_BYTES)]))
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


def _archived(name: str, parts: Iterator[bytes]) -> Found:
    replies: list[PublicReply] = []
    size = 0
    for data in parts:
        if (size := size + len(data)) > MAX_ARCHIVED_BYTES:
            raise InvalidInput(
                f"{name} has over {MAX_ARCHIVED_BYTES // 2**20} MB of posts.",
                "Unpack it, and import one part.",
            )
        try:
            replies += _on_bluesky(data) if CAR.match(data) else _in_json(data)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InvalidInput(f"The posts in {name} are damaged.", "Download it again.") from None
    if not (found := Found.archived(replies)).texts:
        raise InvalidInput(
            f"{name} has no public or unlisted replies in an outbox.json, tweets.js or repo.car.",
            "Give the archive as its platform made it.",
        )
    return found


def _on_bluesky(car: bytes) -> Iterator[PublicReply]:
    from rejoinder.social.bluesky import replies_in_repository

    for text, posted_at in replies_in_repository(car):
        yield PublicReply(LEADING_HANDLES.sub("", text).strip(), posted_at)


def _in_json(data: bytes) -> Iterator[PublicReply]:
    posts = json.loads(X_ASSIGNMENT.sub("", data.decode(json.detect_encoding(data))))
    return _on_x(posts) if isinstance(posts, list) else _on_mastodon(posts)


def _on_x(items: list[Any]) -> Iterator[PublicReply]:
    for tweet in (item.get("tweet", item) for item in items):
        if tweet.get("in_reply_to_status_id_str") and not tweet["full_text"].startswith("RT @"):
            text = LEADING_HANDLES.sub("", html.unescape(tweet["full_text"])).strip()
            for link in tweet.get("entities", {}).get("urls", ()):
                text = text.replace(link["url"], link.get("expanded_url") or link["url"])
            posted = tweet.get("created_at")
            yield PublicReply(text, datetime.strptime(posted, X_TIME) if posted else EVER)  # noqa: DTZ007


def _on_mastodon(outbox: dict[str, Any]) -> Iterator[PublicReply]:
    for item in outbox["orderedItems"]:
        if _is_a_public_reply(Row(0, item)):
            posted = item.get("published") or item["object"].get("published")
            posted_at = datetime.fromisoformat(posted).astimezone(UTC) if posted else EVER
            yield PublicReply(_plain(item["object"].get("content") or ""), posted_at)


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
    local_only = post.get("localonly") or post.get("local_only")
    return (
        bool(post.get("inreplyto")) and not local_only and any(each in PUBLIC for each in audience)
    )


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
