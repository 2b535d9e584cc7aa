"""What a request passes before its route: the key, then the size of its body."""

import logging
from secrets import compare_digest

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.api.errors import refusal_for
from rejoinder.api.refusals import SUGGESTIONS, Refusal
from rejoinder.errors import RejoinderError
from rejoinder.settings import Configuration

MAX_BODY = 2**20
OPEN_PATHS = ("/api/", "/api/health/", "/api/openapi.json/", "/api/docs/")
ASSETS = "/api/docs/assets"
ADDED_HEADERS = "added_headers"  # in the scope: for the answer, be it an error

logger = logging.getLogger(__name__)


class Gate:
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
