"""Calls to a Bluesky PDS, through the atproto SDK, with as few logins as can be."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any
from urllib.parse import unquote

import httpx
from atproto_client import Client, Session
from atproto_client.exceptions import RateLimitExceededError, RequestErrorBase
from atproto_client.models.dot_dict import DotDict
from atproto_client.request import Request
from atproto_core.did_doc import DidDocument
from atproto_core.exceptions import AtProtocolError

from rejoinder.errors import InvalidInput, PlatformError, PostGone, SignedOut
from rejoinder.platforms.connection import MALFORMED, no_clear_answer, rate_limited, refused

RENEW_SECONDS = 25 * 60  # before the token's end, so that it lasts through a poll
GONE = ("NotFound", "RecordNotFound")

Json = dict[str, Any]
_trusted = cache(httpx.create_ssl_context)  # or each connection reads the certificates again


class _Expired(SignedOut):
    """Of a token, this can be mended. Of the password, it can't."""


class Xrpc:
    def __init__(self, server: str, seconds: float) -> None:
        self.server = server
        self._client = Client(server, request=Request(timeout=seconds, verify=_trusted()))

    def get(self, method: str, **parameters: object) -> Json:
        given = DotDict({name: value for name, value in parameters.items() if value is not None})
        with self._translated():
            answer = self._client.invoke_query(method, given, ignore_session_check=True)
            return dict(answer.content)

    def post(self, method: str, body: Json | None, headers: dict[str, str] | None = None) -> Json:
        with self._translated():
            answer = self._client.invoke_procedure(
                method,
                content=body and json.dumps(body),
                headers=headers or {"Content-Type": "application/json"},
                ignore_session_check=True,
            )
            return dict(answer.content or {})

    def log_in(self, identifier: str, password: str) -> Session:
        body = {"identifier": identifier, "password": password}
        return self._session(self.post("com.atproto.server.createSession", body))

    def renew(self, session: Session) -> Session:
        headers = {"Authorization": f"Bearer {session.refresh_jwt}"}
        return self._session(self.post("com.atproto.server.refreshSession", None, headers))

    def use(self, session: Session | None) -> None:
        headers = {"Authorization": f"Bearer {session.access_jwt}"} if session else {}
        self._client.request.set_additional_headers(headers)

    def close(self) -> None:
        self._client.request.close()

    def _session(self, answer: Json) -> Session:
        with self._translated():
            fields = (answer[name] for name in ("handle", "did", "accessJwt", "refreshJwt"))
            return Session(*fields, pds_endpoint=self.server)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except RateLimitExceededError as error:
            reset = error.reset_at and error.reset_at.timestamp() - time.time()
            raise rate_limited(self.server, error.retry_after or reset) from None
        except RequestErrorBase as error:
            raise self._meaning(error) from None
        except (AtProtocolError, httpx.HTTPError, httpx.InvalidURL, *MALFORMED):
            raise no_clear_answer(self.server) from None

    def _meaning(self, error: RequestErrorBase) -> PlatformError:
        if not error.response or (status := error.response.status_code) >= 500 or status == 408:
            return no_clear_answer(self.server, error.response and error.response.status_code)
        name, message = (getattr(error.response.content, f, None) for f in ("error", "message"))
        if name in GONE:
            return PostGone("The post has been deleted.", "Dismiss it.")
        if status == 401 or name in ("ExpiredToken", "InvalidToken"):
            return _Expired(
                f"{self.server} doesn't accept the handle and app password.",
                "Make an app password in Bluesky's settings, and connect the account with it.",
            )
        return refused(self.server, status, message or name)


class SignedIn:
    """Refreshing replaces both tokens, so one process does it, and the rest read the new pair."""

    def __init__(
        self,
        xrpc: Xrpc,
        did: str,
        secrets: Callable[[], dict[str, str]],
        save: Callable[[dict[str, str]], None],
        lock: AbstractContextManager[object],
    ) -> None:
        self._xrpc, self._did = xrpc, did
        self._secrets, self._save, self._lock = secrets, save, lock
        self._session: Session | None = None

    def get(self, method: str, **parameters: object) -> Json:
        return self._call(lambda: self._xrpc.get(method, **parameters))

    def post(self, method: str, **body: object) -> Json:
        return self._call(lambda: self._xrpc.post(method, body))

    def _call(self, request: Callable[[], Json]) -> Json:
        self._sign_in(spent=None)
        try:
            return request()
        except _Expired:  # the request was turned away, so it is safe to make again
            self._sign_in(spent=self._session)
        try:
            return request()
        except _Expired:
            raise refused(self._xrpc.server, 401, "not allowed with this login") from None

    def _sign_in(self, spent: Session | None) -> None:
        if self._session and not spent:
            return
        with self._lock:
            secrets = self._secrets()
            if not {"session", "password"} <= secrets.keys():
                raise SignedOut("The account's app password is missing.", "Connect it again.")
            session = Session.decode(secrets["session"])
            ending = (session.access_jwt_payload.exp or 0) - time.time() < RENEW_SECONDS
            if ending or session == spent:
                self._xrpc.use(None)
                try:
                    session = self._xrpc.renew(session)
                except _Expired:
                    session = self._xrpc.log_in(self._did, secrets["password"])
                self._save({"session": session.encode()})
        self._session = session
        self._xrpc.use(session)


def server_of(did: str, plc_url: str, seconds: float) -> str:
    # Not the SDK's resolver, which never closes its connection.
    host = did.removeprefix("did:web:")
    url = f"{plc_url}/{did}" if host == did else f"https://{unquote(host)}/.well-known/did.json"
    try:
        document = DidDocument.from_dict(httpx.get(url, timeout=seconds).json())
    except (AtProtocolError, httpx.HTTPError, httpx.InvalidURL, *MALFORMED):
        document = None
    if not (server := document and document.get_pds_endpoint()):
        raise InvalidInput("The account's server can't be found.", "Give its address too.")
    return str(server)
