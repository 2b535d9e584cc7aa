"""The two shapes of an error: one for suggestions, and one for every other route."""

import re
from collections.abc import Mapping
from typing import Any

from starlette.responses import JSONResponse

SUGGESTIONS = re.compile(r"/api(?:/v1)?/suggestions(?:/|\Z)")


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        name: str,
        message: str,
        details: Mapping[str, Any] | None = None,
        *,
        retryable: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.name, self.headers = status, name, headers
        self.message = message.encode(errors="replace").decode()
        self.details, self.retryable = details, retryable

    def flat(self) -> dict[str, Any]:
        body = {"error": self.name, "message": self.message, "retryable": self.retryable}
        return body | ({"details": self.details} if self.details else {})

    def nested(self) -> dict[str, Any]:
        code = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name).upper()
        details = {**(self.details or {}), "retryable": self.retryable}
        return {"error": {"code": code, "message": self.message, "details": details}}

    def response(self, path: str) -> JSONResponse:
        body = self.nested() if SUGGESTIONS.match(path) else self.flat()
        return JSONResponse(body, self.status, self.headers)


def is_api(path: str) -> bool:
    return f"{path}/".startswith("/api/")


def unversioned(path: str) -> str:
    return re.sub(r"\A/api/v1(?=/|\Z)", "/api", path)
