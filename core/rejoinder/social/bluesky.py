"""Bluesky, on any PDS, through the atproto SDK."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx
import regex
from atproto_client import Client, Session
from atproto_client.exceptions import RateLimitExceededError, RequestErrorBase
from atproto_client.models.dot_dict import DotDict
from atproto_client.request import Request
from atproto_core.did_doc import DidDocument
from atproto_core.exceptions import AtProtocolError

from rejoinder.errors import (
    InvalidInput,
    NoClearAnswer,
    PlatformError,
    PostGone,
    RateLimited,
    SignedOut,
)
from rejoinder.rules.platforms import as_posted, with_short_links
from rejoinder.schema import now
from rejoinder.social.connection import (
    MALFORMED,
    Connection,
    Mutes,
    Notice,
    Thread,
    new_key,
    no_clear_answer,
    rate_limited,
    refused,
)
from rejoinder.store.posts import Account, Author, Outgoing, Post
from rejoinder.text.spans import HANDLE, LINK, graphemes, lazy_pattern

RENEW_SECONDS = 25 * 60  # before the token's end, so that it lasts through a poll
GONE = ("NotFound", "RecordNotFound")

Json = dict[str, Any]
_trusted = cache(httpx.create_ssl_context)  # or each connection reads the certificates again


class _Expired(SignedOut):
    """Of a token, this can be mended. Of the password, it can't."""


class Xrpc:
    """Calls to one Bluesky server, with their errors translated."""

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
    """Calls that need a login. One process refreshes the tokens, and the rest read the new pair."""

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
            if "password" not in secrets:
                raise SignedOut("The account's app password is missing.", "Connect it again.")
            if "session" not in secrets:
                secrets["session"] = self._xrpc.log_in(self._did, secrets["password"]).encode()
                self._save({"session": secrets["session"]})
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


# As Bluesky's app has it: up to the next space, without the punctuation at its end.
TAG = lazy_pattern(
    r"""(?<![^\s(])[#＃](?!\ufe0f)(?=[\d\p{P}]*[^\d\s\p{P}])
    (?P<tag>[^\s\xad\u2060\u200a-\u200d\u20e2]*[^\s\p{P}\xad\u2060\u200a-\u200d\u20e2])""",
    regex.VERBOSE,
)
MAX_TAG = 64

Facet = dict[str, Any]


def rich_text(text: str, did_of: Callable[[str], str | None]) -> tuple[str, list[Facet]]:
    """The text as posted, and its facets. A handle that is nobody's stays plain."""
    shortened, posted, done = as_posted(text) != text, "", 0
    facets: list[Facet] = []
    matches = (match for pattern in (LINK, HANDLE, TAG) for match in pattern.finditer(text))
    for match in sorted(matches, key=lambda match: match.start()):
        if match.start() < done or not (feature := _feature(match, did_of)):
            continue
        posted += text[done : match.start()]
        start = len(posted.encode())
        posted += with_short_links(match[0]) if shortened else match[0]
        index = {"byteStart": start, "byteEnd": len(posted.encode())}
        facets.append({"index": index, "features": [feature]})
        done = match.end()
    return posted + text[done:], facets


def with_full_links(text: str, facets: list[Facet]) -> str:
    """The reverse, for a post that is read: a shortened link leads nowhere."""
    data = text.encode(errors="replace")
    for facet in sorted(facets, key=lambda facet: -facet["index"]["byteStart"]):
        start, end = facet["index"]["byteStart"], facet["index"]["byteEnd"]
        for feature in facet["features"]:
            if "uri" in feature and data[start:end].endswith(b"..."):
                data = data[:start] + feature["uri"].encode(errors="replace") + data[end:]
    return data.decode(errors="replace")


def _feature(match: regex.Match[str], did_of: Callable[[str], str | None]) -> Facet | None:
    kind, said = "app.bsky.richtext.facet#", match[0]
    if match.re.pattern == LINK.pattern:
        return {"$type": f"{kind}link", "uri": said if "://" in said else f"https://{said}"}
    if match.re.pattern == TAG.pattern:
        return (
            {"$type": f"{kind}tag", "tag": match["tag"]}
            if len(graphemes(match["tag"])) <= MAX_TAG
            else None
        )
    did = "." in said and not match["server"] and did_of(said[1:].lower())
    return {"$type": f"{kind}mention", "did": did} if did else None


POSTS, LIKES = "app.bsky.feed.post", "app.bsky.feed.like"
PAGE = 100
POSTS_AT_ONCE = 25
TURNS = 20
POST_URL = lazy_pattern(rf"(?:https?://[^/]+/profile/|at://)([^/]+)/(?:post|{POSTS})/([\w.:~-]+)")

logger = logging.getLogger(__name__)


class Bluesky(Connection):
    """The connection for a Bluesky account."""

    def __init__(self, account: Account, xrpc: Xrpc, signed_in: SignedIn) -> None:
        self.account, self._xrpc, self._api = account, xrpc, signed_in

    def mentions(self, since: datetime, known: Callable[[str], bool]) -> Iterator[Notice]:
        seen: set[str] = set()
        cursor, reasons = None, ["reply", "mention", "quote"]
        while True:
            page = self._api.get(
                "app.bsky.notification.listNotifications",
                limit=PAGE,
                cursor=cursor,
                reasons=reasons,
                priority=False,  # or a setting of the account's would hide strangers
            )
            notices = page["notifications"]
            fresh = {each["uri"]: each["reason"] for each in notices if each["uri"] not in seen}
            seen.update(fresh)
            wanted = [uri for uri, reason in fresh.items() if reason in reasons and not known(uri)]
            for post in self.posts(wanted):
                yield Notice(post, names_us=fresh[post.uri] != "reply")
            if not (cursor := _next_cursor(page, cursor, since)):
                return

    def search(self, query: str, since: datetime) -> Iterator[Post]:
        for page in self._pages("app.bsky.feed.searchPosts", "posts", q=query, sort="latest"):
            yield from (posts := _posts(page))
            if posts and max(post.posted_at for post in posts[-3:]) < since:
                return

    def own_replies(self, since: datetime) -> Iterator[Post]:
        me = self.account.user_uri
        for page in self._pages("app.bsky.feed.getAuthorFeed", "feed", actor=me):
            posts = _posts([each["post"] for each in page if "reason" not in each])
            yield from (post for post in posts if post.parent_id and post.author.uri == me)
            if posts and posts[-1].posted_at < since:
                return

    def posts(self, ids: list[str]) -> Iterator[Post]:
        for start in range(0, len(ids), POSTS_AT_ONCE):
            uris = ids[start : start + POSTS_AT_ONCE]
            yield from _posts(self._api.get("app.bsky.feed.getPosts", uris=uris)["posts"])

    def mutes(self) -> Mutes:
        lists = (("app.bsky.graph.getMutes", "mutes"), ("app.bsky.graph.getBlocks", "blocks"))
        authors = {each["did"] for ask in lists for page in self._pages(*ask) for each in page}
        words = [
            word
            for preference in self._api.get("app.bsky.actor.getPreferences")["preferences"]
            if preference["$type"].endswith("#mutedWordsPref")
            for word in preference["items"]
            if not word.get("expiresAt") or _time(word["expiresAt"]) > now()
        ]
        mutes = Mutes(authors, [], [])
        for word in words:
            spares = word.get("actorTarget") == "exclude-following"
            (mutes.words_of_strangers if spares else mutes.words).append(
                word["value"] if "content" in word["targets"] else f"#{word['value'].lstrip('#')}"
            )
        return mutes

    def post_at(self, url: str) -> Post:
        if not (match := POST_URL.match(unquote(url))):
            raise InvalidInput("That is not the address of a Bluesky post.", "Copy its link again.")
        did = match[1] if match[1].startswith("did:") else self._did_of(match[1].lower())
        if not did:
            raise PostGone(f"There is no account called {match[1]}.", "Check the address.")
        return self._thread_at(f"at://{did}/{POSTS}/{match[2]}").post

    def thread(self, post: Post) -> Thread:
        return self._thread_at(post.uri)

    def media_sites(self, post: Post) -> set[str]:
        """A post holds only its pictures' hashes: Bluesky's own service makes their addresses."""
        return {urlsplit(url).netloc for url in post.pictures}

    def reply(self, parent: Post, outgoing: Outgoing, key: str) -> Post:
        text, facets = rich_text(outgoing.text, self._did_of)
        above = {"uri": parent.uri, "cid": parent.cid}
        record = {
            "text": text,
            "langs": [outgoing.language],
            "reply": {"parent": above, "root": parent.root or above},
        }
        if card := outgoing.card:
            external = {"uri": card.url, "title": card.title, "description": ""}
            record["embed"] = {"$type": "app.bsky.embed.external", "external": external}
        made = self._create(POSTS, key, record | ({"facets": facets} if facets else {}))
        return self._own(made, record | {"text": outgoing.text})

    def honours_keys(self) -> bool:
        return True

    def find_reply(self, parent: Post, key: str) -> list[Post]:
        try:
            found = self._api.get(
                "com.atproto.repo.getRecord", repo=self.account.user_uri, collection=POSTS, rkey=key
            )
        except PostGone:
            return []
        return [self._own(found, found["value"])]

    def like(self, post: Post) -> None:
        views = self._api.get("app.bsky.feed.getPosts", uris=[post.uri])["posts"]
        if not views:
            raise PostGone("The post has been deleted.", "Dismiss it.")
        if not views[0].get("viewer", {}).get("like"):
            subject = {"uri": post.uri, "cid": views[0]["cid"]}
            self._create(LIKES, new_key(), {"subject": subject})

    def unlike(self, post: Post) -> None:
        """From the account's own newest records: the post's view may not show the like yet."""
        where = {"repo": self.account.user_uri, "collection": LIKES}
        for like in self._api.get("com.atproto.repo.listRecords", limit=PAGE, **where)["records"]:
            if like["value"]["subject"]["uri"] == post.uri:
                self.delete(like["uri"])

    def delete(self, post_id: str) -> None:
        *_, collection, key = post_id.split("/")
        where = {"repo": self.account.user_uri, "collection": collection, "rkey": key}
        with suppress(PostGone):
            self._api.post("com.atproto.repo.deleteRecord", **where)

    def close(self) -> None:
        self._xrpc.close()

    def _create(self, collection: str, key: str, record: Json) -> Json:
        return self._api.post(
            "com.atproto.repo.createRecord",
            repo=self.account.user_uri,
            collection=collection,
            rkey=key,
            record={"$type": collection, "createdAt": _stamp(now()), **record},
        )

    def _own(self, made: Json, record: Json) -> Post:
        author = {"did": self.account.user_uri, "handle": self.account.handle}
        return _post(made | {"author": author, "record": record, "indexedAt": _stamp(now())})

    def _thread_at(self, uri: str) -> Thread:
        view = self._api.get("app.bsky.feed.getPostThread", uri=uri, depth=1, parentHeight=TURNS)
        if "post" not in (node := view["thread"]):
            why = (
                "A block stands between you and its author" if node.get("blocked") else "It is gone"
            )
            raise PostGone(f"The post can't be answered. {why}.", "Dismiss it.")
        post = _post(node["post"])
        replies = _posts([each["post"] for each in node.get("replies", []) if "post" in each])
        earlier = []
        while "post" in (node := node.get("parent", {})):
            earlier.append(node["post"])
        return Thread(post, _posts(earlier[::-1]), replies)

    def _did_of(self, handle: str) -> str | None:
        return did_of(handle, self._api.get)

    def _pages(self, method: str, field: str, **parameters: object) -> Iterator[list[Json]]:
        cursors: list[str | None] = [None]
        while True:
            page = self._api.get(method, limit=PAGE, cursor=cursors[-1], **parameters)
            yield page[field]
            if (page.get("cursor") or None) in cursors:  # an empty page is not the end
                return
            cursors.append(page["cursor"])


def replies_in_repository(car: bytes) -> Iterator[tuple[str, datetime]]:
    """The texts and times in the repo.car that Bluesky exports. Raises ValueError if damaged."""
    from atproto_core.car import CAR

    for record in CAR.from_bytes(car).blocks.values():
        with suppress(*MALFORMED):
            if record["$type"] == POSTS and record["reply"]:
                text = with_full_links(record["text"], record.get("facets") or [])
                yield text, _time(record["createdAt"])


def handle_in(typed: str) -> str:
    """From @Name, a profile's address, or a name with no domain. An email address also logs in."""
    plain = regex.sub(r"[\s\p{Cf}]", "", unquote(typed))  # a copied handle has invisible marks
    name = regex.sub(
        r"(?i)\A(?:(?:https?://)?[^/]+/profile/|at://|https?://)?@?|[/?#].*", "", plain
    )
    if not regex.fullmatch(r"[\w.:@+-]+", name):
        raise InvalidInput(f"{typed!r} is not a Bluesky handle.", "Type it like name.bsky.social.")
    if name.startswith("did:"):
        return name
    return name.lower() if "." in name else f"{name.lower()}.bsky.social"


def did_of(handle: str, get: Callable[..., Json]) -> str | None:
    try:
        return str(get("com.atproto.identity.resolveHandle", handle=handle)["did"])
    except (NoClearAnswer, RateLimited, SignedOut):
        raise
    except PlatformError:
        return None


def did_at(server: str, handle: str, seconds: float) -> str:
    with closing(Xrpc(server, seconds)) as xrpc:
        if did := handle if handle.startswith("did:") else did_of(handle, xrpc.get):
            return did
    raise InvalidInput(f"There is no Bluesky account called {handle}.", "Check the spelling.")


def _next_cursor(page: Json, cursor: str | None, since: datetime) -> str | None:
    """The server filters notifications after paging, so even an empty page may not be the last."""
    given, notices = page.get("cursor"), page["notifications"]
    if not given or given == cursor or (notices and _time(notices[-1]["indexedAt"]) < since):
        return None
    try:
        edge = _time(given)
    except ValueError:
        return str(given)
    if edge < since:
        return None
    # A cursor that is only a time would skip those that share it.
    overlapping = _stamp(edge + timedelta(milliseconds=1))
    return str(given) if overlapping == cursor else overlapping


def _posts(views: list[Json]) -> list[Post]:
    posts = []
    for view in views:
        try:
            posts.append(_post(view))
        except MALFORMED:  # anyone can publish a record of any shape
            logger.warning("A malformed post was passed over.")
    return posts


def _post(view: Json) -> Post:
    record, author, viewer = view["record"], view["author"], view.get("viewer", {})
    embed, reply = view.get("embed", {}), record.get("reply")
    media, quoted = embed.get("media", embed), embed.get("record", {})
    pictures = [*media.get("images", []), *media.get("items", []), media]
    standing = ("muted", "mutedByList", "blocking", "blockedBy")
    posted_at = indexed_at = _time(view["indexedAt"])
    with suppress(*MALFORMED):
        posted_at = min(_time(record["createdAt"]), indexed_at)
    return Post(
        uri=view["uri"],
        id=view["uri"],
        cid=view["cid"],
        url=f"https://bsky.app/profile/{author['did']}/post/{view['uri'].rpartition('/')[2]}",
        author=Author(
            uri=author["did"],
            handle=author["handle"],
            name=author.get("displayName", ""),
            bio=author.get("description", ""),
        ),
        text=with_full_links(record["text"], record.get("facets") or []),
        posted_at=posted_at,
        parent_id=reply["parent"]["uri"] if reply else "",
        root=reply and {name: reply["root"][name] for name in ("uri", "cid")},
        alt_texts=[each["alt"] for each in pictures if each.get("alt")],
        pictures=[each["fullsize"] for each in pictures if each.get("fullsize")],
        quoted=quoted.get("record", quoted).get("value", {}).get("text", ""),
        link_title=media.get("external", {}).get("title", ""),
        language=next(iter(record.get("langs") or []), ""),
        reach=sum(view.get(f"{kind}Count", 0) for kind in ("like", "repost", "reply", "quote")),
        muted=any((*map(author.get("viewer", {}).get, standing), viewer.get("threadMuted"))),
        followed=bool(author.get("viewer", {}).get("following")),
        takes_replies=not viewer.get("replyDisabled"),
    )


def _time(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp).astimezone(UTC)


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
