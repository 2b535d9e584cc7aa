from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rejoinder.records.drafts import Fix
from rejoinder.text.spans import Span

# Stands for each character of a link, handle, code or quotation, so that no pattern matches there.
MASK = "\ufffc"

Finding = tuple[Span, Fix | None]


@dataclass(frozen=True)
class Rule:
    id: str
    message: str  # read by the user, and by the model when it is asked again
    find: Callable[[str], Iterable[Finding]]  # given the masked text
    hits: tuple[str, ...]
    misses: tuple[str, ...]
