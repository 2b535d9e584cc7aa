"""What Rejoinder asks of a platform, through one account."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from rapidfuzz.distance import Indel

from rejoinder.errors import NoClearAnswer, PlatformError, RateLimited
from rejoinder.schema import now
from rejoinder.store.posts import Account, Outgoing, Post
from rejoinder.text.spans import without_addresses
from rejoinder.text.words import words

MOST_FOUND = 500  # for one search in one poll
USUAL_WAIT = timedelta(minutes=5)
LONGEST_WAIT = timedelta(days=1)
REQUESTS = 3  # for one post
MAY_ARRIVE = timedelta(minutes=2)  # a request with no answer may still be carried out
SAME_TEXT = 0.8  # a server may rewrite markup
# What reading an answer of the wrong shape raises.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class Thread(NamedTuple):
    """A post with those before it and its replies."""

    post: Post
    earlier: list[Post]  # oldest first
    replies: list[Post]  # to the post itself


class Notice(NamedTuple):
    """A post that a notification is about."""

    post: Post
    names_us: bool  # otherwise, it is only somewhere below a post of ours


class Mutes(NamedTuple):
    """The authors and words that an account has muted."""

    author_uris: set[str]
    words: list[str]
    words_of_strangers: list[str]  # these spare people whom the user follows


class Connection(ABC):
    """One account's platform. Any method may raise a PlatformError. Feeds run newest first."""

    account: Account

    @abstractmethod
    def mentions(self, since: datetime, known: Callable[[str], bool]) -> Iterator[Notice]:
        """Without those whose URI is known."""

    @abstractmethod
    def search(self, query: str, since: datetime) -> Iterator[Post]: ...

    @abstractmethod
    def own_replies(self, since: datetime) -> Iterator[Post]: ...

    @abstractmethod
    def posts(self, ids: list[str]) -> Iterator[Post]:
        """Those that the server still has, and gives in bulk."""

    @abstractmethod
    def mutes(self) -> Mutes: ...

    @abstractmethod
    def post_at(self, url: str) -> Post: ...

    @abstractmethod
    def thread(self, post: Post) -> Thread:
        """As it stands now, each post with its author."""

    @abstractmethod
    def media_sites(self, post: Post) -> set[str]:
        """Where the platform itself keeps pictures, each as a host with any port."""

    @abstractmethod
    def reply(self, parent: Post, outgoing: Outgoing, key: str) -> Post:
        """One request."""

    @abstractmethod
    def honours_keys(self) -> bool:
        """Whether the server is known to make at most one post for a key."""

    @abstractmethod
    def find_reply(self, parent: Post, key: str) -> list[Post]:
        """The account's replies that a request with this key may have made."""

    @abstractmethod
    def like(self, post: Post) -> None: ...

    @abstractmethod
    def unlike(self, post: Post) -> None: ...

    @abstractmethod
    def delete(self, post_id: str) -> None:
        """A post that is already gone is no error."""

    @abstractmethod
    def close(self) -> None: ...


def likeness(sent: str, seen: str) -> float:
    ours, theirs = (words(without_addresses(text)) for text in (sent, seen))
    return Indel.normalized_similarity(ours, theirs)


def find_among(posts: list[Post], sent: str) -> Post | None:
    return next((post for post in posts if likeness(sent, post.text) >= SAME_TEXT), None)


def no_clear_answer(server: str, status: int | None = None) -> NoClearAnswer:
    what = (
        f"answered with an error of its own (HTTP {status})" if status else "gave no usable answer"
    )
    return NoClearAnswer(f"{server} {what}.", "Check the address and the connection, or try later.")


def refused(
    server: str, status: int, reason: object, advice: str = "Check the account and its permissions."
) -> PlatformError:
    said = " ".join(str(reason or "no reason given").split())[:200].rstrip(".")
    return PlatformError(f"{server} refused (HTTP {status}: {said}).", advice)


def rate_limited(server: str, seconds: float | None) -> RateLimited:
    wait = timedelta(seconds=min(seconds, LONGEST_WAIT.total_seconds())) if seconds else USUAL_WAIT
    return RateLimited(f"The rate limit of {server} is reached.", now() + wait)


def new_key() -> str:
    """A TID: the time in microseconds and ten random bits, in sortable base 32."""
    number = time.time_ns() // 1000 << 10 | secrets.randbits(10)
    return "".join("234567abcdefghijklmnopqrstuvwxyz"[number >> 5 * n & 31] for n in range(13))[
        ::-1
    ]
