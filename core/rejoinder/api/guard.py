from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

OWN_HOSTS = ("127.0.0.1", "localhost")


class OwnPagesOnly:
    """Any site open in the browser can reach loopback. Its Origin gives it away or, after DNS
    rebinding, its Host. Streamlit's own check lets through every other port on localhost."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] != "lifespan" and (refusal := _refusal(Headers(scope=scope))):
            answer = refusal if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send)


def _refusal(headers: Headers) -> PlainTextResponse | None:
    host = headers.get("host", "").lower()
    name, _, port = host.partition(":")
    if name not in OWN_HOSTS or (port and not port.isdigit()):
        return PlainTextResponse("Open Rejoinder at 127.0.0.1 or localhost.", 400)
    if headers.get("origin") not in (None, f"http://{host}"):
        return PlainTextResponse("Rejoinder takes no requests from other sites.", 403)
    return None


GUARDS = [Middleware(OwnPagesOnly)]
