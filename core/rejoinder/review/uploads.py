"""Files as a batch of texts to rewrite."""

from collections.abc import Sequence
from pathlib import PurePath

from rejoinder.errors import InvalidInput
from rejoinder.files import decode


def texts_of(files: Sequence[tuple[str, bytes]]) -> dict[str, str]:
    if not files:
        raise InvalidInput("There is no file to rewrite.", "Choose one or more first.")
    texts: dict[str, str] = {}
    for number, (name, data) in enumerate(files, 1):
        try:
            twin = PurePath(name).with_stem(f"{PurePath(name).stem} ({number})").name
            texts[twin if name in texts else name] = decode(data)
        except ValueError as error:
            raise InvalidInput(f"{name} can't be read: {error}.", "Save it as UTF-8.") from None
    return texts
