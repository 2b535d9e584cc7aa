"""Runs a blocking core call for a tool, with progress, cancelling and plain errors."""

import asyncio
import threading
import time
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from rejoinder.errors import RejoinderError
from rejoinder.progress import Progress

# A client may give up on a silent call, and a download has news many times a second.
HEARTBEAT_SECONDS, FRACTION_SECONDS = 5, 1

T = TypeVar("T")


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way takes it for a failure."""


async def called(context: Context[Any, Any], work: Callable[[Progress], T]) -> T:
    loop, cancelled, steps = asyncio.get_running_loop(), threading.Event(), count(1)
    last, told_at, one_at_a_time = "Working", 0.0, threading.Lock()

    def progress(message: str, fraction: float | None = None, /) -> None:
        nonlocal last, told_at
        if cancelled.is_set():
            raise _Cancelled
        with one_at_a_time:
            wait = (FRACTION_SECONDS * (fraction is not None)) if message else HEARTBEAT_SECONDS
            if time.monotonic() - told_at >= wait:
                last, told_at = message or last, time.monotonic()
                text = last if fraction is None else f"{last} ({fraction:.0%})"
                report = context.report_progress(next(steps), None, text)
                asyncio.run_coroutine_threadsafe(report, loop)

    try:
        return await asyncio.to_thread(work, progress)
    except RejoinderError as error:
        raise ToolError(str(error)) from None
    finally:
        cancelled.set()
