"""Who may come in: the dashboard's cookie, and the REST API's key."""

import hashlib
from pathlib import Path
from secrets import compare_digest, token_urlsafe
from typing import NamedTuple

from filelock import FileLock
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from rejoinder.api.errors import ApiError
from rejoinder.errors import RejoinderError
from rejoinder.files import data_folder, write_atomically
from rejoinder.settings import Configuration

TOKEN = token_urlsafe(32)  # new at each start, so that a link in an old log opens nothing
COOKIE_SECONDS = 365 * 86_400
HEALTH = "/_stcore/health"
OPEN_PATHS = ("/api/", "/api/health/", "/api/openapi.json/", "/api/docs/")
ASSETS = "/api/docs/assets"
REFUSAL = (
    "This browser is not signed in to Rejoinder.\n\n"
    "Open the link that the `rejoinder` command printed when it started. "
    "If you no longer have it, stop Rejoinder and start it again."
)


class Cookie(NamedTuple):
    """The cookie that signs a browser in to the dashboard."""

    name: str
    value: str


def is_api(path: str) -> bool:
    return f"{path}/".startswith("/api/")


def needs_key(path: str) -> bool:
    return f"{path.rstrip('/')}/" not in OPEN_PATHS and not path.startswith(f"{ASSETS}/")


def link(url: str) -> str:
    return f"{url}/?token={TOKEN}"


def cookie_for(home: Path) -> Cookie:
    """It outlasts a restart, so that bookmarks and open tabs keep working."""
    home.mkdir(0o700, parents=True, exist_ok=True)
    file = home / "dashboard.key"
    with FileLock(home / "settings.lock"):
        if not (file.exists() and file.stat().st_size):
            write_atomically(file, token_urlsafe(32).encode())
        value = hashlib.sha256(file.read_bytes()).hexdigest()
    # Ports share their cookies, so each data folder needs a name of its own.
    return Cookie(f"rejoinder-{hashlib.sha256(value.encode()).hexdigest()[:8]}", value)


class RequireCookie:
    """Everything but the REST API, which has its own key, needs the cookie."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._cookie = app, cookie_for(data_folder())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._answer(scope)(scope, receive, send)

    def _answer(self, scope: Scope) -> ASGIApp:
        if scope["type"] == "lifespan" or is_api(scope["path"]) or scope["path"] == HEALTH:
            return self._app
        request, (name, value) = HTTPConnection(scope), self._cookie
        signed_in = _same(request.cookies.get(name, ""), value)
        if scope["type"] == "websocket":
            return self._app if signed_in else WebSocketClose()
        token = request.query_params.get("token")
        if token is None and signed_in:
            return self._app
        if token is None and request.url.hostname == "localhost":  # the link's cookie is there
            return RedirectResponse(request.url.replace(hostname="127.0.0.1"), 303)
        if not (signed_in or _same(token or "", TOKEN)):
            return PlainTextResponse(REFUSAL, 403, {"Cache-Control": "no-store"})
        onward = RedirectResponse(request.url.remove_query_params("token"), 303)
        onward.set_cookie(name, value, COOKIE_SECONDS, httponly=True, samesite="lax")
        return onward


class RequireKey:
    """Refuses a request to the REST API that lacks the key, before its body is read."""

    def __init__(self, app: ASGIApp, configuration: Configuration) -> None:
        self._app, self._configuration = app, configuration

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if needs_key(scope["path"]):
            await run_in_threadpool(self._check_key, Headers(scope=scope).get("authorization", ""))
        await self._app(scope, receive, send)

    def _check_key(self, authorization: str) -> None:
        scheme, _, given = authorization.partition(" ")
        try:
            key = self._configuration.api_key().get_secret_value()
        except RejoinderError:  # its text has paths, and the caller may be anyone
            message = "The key can't be read. `rejoinder api-key` says why."
            raise ApiError(503, "ServiceUnavailable", message) from None
        if scheme.lower() != "bearer" or not _same(given.strip(), key):
            raise ApiError(
                401,
                "Unauthorized",
                "The key is missing or wrong. Send the one in Settings as a Bearer token.",
                headers={"WWW-Authenticate": "Bearer"},
            )


def _same(given: str, wanted: str) -> bool:
    return compare_digest(given.encode(errors="replace"), wanted.encode())
