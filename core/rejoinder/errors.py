"""Every failure that a user can meet, each with its cause and a next step."""

from datetime import datetime

from pydantic import ValidationError


class RejoinderError(Exception):
    """A failure with a cause and a next step. Show it as plain text: it may quote a stranger."""

    retryable = False  # the same request may succeed later
    in_settings = False  # the Settings page is where to mend it

    def __init__(
        self, cause: str, advice: str, *, retryable: bool = False, in_settings: bool = False
    ) -> None:
        super().__init__(cause, advice)
        self.cause, self.advice = cause, advice
        self.retryable |= retryable
        self.in_settings |= in_settings

    def __str__(self) -> str:
        return f"{self.cause} {self.advice}"


class InvalidInput(RejoinderError):
    """Text, a path or a setting that can't be used as given."""

    line: int | None = None  # of a file, where the cause already names it


class BadConfiguration(InvalidInput):
    """A stored setting or key, or its variable, can't be used."""


class NotFound(RejoinderError):
    """No record has that id or name."""

    def __init__(self, cause: str, advice: str, kind: str = "") -> None:
        super().__init__(cause, advice)
        self.kind = kind  # of record


class InvalidStatus(RejoinderError):
    """The record's status doesn't allow the change."""


class StoreUnavailable(RejoinderError):
    """The data folder can't be read or written."""


class IndexUnavailable(RejoinderError):
    """The notes can't be searched."""


class DownloadFailed(RejoinderError):
    """A model's file could not be fetched."""


class DownloadRefused(DownloadFailed):
    """The hub answered that it won't serve the file."""


class ModelError(RejoinderError):
    """A model gave no usable answer."""

    in_analysis = False
    billed: object = None  # the completion, if there was one


class ModelUnavailable(ModelError):
    """There is no model to ask."""


class ModelBusy(ModelError):
    """A failure that may pass, so the call is worth repeating."""

    retryable = True

    def __init__(self, cause: str, advice: str, retry_after: float = 0) -> None:
        super().__init__(cause, advice)
        self.retry_after = retry_after


class CapReached(RejoinderError):
    """This month's paid calls have used up the cap."""


class ConstraintViolation(RejoinderError):
    """The model's reply could not be made into a draft for the platform."""

    length: int | None = None  # of that reply, as the platform counts
    limit: int | None = None


class ConsentNeeded(RejoinderError):
    """A private post would go to a remote model."""


class PlatformError(RejoinderError):
    """A platform's server refused, so nothing was done."""


class SignedOut(PlatformError):
    """The server doesn't accept the account's secret."""


class PostGone(PlatformError):
    """The post is deleted, or hidden from the account."""


class RateLimited(PlatformError):
    """The server takes no more requests until a given time."""

    retryable = True

    def __init__(self, cause: str, until: datetime) -> None:
        super().__init__(cause, f"Try again after {until.astimezone():%H:%M}.")
        self.until = until


class NearRateLimit(RateLimited):
    """Reading stops, so that what is left of the limit can be used for sending."""


class NoClearAnswer(PlatformError):
    """The request may have been carried out, or not."""


class NotSent(RejoinderError):
    """A reply was held back, or did not arrive. Its draft is whole."""


class HeldBack(NotSent):
    """Something changed after the approval, which a person should see before it goes."""


def describe_invalid(error: ValidationError) -> str:
    """Name each wrong field without repeating its value, which may be a secret."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'value'}: {problem['msg']}"
        for problem in error.errors()
    )
