"""Puts the API at /api and /api/v1. Its first request builds it, to spare the dashboard."""

import threading

from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from rejoinder.api.refusals import unversioned

_building = threading.Lock()


class _Anything(PathConvertor):
    regex = r"[\s\S]*"  # a line break too


class _Api:
    def __init__(self) -> None:
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app or await run_in_threadpool(self._built)
        await app({**scope, "path": unversioned(scope["path"])}, receive, send)

    def _built(self) -> ASGIApp:
        from rejoinder.api.app import api_for
        from rejoinder.desk import open_desk

        with _building:
            self._app = self._app or api_for(open_desk())
            return self._app


_api = _Api()
register_url_convertor("anything", _Anything())
ROUTES = [Route("/api", _api), Route("/api/{rest:anything}", _api)]
