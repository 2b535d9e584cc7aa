"""Gives each error its status and name, in one shape for suggestions and one for the rest."""

import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from rejoinder import errors
from rejoinder.schema import Schema

MAX_BODY = 2**20
SUGGESTIONS = re.compile(r"/api(?:/v1)?/suggestions(?:/|\Z)")

Meanings = tuple[tuple[type[errors.RejoinderError], int, str], ...]

# The first that fits. A name left empty is the error's own.
ANYWHERE: Meanings = (
    (errors.BadConfiguration, 503, "ServiceUnavailable"),
    (errors.HeldBack, 409, "InvalidStatus"),
    (errors.InvalidInput, 400, "InvalidRequest"),
    (errors.CapReached, 402, "SpendingCapReached"),
    (errors.ConsentNeeded, 403, ""),
    (errors.InvalidStatus, 409, ""),
    (errors.ConstraintViolation, 422, ""),
    (errors.PostGone, 422, ""),
    (errors.ModelError, 500, "AIGenerationFailed"),
    (errors.DownloadFailed, 500, "AIGenerationFailed"),
    (errors.PlatformError, 502, "PlatformFailed"),
    (errors.IndexUnavailable, 503, "KnowledgeBaseUnavailable"),
    (errors.RejoinderError, 503, "ServiceUnavailable"),
)
IN_SUGGESTIONS: Meanings = (
    *(
        (error, 503, "ServiceUnavailable")
        for error in (
            errors.ModelBusy,
            errors.ModelUnavailable,
            errors.DownloadFailed,
            errors.CapReached,
        )
    ),
    (errors.ModelError, 500, "GenerationFailed"),
    *ANYWHERE,
)
GUARDED = (400, 403, 413)
EVERY_ROUTE = (*GUARDED, 401, 500, 503)
MODEL_ROUTE = (402, 429)


class FlatError(Schema):
    """An error from any route but those for suggestions."""

    error: str
    message: str
    details: dict[str, Any] | None = Field(None, exclude_if=lambda details: not details)
    retryable: bool


class ErrorDetail(Schema):
    """The code, message and details of an error from a route for suggestions."""

    code: str
    message: str
    details: dict[str, Any]


class NestedError(Schema):
    """An error from a route for suggestions."""

    error: ErrorDetail


class ApiError(Exception):
    """A failure as the API reports it, with its HTTP status and its name."""

    def __init__(
        self,
        status: int,
        name: str,
        message: str,
        details: dict[str, Any] | None = None,
        *,
        retryable: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.name, self.headers = status, name, headers
        self.message = message.encode(errors="replace").decode()
        self.details, self.retryable = details, retryable

    def flat(self) -> FlatError:
        return FlatError(
            error=self.name, message=self.message, details=self.details, retryable=self.retryable
        )

    def nested(self) -> NestedError:
        code = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name).upper()
        details = {**(self.details or {}), "retryable": self.retryable}
        return NestedError(error=ErrorDetail(code=code, message=self.message, details=details))

    def response(self, path: str) -> JSONResponse:
        body = self.nested() if SUGGESTIONS.match(path) else self.flat()
        return JSONResponse(body.to_json(), self.status, self.headers)


def documented(*statuses: int, shape: type[Schema] = FlatError) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"model": shape, "description": HTTPStatus(status).phrase} for status in statuses
    }


def api_error(error: Exception, path: str) -> ApiError:
    match error:
        case ApiError():
            return error
        case HTTPException(status_code=400):
            return ApiError(400, "InvalidRequest", "The body can't be read. Send JSON, in UTF-8.")
        case HTTPException(status_code=413):
            name = "ContentTooLong" if SUGGESTIONS.match(path) else "PayloadTooLarge"
            message = f"The body is over {MAX_BODY // 2**20} MB. Send less at a time."
            return ApiError(413, name, message, {"maxBytes": MAX_BODY})
        case HTTPException(status_code=status):
            phrase = HTTPStatus(status).phrase
            message = f"{phrase}. The routes are listed at /api/docs."
            return ApiError(status, phrase.replace(" ", ""), message, headers=error.headers)
        case errors.NotFound(kind=kind):
            return ApiError(404, f"{'Response' if kind == 'Draft' else kind}NotFound", str(error))
        case errors.RejoinderError():
            return _of_ours(error, path)
    message = f"Rejoinder hit a fault of its own ({type(error).__name__}). See its terminal."
    return ApiError(500, "InternalError", message)


def _of_ours(error: errors.RejoinderError, path: str) -> ApiError:
    meanings = IN_SUGGESTIONS if SUGGESTIONS.match(path) else ANYWHERE
    status, name = next(
        (status, name) for kind, status, name in meanings if isinstance(error, kind)
    )
    details = None
    if isinstance(error, errors.ModelError) and error.in_analysis:
        name = "AIAnalysisFailed"
    if isinstance(error, errors.ConstraintViolation):
        details = {
            "generatedLength": error.length,
            "maxLength": error.limit,
            "suggestedAction": error.advice,
        }
    return ApiError(
        status, name or type(error).__name__, str(error), details, retryable=error.retryable
    )


def invalid_request(problems: Sequence[Mapping[str, Any]], path: str) -> ApiError:
    fields = {".".join(map(str, each["loc"][1:])) or "body": each["msg"] for each in problems}
    kinds = {(each["loc"][-1], each["type"]) for each in problems}
    name = "InvalidRequest"
    if any(kind == "json_invalid" for _, kind in kinds):
        fields = {"body": "It is not valid JSON"}
    elif SUGGESTIONS.match(path) and ("content", "string_too_long") in kinds:
        name = "ContentTooLong"
    elif SUGGESTIONS.match(path) and kinds == {("type", "literal_error")}:
        name = "InvalidType"
    faults = "; ".join(f"{field}: {fault}" for field, fault in list(fields.items())[:10])
    advice = "Send a JSON object, as application/json." if "body" in fields else "See /api/docs."
    return ApiError(400, name, f"{faults}. {advice}", {"fields": fields})
