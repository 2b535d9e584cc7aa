"""Gives each of the core's errors its status and name, and describes them for OpenAPI."""

from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from rejoinder import errors
from rejoinder.api.refusals import SUGGESTIONS, Refusal
from rejoinder.schema import Schema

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
    error: str
    message: str
    details: dict[str, Any] | None = None
    retryable: bool


class Fault(Schema):
    code: str
    message: str
    details: dict[str, Any]


class NestedError(Schema):
    error: Fault


def documented(*statuses: int, shape: type[Schema] = FlatError) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"model": shape, "description": HTTPStatus(status).phrase} for status in statuses
    }


def refusal_for(error: Exception, path: str) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            return _invalid(error, path)
        case HTTPException(status_code=400):
            return Refusal(400, "InvalidRequest", "The body can't be read. Send JSON, in UTF-8.")
        case HTTPException(status_code=status):
            phrase = HTTPStatus(status).phrase
            message = f"{phrase}. The routes are listed at /api/docs."
            return Refusal(status, phrase.replace(" ", ""), message, headers=error.headers)
        case errors.NotFound(kind=kind):
            return Refusal(404, f"{'Response' if kind == 'Draft' else kind}NotFound", str(error))
        case errors.RejoinderError():
            return _of_ours(error, path)
    message = f"Rejoinder hit a fault of its own ({type(error).__name__}). See its terminal."
    return Refusal(500, "InternalError", message)


def _of_ours(error: errors.RejoinderError, path: str) -> Refusal:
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
    return Refusal(
        status, name or type(error).__name__, str(error), details, retryable=error.retryable
    )


def _invalid(error: RequestValidationError, path: str) -> Refusal:
    problems = error.errors()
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
    return Refusal(400, name, f"{faults}. {advice}", {"fields": fields})
