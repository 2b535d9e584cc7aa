"""Claude, through the Anthropic SDK."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, SecretStr

from rejoinder.errors import ModelBusy, ModelError, ModelUnavailable
from rejoinder.llm.backend import Answer, Backend, Capacity, Ending, OnText, retry_after, trusted
from rejoinder.progress import Progress
from rejoinder.settings import Effort
from rejoinder.store.drafts import Tokens
from rejoinder.store.runs import Message, Request

if TYPE_CHECKING:
    import anthropic

# Thinking can't be switched off, and counts against max_tokens.
THINKING_ROOM = {"low": 4000, "medium": 8000, "high": 16_000, "xhigh": 32_000, "max": 32_000}
ENDINGS: dict[str, Ending] = {
    "end_turn": "finished",
    "stop_sequence": "finished",
    "max_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
    "refusal": "refused",
}
WHOLE_NOTES = 80_000  # bytes: about 20,000 tokens
CACHED: Any = {"cache_control": {"type": "ephemeral"}}
# Before these generations, a request with an effort is refused.
WITHOUT_EFFORT = re.compile(r"claude-(3-|haiku-4|sonnet-4-([05]|20)|opus-4-([01]|20))")
PASSING_ERRORS = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")


class Claude(Backend):
    """The backend for Claude."""

    paid = True

    def __init__(self, name: str, key: SecretStr | None, effort: Effort, workspace: str) -> None:
        self.name, self.title = name, f"Claude ({name})"
        self._key, self._effort, self._workspace = key, effort, workspace

    def capacity(self) -> Capacity:
        return Capacity(evidence=WHOLE_NOTES, whole_notes=WHOLE_NOTES, pictures=True)

    @contextmanager
    def ready(self, progress: Progress) -> Iterator[None]:
        import_module("anthropic")  # takes seconds, so only when Claude is used
        yield

    async def answer(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText
    ) -> Answer:
        if self._key is None:
            raise ModelUnavailable(
                f"{self.name} needs a Claude key, and there is none.",
                "Add one in Settings, set ANTHROPIC_API_KEY, or choose the embedded model.",
                in_settings=True,
            )
        import anthropic

        key = self._key.get_secret_value()
        messages: Any = [_on_the_wire(message) for message in request.messages]
        if request.notes:
            notes = {"type": "text", "text": request.notes} | CACHED
            messages.insert(0, {"role": "user", "content": [notes]})
        output: Any = {} if WITHOUT_EFFORT.match(self.name) else {"effort": self._effort}
        if shape:
            output["format"] = {"type": "json_schema", "schema": anthropic.transform_schema(shape)}
        text, connection = "", anthropic.DefaultAsyncHttpxClient(verify=trusted())
        try:
            async with (
                anthropic.AsyncAnthropic(
                    api_key=key, max_retries=0, http_client=connection
                ) as client,
                client.messages.stream(
                    model=self.name,
                    max_tokens=request.max_tokens + THINKING_ROOM[self._effort],
                    system=[{"type": "text", "text": request.system} | CACHED],
                    messages=messages,
                    output_config=output or anthropic.omit,
                    workspace_id=self._workspace or anthropic.omit,
                ) as stream,
            ):
                async for piece in stream.text_stream:
                    text += piece
                    on_text(text)
                message = await stream.get_final_message()
        except anthropic.APIStatusError as error:
            raise self._translated(error, key) from None
        except anthropic.APIConnectionError:
            if text:
                raise _broken_stream() from None
            raise ModelBusy(
                "Claude can't be reached.", "Check the connection, then try again."
            ) from None
        except (AssertionError, RuntimeError, ValueError, LookupError):
            raise _broken_stream() from None  # the SDK's ways of meeting a stream that isn't one
        if message.stop_reason is None:
            raise _broken_stream()
        usage = message.usage
        return Answer(
            text=text,
            ending=ENDINGS.get(message.stop_reason, "unusable"),
            refused_as=getattr(message.stop_details, "category", None) or "",
            tokens=Tokens(
                input=usage.input_tokens,
                output=usage.output_tokens,
                cache_read=usage.cache_read_input_tokens or 0,
                cache_write=usage.cache_creation_input_tokens or 0,
            ),
        )

    def _translated(self, error: "anthropic.APIStatusError", key: str) -> ModelError:
        status = error.status_code  # 200 for an error in mid-stream, which only its type explains
        if status == 401:
            return ModelError(
                "Claude rejected the API key.",
                "Check the key in Settings or ANTHROPIC_API_KEY.",
                in_settings=True,
            )
        if status == 404:
            return ModelError(
                f"Claude has no model called {self.name}.",
                "Choose another in Settings.",
                in_settings=True,
            )
        if "spend_limit_reached" in str(error.body):
            return ModelError(
                "Your Anthropic account has reached its spend limit.",
                "Raise the limit in the Claude Console, or choose the embedded model in Settings.",
                in_settings=True,
            )
        if status in (408, 409, 429) or status >= 500 or error.type in PASSING_ERRORS:
            limited = status == 429 or error.type == "rate_limit_error"
            return ModelBusy(
                "Claude's rate limit was reached." if limited else "Claude is overloaded or down.",
                "Wait a minute, then try again.",
                retry_after(error.response.headers.get("retry-after")),
            )
        match error.body:
            case {"error": {"message": str(reason)}}:
                reason = reason.replace(key, "[key]")[:300].rstrip(".")
            case _:
                reason = "it gave no reason"
        advice = "Check the account's credit and the model in Settings."
        if "workspace" in reason.lower():
            advice = "Give the id of the workspace to use, beside the key in Settings."
        return ModelError(
            f"Claude turned the request down (HTTP {status}): {reason}.", advice, in_settings=True
        )


def _on_the_wire(message: Message) -> dict[str, Any]:
    if not message.pictures:
        return message.to_json()
    pictures = [
        {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}
        for data in message.pictures
    ]
    return {"role": message.role, "content": [{"type": "text", "text": message.content}, *pictures]}


def _broken_stream() -> ModelError:
    return ModelError(
        "The stream from Claude broke off before the answer ended.", "Try again.", retryable=True
    )
