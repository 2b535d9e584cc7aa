"""Bluesky's rich text: a link, mention or tag is a range of UTF-8 bytes."""

from collections.abc import Callable
from typing import Any

import regex

from rejoinder.platforms import PLATFORMS
from rejoinder.platforms.counting import with_short_links
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import HANDLE, LINK, graphemes

TAG = lazy_pattern(r"(?<![^\s(])[#＃](?P<tag>(?=\w*\p{L})\w+(?:-\w+)*)")
MAX_TAG = 64

Facet = dict[str, Any]


def as_posted(text: str) -> str:
    """Links stay as they were typed, unless the text only fits with them shortened."""
    bluesky = PLATFORMS["bluesky"]
    fits = len(graphemes(text)) <= bluesky.limit and len(text.encode()) <= (bluesky.byte_limit or 0)
    return text if fits else with_short_links(text)


def rich_text(text: str, did_of: Callable[[str], str | None]) -> tuple[str, list[Facet]]:
    """The text as posted, and its facets. A handle that is nobody's stays plain."""
    shortened, posted, done = as_posted(text) != text, "", 0
    facets: list[Facet] = []
    matches = (match for pattern in (LINK, HANDLE, TAG) for match in pattern.finditer(text))
    for match in sorted(matches, key=lambda match: match.start()):
        if match.start() < done or not (feature := _feature(match, did_of)):
            continue
        posted += text[done : match.start()]
        start = len(posted.encode())
        posted += with_short_links(match[0]) if shortened else match[0]
        index = {"byteStart": start, "byteEnd": len(posted.encode())}
        facets.append({"index": index, "features": [feature]})
        done = match.end()
    return posted + text[done:], facets


def with_full_links(text: str, facets: list[Facet]) -> str:
    """The reverse, for a post that is read: a shortened link leads nowhere."""
    data = text.encode(errors="replace")
    for facet in sorted(facets, key=lambda facet: -facet["index"]["byteStart"]):
        start, end = facet["index"]["byteStart"], facet["index"]["byteEnd"]
        for feature in facet["features"]:
            if "uri" in feature and data[start:end].endswith(b"..."):
                data = data[:start] + feature["uri"].encode(errors="replace") + data[end:]
    return data.decode(errors="replace")


def _feature(match: regex.Match[str], did_of: Callable[[str], str | None]) -> Facet | None:
    kind, said = "app.bsky.richtext.facet#", match[0]
    if match.re.pattern == LINK.pattern:
        return {"$type": f"{kind}link", "uri": said if "://" in said else f"https://{said}"}
    if match.re.pattern == TAG.pattern:
        return {"$type": f"{kind}tag", "tag": match["tag"]} if len(said) <= MAX_TAG else None
    did = "." in said and not match["server"] and did_of(said[1:].lower())
    return {"$type": f"{kind}mention", "did": did} if did else None
