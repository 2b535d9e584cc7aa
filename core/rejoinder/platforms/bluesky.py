"""Bluesky, on any PDS."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote, urlsplit

import regex

from rejoinder.errors import (
    InvalidInput,
    NoClearAnswer,
    PlatformError,
    PostGone,
    RateLimited,
    SignedOut,
)
from rejoinder.platforms.bluesky_session import Json, SignedIn, Xrpc
from rejoinder.platforms.connection import MALFORMED, Connection, Mutes, Notice, Thread
from rejoinder.platforms.facets import rich_text, with_full_links
from rejoinder.platforms.record_keys import new_key
from rejoinder.records.accounts import Account
from rejoinder.records.deliveries import Outgoing
from rejoinder.records.posts import Author, Post
from rejoinder.shapes import now
from rejoinder.text.patterns import lazy_pattern

POSTS = "app.bsky.feed.post"
PAGE = 100
POSTS_AT_ONCE = 25
TURNS = 20
POST_URL = lazy_pattern(rf"(?:https?://[^/]+/profile/|at://)([^/]+)/(?:post|{POSTS})/([\w.:~-]+)")

logger = logging.getLogger(__name__)


class Bluesky(Connection):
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
            for start in range(0, len(wanted), POSTS_AT_ONCE):
                uris = wanted[start : start + POSTS_AT_ONCE]
                for post in _posts(self._api.get("app.bsky.feed.getPosts", uris=uris)["posts"]):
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
        made = self._create(POSTS, key, record | ({"facets": facets} if facets else {}))
        return self._own(made, {"text": outgoing.text})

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
            self._create("app.bsky.feed.like", new_key(), {"subject": subject})

    def delete(self, post_id: str) -> None:
        where = {"repo": self.account.user_uri, "collection": POSTS}
        with suppress(PostGone):
            self._api.post(
                "com.atproto.repo.deleteRecord", rkey=post_id.rpartition("/")[2], **where
            )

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
