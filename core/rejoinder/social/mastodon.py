"""Mastodon and servers that speak its API, through Mastodon.py."""

import hashlib
import time
from base64 import urlsafe_b64encode
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from secrets import token_urlsafe
from typing import Any
from urllib.parse import urlencode, urlsplit

import mastodon
import regex
from bs4 import BeautifulSoup
from mastodon.return_types import Notification, Status
from mastodon.types_base import PaginatableList

from rejoinder.errors import (
    InvalidInput,
    NearRateLimit,
    NoClearAnswer,
    PlatformError,
    PostGone,
    RateLimited,
    SignedOut,
)
from rejoinder.schema import now
from rejoinder.social.connection import (
    MALFORMED,
    Connection,
    Mutes,
    Notice,
    Thread,
    no_clear_answer,
    rate_limited,
    refused,
)
from rejoinder.store.posts import VISIBILITIES, Account, Author, Outgoing, Post

PAGE = 40
POSTS_AT_ONCE = 20
KEPT_FOR_SENDING = 30  # requests of the rate limit that polling leaves alone
TURNS = 20
SIGN_IN = "Connect the account again, by signing in."


class Api:
    """Calls to one Mastodon server, with their errors translated."""

    def __init__(self, server: str, token: str | None, seconds: float) -> None:
        self.server = server
        self._client = mastodon.Mastodon(
            api_base_url=server,
            ratelimit_method="throw",
            request_timeout=seconds,
            mastodon_version="4.0.0",  # or it would ask, before each kind of call
            user_agent="Rejoinder",
        )
        self._client.access_token = token  # as an argument, it would be tried as a file's name
        self._answers: deque[Any] = deque(maxlen=1)  # the SDK loses the reason for some refusals
        self._client.session.hooks["response"].append(lambda got, **_: self._answers.append(got))

    def __call__(self, method: str, *arguments: object, **options: object) -> Any:
        with self._translated():
            return getattr(self._client, method)(*arguments, **options)

    def request(
        self,
        verb: str,
        path: str,
        fields: Mapping[str, object],
        shape: object = dict,
        **options: Any,
    ) -> Any:
        """For the fields that the SDK's own methods refuse."""
        return self("_Mastodon__api_request", verb, path, fields, override_type=shape, **options)

    def pages(self, method: str, *arguments: object, **options: object) -> Iterator[list[Any]]:
        yield from self.pages_from(self(method, *arguments, limit=PAGE, **options))

    def pages_from(self, page: Any) -> Iterator[list[Any]]:
        """One that the server's filters have emptied is not the last."""
        seen = set()
        while True:
            if page:
                yield page
            onward = getattr(page, "_pagination_next", None)
            if not onward or onward["max_id"] in seen:
                return
            seen.add(onward["max_id"])
            self.spare()
            page = self("fetch_next", page)

    def instance(self) -> Any:
        try:
            return self("instance_v2")
        except PostGone:  # an older or smaller server
            return self("instance_v1")

    def spare(self) -> None:
        if self._client.ratelimit_remaining <= min(
            KEPT_FOR_SENDING, self._client.ratelimit_limit // 5
        ):
            limited = self._rate_limited()
            raise NearRateLimit(f"The rate limit of {self.server} is near.", limited.until)

    def identity(self) -> dict[str, Any]:
        """The fields of its Account."""
        me, instance = self("account_verify_credentials"), self.instance()
        statuses = (instance.get("configuration") or {}).get("statuses") or {}
        return {
            "handle": f"{me['username']}@{instance.get('domain') or urlsplit(self.server).netloc}",
            "user_uri": _author(me).uri,
            "user_id": str(me["id"]),
            "max_characters": statuses.get("max_characters") or 500,
        }

    def close(self) -> None:
        self._client.session.close()

    def _rate_limited(self) -> RateLimited:
        reset = self._client.ratelimit_reset
        return rate_limited(self.server, max(0, reset - time.time()) if reset else None)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except mastodon.MastodonRatelimitError as error:
            if "calculations" in str(error):  # it is the answer's headers that were wrong
                raise no_clear_answer(self.server) from None
            raise self._rate_limited() from None
        except mastodon.MastodonUnauthorizedError:
            raise SignedOut(f"{self.server} doesn't accept the token.", SIGN_IN) from None
        except mastodon.MastodonNotFoundError:
            raise PostGone(
                "The post has been deleted, or is hidden from you.", "Dismiss it."
            ) from None
        except mastodon.MastodonError as error:
            _, status, *_ = (*error.args, None, None)
            if not isinstance(status, int):
                raise no_clear_answer(self.server) from None
            if status >= 500 or status in (408, 409):
                raise no_clear_answer(self.server, status) from None
            raise self._refusal(status) from None

    def _refusal(self, status: int) -> PlatformError:
        reason = ""
        with suppress(*MALFORMED):
            said = self._answers[0].json()
            reason = str(said.get("error_description") or said["error"])
        if "scope" in reason:
            return refused(self.server, status, reason, SIGN_IN)
        return refused(self.server, status, reason)


class Mastodon(Connection):
    """The connection for a Mastodon account."""

    def __init__(self, account: Account, api: Api) -> None:
        self.account, self._api = account, api

    def mentions(self, since: datetime, known: Callable[[str], bool]) -> Iterator[Notice]:
        kinds = ["mention", "quote"]
        first = None
        with _optional():  # a server may refuse a kind that it doesn't know
            first = self._notifications(kinds)
        for page in self._api.pages_from(
            self._notifications(kinds[:1]) if first is None else first
        ):
            for notice in page:
                status = notice["type"] in kinds and notice.get("status")
                if status and not known(status["uri"]):
                    self._api.spare()
                    yield Notice(self._post(status, "notifications"), names_us=True)
            if page[-1]["created_at"] < since:
                return

    def search(self, query: str, since: datetime) -> Iterator[Post]:
        if query.startswith("#") and " " not in query:
            pages = self._api.pages("timeline_hashtag", query[1:])
        else:
            pages = self._found(query)
        for post in self._until(since, pages):
            self._api.spare()
            yield post

    def own_replies(self, since: datetime) -> Iterator[Post]:
        pages = self._api.pages("account_statuses", self.account.user_id, exclude_reblogs=True)
        return (post for post in self._until(since, pages) if post.parent_id)

    def posts(self, ids: list[str]) -> Iterator[Post]:
        with suppress(NearRateLimit), _optional():  # a server before 4.3 has no such call
            for start in range(0, len(ids), POSTS_AT_ONCE):
                self._api.spare()
                fields = {"id[]": ids[start : start + POSTS_AT_ONCE]}
                found = self._api.request(
                    "GET", "/api/v1/statuses", fields, PaginatableList[Status]
                )
                yield from map(self._post, found)

    def mutes(self) -> Mutes:
        """The server marks the posts that match the account's filters, so no words are needed."""
        authors: set[str] = set()
        for kind in ("mutes", "blocks"):
            with _optional():
                authors.update(_author(each).uri for page in self._api.pages(kind) for each in page)
        return Mutes(authors, [], [])

    def post_at(self, url: str) -> Post:
        if found := self._api("search_v2", url, resolve=True)["statuses"]:
            return self._post(found[0])
        raise PostGone(f"{self.account.server} finds no post there.", "Paste its text instead.")

    def thread(self, post: Post) -> Thread:
        status, context = self._api("status", post.id), self._api("status_context", post.id)
        below = map(self._post, context["descendants"])
        earlier = [*map(self._post, context["ancestors"][-TURNS:])]
        return Thread(self._post(status), earlier, [p for p in below if p.parent_id == post.id])

    def media_sites(self, post: Post) -> set[str]:
        """Some servers pass a stranger's own address on. Ours is where the user's avatar is."""
        me = self._api("account_verify_credentials")
        ours = (self.account.server, me.get("avatar"), me.get("header"))
        return {urlsplit(url).netloc for url in ours if url}

    def reply(self, parent: Post, outgoing: Outgoing, key: str) -> Post:
        fields = {
            "status": outgoing.text,
            "in_reply_to_id": parent.id,
            "visibility": outgoing.visibility,
            "spoiler_text": outgoing.warning or None,
            "language": outgoing.language,
            "local_only": "true" if outgoing.local_only else None,
        }
        headers = {"Idempotency-Key": key}
        made = self._api.request("POST", "/api/v1/statuses", fields, Status, headers=headers)
        return self._post(made)

    def honours_keys(self) -> bool:
        """Only Mastodon itself. Others give a lower version, or add their name in brackets."""
        instance = self._api.instance()
        version = regex.fullmatch(r"(\d+)\.[\w.+-]+", str(instance.get("version")))
        is_gotosocial = "gotosocial" in str(instance.get("source_url"))
        return bool(version and int(version[1]) >= 4 and not is_gotosocial)

    def find_reply(self, parent: Post, key: str) -> list[Post]:
        """A key can't be looked up. The thread may lag or be gone, so our posts are read too."""
        statuses = []
        with suppress(PostGone):
            statuses += self._api("status_context", parent.id)["descendants"]
        with _optional():
            statuses += self._api("account_statuses", self.account.user_id, limit=PAGE)
        return [
            post
            for post in map(self._post, statuses)
            if (post.parent_id, post.author.uri) == (parent.id, self.account.user_uri)
        ]

    def like(self, post: Post) -> None:
        self._api("status_favourite", post.id)

    def unlike(self, post: Post) -> None:
        self._api("status_unfavourite", post.id)

    def delete(self, post_id: str) -> None:
        with suppress(PostGone):
            self._api("status_delete", post_id)

    def close(self) -> None:
        self._api.close()

    def _notifications(self, kinds: list[str]) -> Any:
        # By default the server holds back strangers' private mentions.
        fields = {"types[]": kinds, "include_filtered": "true", "limit": PAGE}
        shape = PaginatableList[Notification]
        return self._api.request("GET", "/api/v1/notifications", fields, shape)

    def _post(self, status: Any, context: str = "") -> Post:
        return _post(status, self.account.handle.partition("@")[2].lower(), context)

    def _found(self, query: str) -> Iterator[list[Any]]:
        seen: set[str] = set()
        while True:
            options = {"result_type": "statuses", "limit": PAGE, "offset": len(seen) or None}
            page = self._api("search_v2", query, resolve=False, **options)["statuses"]
            if not (new := [status for status in page if status["id"] not in seen]):
                return
            seen.update(status["id"] for status in new)
            yield new

    def _until(self, since: datetime, pages: Iterator[list[Any]]) -> Iterator[Post]:
        for page in pages:
            yield from (self._post(each, "public") for each in page if not each.get("reblog"))
            if page[-1]["created_at"] < since:
                return


@contextmanager
def _optional() -> Iterator[None]:
    """For what a small server, or a token with few scopes, doesn't offer."""
    try:
        yield
    except (NoClearAnswer, RateLimited, SignedOut):
        raise
    except PlatformError:
        pass


def _post(status: Any, home: str, context: str) -> Post:
    quoted = (status.get("quote") or {}).get("quoted_status") or {}
    media = status.get("media_attachments") or []
    counts = (status.get(f"{kind}_count") for kind in ("favourites", "reblogs", "replies"))
    freely, at_all = _may_reply(status)
    return Post(
        uri=status["uri"],
        id=str(status["id"]),
        url=status.get("url") or status["uri"],
        author=_author(status["account"]),
        text=_text(status["content"]),
        posted_at=status["created_at"],
        parent_id=str(status.get("in_reply_to_id") or ""),
        alt_texts=[each["description"] for each in media if each.get("description")],
        pictures=[each.get("url") or "" for each in media if each.get("type") == "image"],
        quoted=_text(quoted.get("content")),
        link_title=(status.get("card") or {}).get("title") or "",
        warning=status.get("spoiler_text") or "",
        language=status.get("language") or "",
        # One that we don't know, such as "local", is answered as narrowly as can be.
        visibility=str(status["visibility"]) if status["visibility"] in VISIBILITIES else "direct",
        local_only=bool(status.get("local_only")) or status["visibility"] == "local",
        home=home,
        reach=sum(filter(None, counts)),
        muted=bool(status.get("muted")) or _is_filtered_out(status, context),
        takes_replies=at_all,
        vets_replies=at_all and not freely,
    )


def _is_filtered_out(status: Any, context: str) -> bool:
    """The server lists each filter whose words match, and leaves the rest to the client."""
    return any(
        each.get("filter_action") == "hide"
        and context in (each.get("context") or ())
        and (not each.get("expires_at") or each["expires_at"] > now())
        for each in (match.get("filter") or {} for match in status.get("filtered") or ())
    )


def _may_reply(status: Any) -> tuple[bool, bool]:
    """Freely, and at all, by GoToSocial's policy. Its lists have an older and a newer name."""
    if not (policy := (status.get("interaction_policy") or {}).get("can_reply")):
        return True, True

    def lists_us(*names: str) -> bool:
        return any(who in ("me", "public") for name in names for who in policy.get(name) or ())

    freely = lists_us("always", "automatic_approval")
    return freely, freely or lists_us("with_approval", "manual_approval")


def _author(account: Any) -> Author:
    return Author(
        uri=account.get("url") or account["acct"],
        handle=account["acct"],
        name=account.get("display_name") or "",
        bio=_text(account.get("note")),
    )


def _text(html: str | None) -> str:
    page = BeautifulSoup(f"<div>{html or ''}</div>", "lxml")
    for element in page.select("br, p, li"):
        element.insert_after("\n\n" if element.name == "p" else "\n")
    return page.get_text().strip()


ASKED = "read write:statuses write:favourites"
NEEDED = (
    *("read:accounts", "read:notifications", "read:search", "read:statuses"),
    *("write:statuses", "write:favourites"),
)
SHOW_A_CODE = "urn:ietf:wg:oauth:2.0:oob"  # in place of an address to return to
AGAIN = "Start signing in again."


@dataclass(frozen=True)
class SignIn:
    """An OAuth sign-in that waits for the user's approval. It is kept in memory only."""

    profile_id: str
    server: str
    return_to: str
    app: dict[str, str] = field(repr=False)  # its client_id and client_secret
    state: str = field(default_factory=token_urlsafe, repr=False)
    verifier: str = field(default_factory=lambda: token_urlsafe(48), repr=False)

    @property
    def url(self) -> str:
        """Where the user approves. A server that has no PKCE ignores the challenge."""
        digest = hashlib.sha256(self.verifier.encode()).digest()
        query = {
            "response_type": "code",
            "client_id": self.app["client_id"],
            "redirect_uri": self.return_to,
            "scope": ASKED,
            "state": self.state,
            "code_challenge": urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        return f"{self.server}/oauth/authorize?{urlencode(query)}"


def register(api: Api, return_to: str) -> dict[str, str]:
    fields = {"client_name": "Rejoinder", "redirect_uris": return_to, "scopes": ASKED}
    made = api.request("POST", "/api/v1/apps", fields)
    return {name: str(made[name]) for name in ("client_id", "client_secret")}


def redeem(api: Api, sign_in: SignIn, answer: Mapping[str, str]) -> str:
    """The token, for the query that the browser came back with."""
    if not (code := answer.get("code", "").strip()):
        raise InvalidInput(f"The sign-in at {sign_in.server} was not approved.", AGAIN)
    fields = sign_in.app | {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": sign_in.return_to,
        "code_verifier": sign_in.verifier,
    }
    try:
        return str(api.request("POST", "/oauth/token", fields)["access_token"])
    except (NoClearAnswer, RateLimited):
        raise
    except PlatformError:
        raise InvalidInput(
            f"{sign_in.server} doesn't accept the code, which may have expired.", AGAIN
        ) from None


def revoke(api: Api, secrets: dict[str, str]) -> None:
    api.request("POST", "/oauth/revoke", secrets, parse=False)


def check_scopes(api: Api) -> None:
    scopes = None
    with suppress(PlatformError, *MALFORMED):
        scopes = api("app_verify_credentials")["scopes"]
    if not scopes:  # servers list them from Mastodon 4.3; an older one can only be tried
        api("notifications", limit=1)
    elif missing := [s for s in NEEDED if not {s, s.partition(":")[0]} & set(scopes)]:
        raise InvalidInput(
            f"The token lacks these scopes: {', '.join(missing)}.",
            "Sign in instead, or make a token with the scopes read and write.",
        )
