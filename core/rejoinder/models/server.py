"""Any server with OpenAI's chat API: Ollama, llama.cpp, and our own embedded one."""

import json
from typing import Any

import httpx2
from pydantic import BaseModel, SecretStr

from rejoinder.errors import ModelBusy, ModelError, ModelUnavailable
from rejoinder.models.interface import Answer, Backend, Ending, OnText, retry_after
from rejoinder.models.tls import trusted
from rejoinder.records.drafts import Tokens
from rejoinder.records.requests import Request
from rejoinder.settings import is_loopback

ENDINGS: dict[str, Ending] = {"stop": "finished", "length": "cut off", "content_filter": "refused"}


class Server(Backend):
    # Not every server can switch thinking off, and there it counts against max_tokens.
    thinking_room = 1000

    def __init__(self, model: str, url: str, key: SecretStr | None) -> None:
        self.name, self.title = f"server:{model}", f"{model} at {url}"
        self.remote = not is_loopback(url)
        self._model, self._url, self._key = model, url, key

    async def answer(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText
    ) -> Answer:
        try:
            async with (
                httpx2.AsyncClient(
                    timeout=None,
                    verify=trusted(),
                    # A proxy must not see what is meant for this computer.
                    trust_env=not is_loopback(self._url),
                    headers={"Authorization": f"Bearer {self._secret}"} if self._key else {},
                ) as client,
                client.stream(
                    "POST",
                    f"{self._url.removesuffix('/v1')}/v1/chat/completions",
                    json=self._body(request, shape),
                ) as response,
            ):
                if not response.is_success:
                    await response.aread()
                    raise self._translated(response)
                return await self._read(response, on_text)
        except httpx2.ConnectError:
            raise self._unreachable() from None
        except httpx2.SSEError:
            raise ModelError(
                f"{self._url} doesn't answer like a model server.", "Check the address in Settings."
            ) from None
        except (httpx2.HTTPError, ValueError, LookupError, AttributeError):
            raise self._broken_stream() from None

    @property
    def _secret(self) -> str:
        return self._key.get_secret_value() if self._key else ""

    def _body(self, request: Request, shape: type[BaseModel] | None) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": request.system},
                *(message.to_json() for message in request.messages),
            ],
            "max_tokens": request.max_tokens + self.thinking_room,
            "temperature": request.temperature,
            "stream": True,
            "stream_options": {"include_usage": True},
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if request.grammar:
            body["grammar"] = request.grammar
        if shape:
            schema = {"name": shape.__name__, "schema": shape.model_json_schema()}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    async def _read(self, response: httpx2.Response, on_text: OnText) -> Answer:
        text, finish = "", None
        usage: dict[str, Any] = {}
        async for event in httpx2.EventSource(response):
            if event.data in ("", "[DONE]"):
                continue
            chunk = json.loads(event.data)
            usage = chunk.get("usage") or usage
            for choice in chunk["choices"]:
                finish = choice.get("finish_reason") or finish
                if piece := choice["delta"].get("content"):
                    text += piece
                    on_text(text)
        if finish is None:
            raise self._broken_stream()
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
        tokens = Tokens(
            input=usage.get("prompt_tokens", 0) - cached,
            output=usage.get("completion_tokens", 0),
            cache_read=cached,
        )
        return Answer(text=text, ending=ENDINGS.get(finish, "unusable"), tokens=tokens)

    def _translated(self, response: httpx2.Response) -> ModelError:
        status = response.status_code
        if status in (401, 403):
            return ModelError(
                f"{self._url} rejected the key.", "Check the server's key in Settings."
            )
        reason = response.text.replace(self._secret, "[key]") if self._key else response.text
        cause = f"{self.title} answered HTTP {status}: {' '.join(reason.split())[:300]}"
        if status in (408, 429) or status >= 500:
            wait = retry_after(response.headers.get("retry-after"))
            return ModelBusy(cause, "Wait a minute, then try again.", wait)
        return ModelError(cause, "Check the model's name and the address in Settings.")

    def _unreachable(self) -> ModelError:
        return ModelUnavailable(
            f"No model server answers at {self._url}.",
            "Start it (for example `ollama serve`), or correct the address in Settings.",
        )

    def _broken_stream(self) -> ModelError:
        return ModelError(
            f"The stream from {self.title} broke off before the answer ended.", "Try again."
        )
