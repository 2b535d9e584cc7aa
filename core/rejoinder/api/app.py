"""Puts the routes together, behind the key and the limit on a body's size."""

import logging
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.api import profiles, replies, review
from rejoinder.api.auth import ASSETS, RequireKey, needs_key
from rejoinder.api.dependencies import ADDED_HEADERS, AppState
from rejoinder.api.errors import (
    EVERY_ROUTE,
    GUARDED,
    MAX_BODY,
    ApiError,
    api_error,
    documented,
    invalid_request,
)
from rejoinder.api.origin import RATE_HEADERS
from rejoinder.desk import Desk
from rejoinder.errors import RejoinderError
from rejoinder.schema import Schema

ROUTERS = (
    replies.opportunities,
    replies.drafts,
    review.suggestions,
    review.texts,
    review.roundtables,
    profiles.router,
)
WITH_ETAG = ("draft_reply", "write_response", "read_response", "edit_response")
DESCRIPTION = "Each route is also at /api/v1. The key is in Settings, under REST API."

logger = logging.getLogger(__name__)


class Health(Schema):
    """Says that Rejoinder is running, and which version."""

    status: Literal["ok"]
    version: str


class ErrorMiddleware:
    """Answers any failure in JSON, and adds our headers to every answer, be it an error."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, started = scope["path"], False
        added = scope[ADDED_HEADERS] = {"X-Content-Type-Options": "nosniff"}
        if needs_key(path):
            added["Cache-Control"] = "no-store"

        async def with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(added)
                started = True
            await send(message)

        try:
            await self._app(scope, receive, with_headers)
        except Exception as error:
            if not isinstance(error, ApiError | RejoinderError | HTTPException):
                logger.exception("A request failed")
            if not started:
                await api_error(error, path).response(path)(scope, receive, with_headers)


class BodyLimit(RequestBodyLimitMiddleware):
    """Starlette's limit on a body, which by itself refuses a declared length in plain text."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if int(Headers(scope=scope).get("content-length", 0)) > self.max_body_size:
            raise HTTPException(413)
        await super().__call__(scope, receive, send)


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
    app.state.shared = AppState(desk)
    # The last to be added is the first to run.
    app.add_middleware(BodyLimit, max_body_size=MAX_BODY)
    app.add_middleware(RequireKey, configuration=desk.configuration)
    app.add_middleware(ErrorMiddleware)
    # RequireKey checks the key, before any body is read. This only declares it.
    keyed = APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))], responses=documented(*EVERY_ROUTE)
    )
    for router in ROUTERS:
        keyed.include_router(router)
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
    if isinstance(error, RequestValidationError):
        error = invalid_request(error.errors(), path)
    return api_error(error, path).response(path)


def _corrected(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI lists its own 422, where we answer 400, and knows nothing of our headers. It also
    takes a stream's errors for streams."""
    for operation in (each for path in document["paths"].values() for each in path.values()):
        answers = operation["responses"]
        if "HTTPValidationError" in str(answers.get("422")):
            del answers["422"]
        for status, answer in answers.items():
            names = RATE_HEADERS[: None if status == "429" else -1] if "429" in answers else ()
            if status >= "400":
                answer["content"] = {"application/json": answer["content"].popitem()[1]}
            elif operation["operationId"] in WITH_ETAG:
                names += ("ETag",)
            answer["headers"] = {name: {"schema": {"type": "string"}} for name in names}
    for name in ("HTTPValidationError", "ValidationError", "ServerSentEvent"):
        document["components"]["schemas"].pop(name, None)
    return document
