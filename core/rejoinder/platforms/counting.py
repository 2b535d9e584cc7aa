"""Length as each platform counts it."""

import unicodedata

import regex

from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import HANDLE, LINK, graphemes

FIXED_LINK = "x" * 23  # Mastodon and X charge the same for every link
WEB_LINK = lazy_pattern(r"https?://(?P<host>[^/?#]+)/??(?P<rest>[/?#].+)?", regex.IGNORECASE)
EMOJI = lazy_pattern(r"[\p{Emoji_Presentation}\ufe0f\u20e3]|\p{Extended_Pictographic}\u200d")
LIGHT_ON_X = lazy_pattern(r"[\u0000-\u10ff\u2000-\u200d\u2010-\u201f\u2032-\u2037]")


def with_short_links(text: str) -> str:
    """The text as Bluesky's own app sends it; the full address travels beside it."""

    def shorten(link: regex.Match[str]) -> str:
        if not (parts := WEB_LINK.fullmatch(link[0])):
            return link[0]
        rest = parts["rest"] or ""
        return parts["host"] + (rest if len(rest) <= 15 else f"{rest[:13]}...")

    return LINK.sub(shorten, text)


def bluesky(text: str) -> int:
    return len(graphemes(with_short_links(text)))


def mastodon(text: str) -> int:
    text = LINK.sub(lambda link: FIXED_LINK if WEB_LINK.match(link[0]) else link[0], text)
    text = HANDLE.sub(lambda handle: handle[0].removesuffix(handle["server"] or ""), text)
    return len(graphemes(text))


def x(text: str) -> int:
    text = LINK.sub(FIXED_LINK, unicodedata.normalize("NFC", text))
    return sum(
        2 if EMOJI.search(grapheme) else 2 * len(grapheme) - len(LIGHT_ON_X.findall(grapheme))
        for grapheme in graphemes(text)
    )
