"""Mastodon, and servers that speak its API, through Mastodon.py."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import mastodon
from bs4 import BeautifulSoup

from rejoinder.errors import (
    NearRateLimit,
    NoClearAnswer,
    PlatformError,
    PostGone,
    RateLimited,
    SignedOut,
)
from rejoinder.platforms.connection import (
    Connection,
    Mutes,
    Notice,
    Thread,
    no_clear_answer,
    rate_limited,
    refused,
)
from rejoinder.records.accounts import Account
from rejoinder.records.deliveries import Outgoing
from rejoinder.records.posts import VISIBILITIES, Author, Post

PAGE = 40
KEPT_FOR_SENDING = 30  # requests of the rate limit that polling leaves alone
TURNS = 20


class Api:
    def __init__(self, server: str, token: str, seconds: float) -> None:
        self.server = server
        self._client = mastodon.Mastodon(
            api_base_url=server,
            ratelimit_method="throw",
            request_timeout=seconds,
            mastodon_version="4.0.0",  # or it would ask, before each kind of call
            user_agent="Rejoinder",
        )
        self._client.access_token = token  # as an argument, it would be tried as a file's name

    def __call__(self, method: str, *arguments: object, **options: object) -> Any:
        with self._translated():
            return getattr(self._client, method)(*arguments, **options)

    def pages(self, method: str, *arguments: object, **options: object) -> Iterator[list[Any]]:
        page, seen = self(method, *arguments, limit=PAGE, **options), set()
        while page and page[-1]["id"] not in seen:
            seen.add(page[-1]["id"])
            yield page
            self.spare()
            page = self("fetch_next", page)

    def spare(self) -> None:
        if self._client.ratelimit_remaining <= min(
            KEPT_FOR_SENDING, self._client.ratelimit_limit // 5
        ):
            limited = self._rate_limited()
            raise NearRateLimit(f"The rate limit of {self.server} is near.", limited.until)

    def identity(self) -> dict[str, Any]:
        """The fields of its Account."""
        me = self("account_verify_credentials")
        try:
            instance = self("instance_v2")
        except PostGone:  # an older or smaller server
            instance = self("instance_v1")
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
            raise SignedOut(
                f"{self.server} doesn't accept the token.",
                "Make one under Preferences, Development, with the scopes read and write, "
                "and connect the account with it.",
            ) from None
        except mastodon.MastodonNotFoundError:
            raise PostGone(
                "The post has been deleted, or is hidden from you.", "Dismiss it."
            ) from None
        except mastodon.MastodonError as error:
            _, status, _, reason, *_ = (*error.args, None, None, None, None)
            if not isinstance(status, int):
                raise no_clear_answer(self.server) from None
            if status >= 500 or status in (408, 409):
                raise no_clear_answer(self.server, status) from None
            raise refused(self.server, status, reason) from None


class Mastodon(Connection):
    def __init__(self, account: Account, api: Api) -> None:
        self.account, self._api = account, api

    def mentions(self, since: datetime, known: Callable[[str], bool]) -> Iterator[Notice]:
        for page in self._api.pages("notifications", types=["mention"]):
            for notice in page:
                status = notice["type"] == "mention" and notice.get("status")
                if status and not known(status["uri"]):
                    self._api.spare()
                    yield Notice(_post(status), names_us=True)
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

    def mutes(self) -> Mutes:
        """The server marks the posts that match the account's filters, so no words are needed."""
        authors: set[str] = set()
        for kind in ("mutes", "blocks"):
            with _optional():
                authors.update(_author(each).uri for page in self._api.pages(kind) for each in page)
        return Mutes(authors, [])

    def post_at(self, url: str) -> Post:
        if found := self._api("search_v2", url, resolve=True)["statuses"]:
            return _post(found[0])
        raise PostGone(f"{self.account.server} finds no post there.", "Paste its text instead.")

    def thread(self, post: Post) -> Thread:
        status, context = self._api("status", post.id), self._api("status_context", post.id)
        replies = [each for each in map(_post, context["descendants"]) if each.parent_id == post.id]
        return Thread(_post(status), [*map(_post, context["ancestors"][-TURNS:])], replies)

    def media_sites(self, post: Post) -> set[str]:
        """Some servers pass a stranger's own address on. Ours is where the user's avatar is."""
        me = self._api("account_verify_credentials")
        ours = (self.account.server, me.get("avatar"), me.get("header"))
        return {urlsplit(url).netloc for url in ours if url}

    def reply(self, parent: Post, outgoing: Outgoing, key: str) -> Post:
        made = self._api(
            "status_post",
            outgoing.text,
            in_reply_to_id=parent.id,
            visibility=outgoing.visibility,
            spoiler_text=outgoing.warning or None,
            language=outgoing.language,
            idempotency_key=key,
        )
        return _post(made)

    def find_reply(self, parent: Post, key: str) -> list[Post]:
        """A key can't be looked up. The thread may lag or be gone, so our posts are read too."""
        statuses = []
        with suppress(PostGone):
            statuses += self._api("status_context", parent.id)["descendants"]
        with _optional():
            statuses += self._api("account_statuses", self.account.user_id, limit=PAGE)
        return [
            post
            for post in map(_post, statuses)
            if (post.parent_id, post.author.uri) == (parent.id, self.account.user_uri)
        ]

    def like(self, post: Post) -> None:
        self._api("status_favourite", post.id)

    def delete(self, post_id: str) -> None:
        with suppress(PostGone):
            self._api("status_delete", post_id)

    def close(self) -> None:
        self._api.close()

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
            yield from (_post(status) for status in page if not status.get("reblog"))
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


def _post(status: Any) -> Post:
    quoted = (status.get("quote") or {}).get("quoted_status") or {}
    media = status.get("media_attachments") or []
    counts = (status.get(f"{kind}_count") for kind in ("favourites", "reblogs", "replies"))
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
        reach=sum(filter(None, counts)),
        muted=bool(status.get("muted") or status.get("filtered")),
    )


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
