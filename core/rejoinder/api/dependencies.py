"""What the routes share: the desk, the profile, paging, offsets, the rate limit and threads."""

import time
from collections.abc import Callable
from math import ceil
from typing import Annotated, Any, Literal, TypeVar

import anyio
from fastapi import Depends, Query, Request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from pydantic import BeforeValidator, ConfigDict, Field, computed_field

from rejoinder.api.errors import ApiError
from rejoinder.debugging import Debugging
from rejoinder.desk import Desk
from rejoinder.schema import Schema
from rejoinder.store.drafts import Basis
from rejoinder.text.input import MAX_CHARACTERS, accept

ADDED_HEADERS = "added_headers"  # in the scope: for the answer, be it an error
SLOW_CALLS = 64  # apart from the server's own threads, which they would otherwise use up

T = TypeVar("T")
S = TypeVar("S", bound=Schema)
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Words = Annotated[Text, Field(min_length=1)]
PlatformName = Annotated[Literal["bluesky", "mastodon", "x", "linkedin", "reddit"], AnyCase]


class RequestBody(Schema):
    """The base of every request's JSON body."""

    # Built late, it would print a warning that FastAPI silences only while it sets up a route.
    model_config = ConfigDict(defer_build=False)


class Page(Schema):
    """Where one page stands in a longer list."""

    total: int
    limit: int
    offset: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next_offset(self) -> int | None:
        following = self.offset + self.limit
        return following if following < self.total else None


def counted_in(offsets: str, text: str, result: S) -> S:
    """The result, with each of its offsets into the text in the units that were asked for."""

    def recounted(name: str, value: Any) -> Any:
        if name in ("start", "end"):
            return len(text[:value].encode("utf-16-le")) // 2
        if isinstance(value, list):
            return [recounted(name, each) for each in value]
        if isinstance(value, Schema) and not isinstance(value, Basis):  # that spans a citation
            return counted_in(offsets, text, value)
        return value

    if offsets != "utf16":
        return result
    return result.model_copy(update={name: recounted(name, value) for name, value in result})


class AppState:
    """What all requests share: the desk, the rate limit and the threads for slow work."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.limiter = MovingWindowRateLimiter(MemoryStorage())
        self.threads = anyio.CapacityLimiter(SLOW_CALLS)


async def _shared(request: Request) -> AppState:
    shared: AppState = request.app.state.shared
    return shared


async def _desk(shared: Annotated[AppState, Depends(_shared)]) -> Desk:
    return shared.desk


TheDesk = Annotated[Desk, Depends(_desk)]


def _profile_id(
    desk: TheDesk,
    profile: Annotated[
        str | None, Query(description="A name or id. Default: the served one.")
    ] = None,
) -> str:
    profiles = desk.profiles
    return (profiles.find(accept(profile, "profile's name")) if profile else profiles.served()).id


def _debugging(
    desk: TheDesk,
    debug: bool | None = None,
    debug_tools: Annotated[bool | None, Query(alias="debugTools")] = None,
) -> Debugging:
    return desk.debugging(debug, debug_tools)


class ThreadRunner:
    """Runs slow work in a thread, so that it holds up no other request."""

    def __init__(self, shared: Annotated[AppState, Depends(_shared)]) -> None:
        self._threads = shared.threads

    async def run(self, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work, limiter=self._threads)


class RateLimitedRunner(ThreadRunner):
    """Runs work that calls a model, and counts it against the rate limit.

    A request is counted once it is known to be sound, so a mistake uses nothing up.
    The one key is the one client: an address says nothing here, and a header can forge it.
    """

    def __init__(self, request: Request, shared: Annotated[AppState, Depends(_shared)]) -> None:
        super().__init__(shared)
        self._limiter, self._headers = shared.limiter, request.scope[ADDED_HEADERS]
        self._limit = RateLimitItemPerMinute(shared.desk.configuration.load().api_rate_limit)
        self._state()

    def count(self) -> None:
        allowed = self._limiter.hit(self._limit)
        wait = self._state()
        if not allowed:
            raise ApiError(
                429,
                "RateLimitExceeded",
                f"The limit is {self._limit.amount} model requests a minute. "
                f"Wait {wait} seconds, or raise it in Settings.",
                {"limit": self._limit.amount, "retryAfter": wait},
                retryable=True,
                headers={"Retry-After": str(wait)},
            )

    async def run(self, work: Callable[[], T]) -> T:
        self.count()
        return await super().run(work)

    def _state(self) -> int:
        """Sets the headers, and gives the seconds until a request is freed."""
        reset, remaining = self._limiter.get_window_stats(self._limit)
        figures = {"Limit": self._limit.amount, "Remaining": remaining, "Reset": ceil(reset)}
        self._headers |= {f"X-RateLimit-{name}": str(value) for name, value in figures.items()}
        return max(1, ceil(reset - time.time()))


ProfileId = Annotated[str, Depends(_profile_id)]
Debug = Annotated[Debugging, Depends(_debugging)]
Slow = Annotated[ThreadRunner, Depends()]
Limited = Annotated[RateLimitedRunner, Depends()]
Offsets = Annotated[
    Literal["codepoints", "utf16"], Query(description="What offsets count. JavaScript needs utf16.")
]
PageSize = Annotated[int, Query(ge=1, le=200)]
PageStart = Annotated[int, Query(ge=0, le=10**9)]
