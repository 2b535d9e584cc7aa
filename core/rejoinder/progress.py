"""How long work tells its caller where it is."""

from typing import Protocol


class Progress(Protocol):
    """May raise to cancel the work, so it is called only where stopping is safe.

    An empty message is no news: only a chance to cancel.
    """

    def __call__(self, message: str, fraction: float | None = None, /) -> None: ...


def prefixed(progress: Progress, prefix: str) -> Progress:
    """For one of several pieces of work."""
    return lambda message, fraction=None: progress(message and prefix + message, fraction)


def unreported(message: str, fraction: float | None = None, /) -> None:
    """For callers that show no progress."""
