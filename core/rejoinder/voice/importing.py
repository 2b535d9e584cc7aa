"""The user's real replies, out of whatever they paste or upload."""

import regex

from rejoinder.errors import InvalidInput
from rejoinder.files import decode
from rejoinder.text.rows import Row, json_rows, read_rows, table_rows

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
WRAPPED_LINE = regex.compile(r".{55,100}[\w,]")
PUBLIC = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")
LEADING_HANDLES = regex.compile(r"\A(?:@\S+\s*)+")
HTML_PARAGRAPHS = regex.compile(r"\A<p>.*</p>\Z", regex.DOTALL)  # as Mastodon exports them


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
    wrapped = sum(bool(WRAPPED_LINE.fullmatch(line)) for line in ends)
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
    if inner is None and "attributedto" not in post:
        return str(post.get("visibility") or "public").strip().lower() in ("public", "unlisted")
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
