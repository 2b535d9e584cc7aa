"""The REST API at /api and /api/v1, and what stands between its port and other websites.

The API's first request builds it, so that the dashboard starts without FastAPI.
"""

import re
import threading
import warnings

from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.middleware import Middleware
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.api.auth import RequireCookie
from rejoinder.api.origin import OriginGuard


class _Anything(PathConvertor):
    regex = r"[\s\S]*"  # a line break too


class _LazyApi:
    def __init__(self) -> None:
        self._app: ASGIApp | None = None
        self._building = threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app or await run_in_threadpool(self._built)
        unversioned = re.sub(r"\A/api/v1(?=/|\Z)", "/api", scope["path"])
        await app({**scope, "path": unversioned}, receive, send)

    def _built(self) -> ASGIApp:
        from rejoinder.api.app import api_for
        from rejoinder.desk import open_desk

        with self._building:
            self._app = self._app or api_for(open_desk())
            return self._app


# FastAPI hides this as it builds routes, but a library loading on another thread can undo that.
warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
_api = _LazyApi()
register_url_convertor("anything", _Anything())
ROUTES = [Route("/api", _api), Route("/api/{rest:anything}", _api)]
GUARDS = [Middleware(OriginGuard), Middleware(RequireCookie)]
