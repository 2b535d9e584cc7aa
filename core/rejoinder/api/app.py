"""Puts the routes together, behind the key and the limit on a body's size."""

import logging
from importlib.metadata import version
from secrets import compare_digest
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.api import (
    drafting,
    opportunities,
    posting,
    profiles,
    responses,
    roundtables,
    suggestions,
    texts,
)
from rejoinder.api.calls import ADDED_HEADERS, Shared
from rejoinder.api.errors import EVERY_ROUTE, GUARDED, documented, refusal_for
from rejoinder.api.origin import RATE_HEADERS
from rejoinder.api.refusals import SUGGESTIONS, Refusal
from rejoinder.desk import Desk
from rejoinder.errors import RejoinderError
from rejoinder.schema import Schema
from rejoinder.settings import Configuration

MAX_BODY = 2**20
OPEN_PATHS = ("/api/", "/api/health/", "/api/openapi.json/", "/api/docs/")
ASSETS = "/api/docs/assets"

logger = logging.getLogger(__name__)


class RequireKey:
    def __init__(self, app: ASGIApp, configuration: Configuration) -> None:
        self._app, self._configuration = app, configuration

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, request, started = scope["path"], Request(scope, receive), False
        is_open = f"{path.rstrip('/')}/" in OPEN_PATHS or path.startswith(f"{ASSETS}/")
        added = scope[ADDED_HEADERS] = {"X-Content-Type-Options": "nosniff"}
        added |= {} if is_open else {"Cache-Control": "no-store"}
        waiting: list[Message] = []

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        async def with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(added)
                started = True
            await send(message)

        try:
            if not is_open:
                await run_in_threadpool(self._check_key, request)
            waiting.append({"type": "http.request", "body": await _body(request)})
            await self._app(scope, replay, with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, Refusal | RejoinderError):
                logger.exception("A request failed")
            if not started:
                await refusal_for(error, path).response(path)(scope, replay, with_headers)

    def _check_key(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        try:
            key = self._configuration.api_key().get_secret_value()
        except RejoinderError:  # its text has paths, and the caller may be anyone
            message = "The key can't be read. `rejoinder api-key` says why."
            raise Refusal(503, "ServiceUnavailable", message) from None
        if scheme.lower() != "bearer" or not compare_digest(given.strip().encode(), key.encode()):
            raise Refusal(
                401,
                "Unauthorized",
                "The key is missing or wrong. Send the one in Settings as a Bearer token.",
                headers={"WWW-Authenticate": "Bearer"},
            )


async def _body(request: Request) -> bytes:
    name = "ContentTooLong" if SUGGESTIONS.match(request.scope["path"]) else "PayloadTooLarge"
    message = f"The body is over {MAX_BODY // 2**20} MB. Send less at a time."
    too_large, body = Refusal(413, name, message, {"maxBytes": MAX_BODY}), bytearray()
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise too_large
    return bytes(body)


SUBJECTS = (opportunities, drafting, responses, posting, suggestions, texts, roundtables, profiles)
TAGGED = ("draft_reply", "write_response", "read_response", "edit_response")
DESCRIPTION = "Each route is also at /api/v1. The key is in Settings, under REST API."


class Health(Schema):
    status: Literal["ok"]
    version: str


def api_for(desk: Desk) -> FastAPI:
    app = FastAPIOffline(
        title="Rejoinder",
        version=version("rejoinder"),
        description=DESCRIPTION,
        openapi_url="/api/openapi.json",
        docs_url="/api/docs",
        redoc_url=None,
        static_url=ASSETS,
        swagger_ui_parameters={"validatorUrl": None},  # or it would show the document to a website
        redirect_slashes=False,
        strict_content_type=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
    )
    app.state.shared = Shared(desk)
    app.add_middleware(RequireKey, configuration=desk.configuration)
    # The gate checks the key, before any body is read. This only declares it.
    keyed = APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))], responses=documented(*EVERY_ROUTE)
    )
    for subject in SUBJECTS:
        keyed.include_router(subject.router)
    app.include_router(keyed, prefix="/api")

    @app.get("/api/health", tags=["Health"], responses=documented(*GUARDED))
    async def health() -> Health:
        return Health(status="ok", version=app.version)

    @app.get("/api", include_in_schema=False)
    @app.get("/api/", include_in_schema=False)
    async def front() -> Response:
        return RedirectResponse("/api/docs")

    document = _corrected(app.openapi())
    app.openapi = lambda: document  # type: ignore[method-assign]
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    return refusal_for(error, path).response(path)


def _corrected(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI lists its own 422, where we answer 400, and knows nothing of our headers."""
    for operation in (each for path in document["paths"].values() for each in path.values()):
        answers = operation["responses"]
        if "HTTPValidationError" in str(answers.get("422")):
            del answers["422"]
        for status, answer in answers.items():
            names = RATE_HEADERS[: None if status == "429" else -1] if "429" in answers else ()
            names += ("ETag",) * (operation["operationId"] in TAGGED and status < "300")
            answer["headers"] = {name: {"schema": {"type": "string"}} for name in names}
    for name in ("HTTPValidationError", "ValidationError"):
        document["components"]["schemas"].pop(name, None)
    return document
