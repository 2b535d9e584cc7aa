"""Refuses requests from other sites and other computers."""

from ipaddress import ip_address

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from rejoinder.api.auth import is_api
from rejoinder.api.errors import ApiError
from rejoinder.errors import InvalidInput, RejoinderError
from rejoinder.files import data_folder
from rejoinder.settings import Configuration

OWN_HOSTS = ("127.0.0.1", "localhost")
RATE_HEADERS = ("X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset", "Retry-After")


class OriginGuard:
    """Refuses a request from another site or another computer.

    Any site open in the browser can reach loopback. Its Origin gives it away or, after DNS
    rebinding, its Host. Streamlit's own check lets through every other port on localhost.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._shared = CORSMiddleware(
            app,
            allow_origin_regex=".*",  # only a listed origin is passed to it
            allow_methods=["GET", "POST", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Content-Type", "If-Match"],
            expose_headers=["ETag", *RATE_HEADERS],
            allow_private_network=True,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] != "lifespan":
            try:
                answer = self._shared if await _is_listed(scope) else self._app
            except ApiError as refusal:
                answer = _refusing(refusal, scope)
        await answer(scope, receive, send)


def refuse_beyond_loopback(address: str) -> None:
    if address.strip().lower() not in OWN_HOSTS:
        raise InvalidInput(
            f"Rejoinder listens on 127.0.0.1 only, not on {address}, as it has no TLS.",
            "From another computer, use a tunnel: ssh -L 8501:127.0.0.1:8501 USER@THIS-COMPUTER",
        )


async def _is_listed(scope: Scope) -> bool:
    """Whether it comes from another origin that may use the API. Raises for any that may not."""
    headers = Headers(scope=scope)
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    name, _, port = host.partition(":")
    if name not in OWN_HOSTS or (port and not port.isdigit()) or not _came_by_loopback(scope):
        raise ApiError(400, "ForeignHost", "Open Rejoinder at 127.0.0.1 or localhost.")
    if origin in (None, f"http://{host}"):
        return False
    if is_api(scope["path"]) and origin in await run_in_threadpool(_listed_origins):
        return True
    advice = " To allow one, list it under REST API in Settings." if is_api(scope["path"]) else ""
    raise ApiError(403, "ForeignOrigin", f"Rejoinder takes no requests from other sites.{advice}")


def _came_by_loopback(scope: Scope) -> bool:
    """In case another server than ours has been set to run the app."""
    try:
        return ip_address((scope.get("server") or ("",))[0]).is_loopback
    except ValueError:  # a socket file
        return True


def _listed_origins() -> list[str]:
    try:
        return Configuration(data_folder()).load().api_origins
    except RejoinderError:
        return []


def _refusing(refusal: ApiError, scope: Scope) -> ASGIApp:
    if scope["type"] != "http":
        return WebSocketClose()
    if is_api(scope["path"]):
        return refusal.response(scope["path"])
    return PlainTextResponse(refusal.message, refusal.status)
