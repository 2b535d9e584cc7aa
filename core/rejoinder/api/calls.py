"""What the routes share: the desk, the profile, paging, the rate limit and threads."""

import time
from collections.abc import Callable, Sequence
from math import ceil
from typing import Annotated, Any, Literal, TypeVar

import anyio
from fastapi import Depends, Query, Request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from pydantic import BeforeValidator, ConfigDict, Field

from rejoinder.api.refusals import Refusal
from rejoinder.debugging import Debugging
from rejoinder.desk import Desk
from rejoinder.schema import Schema
from rejoinder.text.input import MAX_CHARACTERS, accept

ADDED_HEADERS = "added_headers"  # in the scope: for the answer, be it an error


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Words = Annotated[Text, Field(min_length=1)]
PlatformName = Annotated[Literal["bluesky", "mastodon", "x", "linkedin", "reddit"], AnyCase]


class RequestBody(Schema):
    # Built late, it would print a warning that FastAPI silences only while it sets up a route.
    model_config = ConfigDict(defer_build=False)


class Page(Schema):
    total: int
    limit: int
    offset: int
    next_offset: int | None


def page_of(total: int, limit: int, offset: int) -> dict[str, Any]:
    following = offset + limit if offset + limit < total else None
    return {"total": total, "limit": limit, "offset": offset, "nextOffset": following}


def counted_in(offsets: str, text: str, spans: Sequence[dict[str, Any]]) -> None:
    """Recount each span's start and end, and those of its fix or position, in place."""
    for span in spans if offsets == "utf16" else ():
        for part in filter(None, (span, span.get("fix"), span.get("position"))):
            for edge in part.keys() & {"start", "end"}:
                part[edge] = len(text[: part[edge]].encode("utf-16-le")) // 2


SLOW_CALLS = 64  # apart from the server's own threads, which they would otherwise use up

T = TypeVar("T")


class Shared:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.limiter = MovingWindowRateLimiter(MemoryStorage())
        self.threads = anyio.CapacityLimiter(SLOW_CALLS)


async def _shared(request: Request) -> Shared:
    shared: Shared = request.app.state.shared
    return shared


async def _desk(shared: Annotated[Shared, Depends(_shared)]) -> Desk:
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


class SlowCalls:
    def __init__(self, shared: Annotated[Shared, Depends(_shared)]) -> None:
        self._threads = shared.threads

    async def run(self, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work, limiter=self._threads)


class ModelCalls(SlowCalls):
    """A request is counted once it is known to be sound, so a mistake uses nothing up.

    The one key is the one client: an address says nothing here, and a header can forge it.
    """

    def __init__(self, request: Request, shared: Annotated[Shared, Depends(_shared)]) -> None:
        super().__init__(shared)
        self._limiter, self._headers = shared.limiter, request.scope[ADDED_HEADERS]
        self._limit = RateLimitItemPerMinute(shared.desk.configuration.load().api_rate_limit)
        self._state()

    def count(self) -> None:
        allowed = self._limiter.hit(self._limit)
        wait = self._state()
        if not allowed:
            raise Refusal(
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
Slow = Annotated[SlowCalls, Depends()]
Limited = Annotated[ModelCalls, Depends()]
Offsets = Annotated[
    Literal["codepoints", "utf16"], Query(description="What offsets count. JavaScript needs utf16.")
]
PageSize = Annotated[int, Query(ge=1, le=200)]
PageStart = Annotated[int, Query(ge=0, le=10**9)]
