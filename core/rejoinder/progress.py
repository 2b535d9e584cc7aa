"""How long work tells its caller where it is."""

from typing import Protocol


class Cancelled(BaseException):
    """Stops work that is no longer wanted. No Exception, so that nothing takes it for a failure."""


class Progress(Protocol):
    """Tells a caller where long work is. It may raise Cancelled, so it is called only where
    stopping is safe. An empty message is no news: only a chance to cancel."""

    def __call__(self, message: str, fraction: float | None = None, /) -> None: ...


def prefixed(progress: Progress, prefix: str) -> Progress:
    """For one of several pieces of work."""
    return lambda message, fraction=None: progress(message and prefix + message, fraction)


def unreported(message: str, fraction: float | None = None, /) -> None:
    """For callers that show no progress."""
