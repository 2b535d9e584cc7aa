"""The one gate that typed or pasted text passes on its way in."""

from rejoinder.errors import InvalidInput

MAX_CHARACTERS = 10_000


def accept(text: str, what: str, *, may_be_empty: bool = False, limit: int = MAX_CHARACTERS) -> str:
    if len(text) > limit:
        raise InvalidInput(
            f"The {what} has {len(text):,} characters; the limit is {limit:,}.",
            "Keep only the part that matters.",
        )
    if not may_be_empty and not text.strip():
        raise InvalidInput(f"The {what} is empty.", "Type or paste some text.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"The {what} holds a broken character at position {error.start}.",
            "Remove it, or copy the text again as UTF-8.",
        ) from None
    return text
