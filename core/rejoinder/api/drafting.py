"""Drafting a reply, whole or as a stream."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from rejoinder.api.calls import Debug, Limited, Offsets, RequestBody, Slow, Text, TheDesk
from rejoinder.api.errors import MODEL_ROUTE, documented, refusal_for
from rejoinder.api.responses import Drafted, drafted, etag_header
from rejoinder.desk import Desk
from rejoinder.errors import RejoinderError
from rejoinder.llm.backend import OnText
from rejoinder.progress import Cancelled, Progress, unreported
from rejoinder.social.inbox import as_point
from rejoinder.store.drafts import Draft

logger = logging.getLogger(__name__)
router = APIRouter(
    prefix="/opportunities/{id}/suggest", tags=["Replies"], responses=documented(404)
)


class Wanted(RequestBody):
    point: Text | None = Field(None, description="What you want to say. It is saved with the post.")


@router.post("", response_model=Drafted, responses=documented(422, *MODEL_ROUTE))
async def draft_reply(
    id: str,
    desk: TheDesk,
    calls: Limited,
    debugging: Debug,
    response: Response,
    wanted: Wanted | None = None,
    offsets: Offsets = "codepoints",
) -> Any:
    wanted = await run_in_threadpool(_checked, desk, id, wanted)
    draft = await calls.run(lambda: _write(desk, id, wanted))
    response.headers.update(etag_header(draft))
    return drafted(draft, offsets) | await run_in_threadpool(debugging.of_draft, draft)


@router.post(
    "/stream",
    response_class=StreamingResponse,
    responses=documented(429) | {200: {"content": {"text/event-stream": {}}}},
)
async def stream_reply(
    id: str,
    desk: TheDesk,
    calls: Limited,
    slow: Slow,
    debugging: Debug,
    wanted: Wanted | None = None,
    offsets: Offsets = "codepoints",
) -> StreamingResponse:
    """Server-sent events: `progress` and `text` (all of it so far, unchecked), then one `draft`
    or one `error`. Hanging up cancels it."""
    checked = await run_in_threadpool(_checked, desk, id, wanted)
    calls.count()
    loop, gone = asyncio.get_running_loop(), threading.Event()
    events = asyncio.Queue[tuple[str, Any]]()

    def emit(event: str, data: Any) -> None:
        if gone.is_set():
            raise Cancelled
        if data:
            loop.call_soon_threadsafe(events.put_nowait, (event, data))

    def progress(message: str, fraction: float | None = None, /) -> None:
        emit("progress", message and {"message": message, "fraction": fraction})

    def work() -> None:
        with suppress(Cancelled):
            try:
                draft = _write(
                    desk, id, checked, lambda text: emit("text", {"text": text}), progress
                )
                emit("draft", drafted(draft, offsets) | debugging.of_draft(draft))
            except Exception as error:
                if not isinstance(error, RejoinderError):
                    logger.exception("A streamed draft failed")
                emit("error", refusal_for(error, "").flat())

    async def stream() -> AsyncIterator[str]:
        working, event = asyncio.create_task(slow.run(work)), ""
        try:
            while event not in ("draft", "error"):
                event, data = await events.get()
                yield f"event: {event}\ndata: {json.dumps(data)}\n\n"
        finally:
            gone.set()
            working.cancel()

    return StreamingResponse(stream(), media_type="text/event-stream")


def _checked(desk: Desk, opportunity_id: str, wanted: Wanted | None) -> Wanted:
    desk.inbox.get(opportunity_id)
    wanted = wanted or Wanted()
    as_point(wanted.point or "")
    return wanted


def _write(
    desk: Desk,
    opportunity_id: str,
    wanted: Wanted,
    on_text: OnText = lambda so_far: None,
    progress: Progress = unreported,
) -> Draft:
    if wanted.point is not None:
        desk.inbox.set_point(opportunity_id, wanted.point)
    return desk.drafting.draft(opportunity_id, on_text=on_text, progress=progress)
