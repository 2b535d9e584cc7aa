"""Puts the routes, their errors and their documents together."""

from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from rejoinder.api import (
    drafting,
    opportunities,
    posting,
    profiles,
    responses,
    roundtables,
    suggestions,
    texts,
)
from rejoinder.api.calls import Shared
from rejoinder.api.errors import EVERY_ROUTE, GUARDED, documented, refusal_for
from rejoinder.api.gate import ASSETS, Gate
from rejoinder.api.guard import RATE_HEADERS
from rejoinder.desk import Desk
from rejoinder.shapes import Shape

SUBJECTS = (opportunities, drafting, responses, posting, suggestions, texts, roundtables, profiles)
TAGGED = ("draft_reply", "write_response", "read_response", "edit_response")
DESCRIPTION = "Each route is also at /api/v1. The key is in Settings, under REST API."


class Health(Shape):
    status: Literal["ok"]
    version: str


def api_for(desk: Desk) -> FastAPI:
    app = FastAPIOffline(
        title="Rejoinder",
        version=version("rejoinder"),
        description=DESCRIPTION,
        openapi_url="/api/openapi.json",
        docs_url="/api/docs",
        redoc_url=None,
        static_url=ASSETS,
        swagger_ui_parameters={"validatorUrl": None},  # or it would show the document to a website
        redirect_slashes=False,
        strict_content_type=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
    )
    app.state.shared = Shared(desk)
    app.add_middleware(Gate, configuration=desk.configuration)
    # The gate checks the key, before any body is read. This only declares it.
    keyed = APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))], responses=documented(*EVERY_ROUTE)
    )
    for subject in SUBJECTS:
        keyed.include_router(subject.router)
    app.include_router(keyed, prefix="/api")

    @app.get("/api/health", tags=["Health"], responses=documented(*GUARDED))
    async def health() -> Health:
        return Health(status="ok", version=app.version)

    @app.get("/api", include_in_schema=False)
    @app.get("/api/", include_in_schema=False)
    async def front() -> Response:
        return RedirectResponse("/api/docs")

    document = _corrected(app.openapi())
    app.openapi = lambda: document  # type: ignore[method-assign]
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    return refusal_for(error, path).response(path)


def _corrected(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI lists its own 422, where we answer 400, and knows nothing of our headers."""
    for operation in (each for path in document["paths"].values() for each in path.values()):
        answers = operation["responses"]
        if "HTTPValidationError" in str(answers.get("422")):
            del answers["422"]
        for status, answer in answers.items():
            names = RATE_HEADERS[: None if status == "429" else -1] if "429" in answers else ()
            names += ("ETag",) * (operation["operationId"] in TAGGED and status < "300")
            answer["headers"] = {name: {"schema": {"type": "string"}} for name in names}
    for name in ("HTTPValidationError", "ValidationError"):
        document["components"]["schemas"].pop(name, None)
    return document
