"""Any server with OpenAI's chat API: Ollama, llama.cpp, and our own embedded one."""

import json
import math
import re
from contextlib import suppress
from typing import Any

import httpx2
from pydantic import BaseModel, SecretStr

from rejoinder.errors import ModelBusy, ModelError, ModelUnavailable
from rejoinder.llm.backend import (
    Answer,
    Backend,
    Capacity,
    Chances,
    Ending,
    ModelProfile,
    OnText,
    retry_after,
    trusted,
)
from rejoinder.settings import is_loopback
from rejoinder.store.drafts import Tokens
from rejoinder.store.runs import Message, Request

ENDINGS: dict[str, Ending] = {"stop": "finished", "length": "cut off", "content_filter": "refused"}
ASKING_SECONDS = 3
LOADING_SECONDS = 1800
PASSING = (408, 429, 502, 503, 504)  # a 500 is for a model that won't load or run
CLOUD_NAME = re.compile(r"[:-]cloud$", re.IGNORECASE)
LIKELIEST = 10  # tokens
NOT_TOLD = (httpx2.HTTPError, ValueError, LookupError, TypeError)
USUAL_CONTEXT = 4096  # tokens: Ollama's least
PROMPT_AND_REPLY = 2400  # tokens, with a thread and one more attempt
BYTES_A_TOKEN = 3  # code and names take more tokens than prose


def local_models(url: str) -> dict[str, float]:
    """Ollama's, largest first. Nothing is asked of another computer."""
    found = {}
    with suppress(*NOT_TOLD, AttributeError):
        tags = f"{url.removesuffix('/v1')}/api/tags"
        if is_loopback(url):
            told = httpx2.get(tags, timeout=1, trust_env=False, verify=trusted())
            for each in told.json()["models"]:
                size = re.fullmatch(r"([\d.]+)B", each["details"].get("parameter_size", ""))
                if size and not (each.get("remote_host") or "embed" in each["name"]):
                    found[each["name"]] = float(size[1])
    return dict(sorted(found.items(), key=lambda each: -each[1]))


class Server(Backend):
    """The backend for a server with OpenAI's chat API."""

    # Not every server can switch thinking off, and there it counts against max_tokens.
    thinking_room = 1000

    def __init__(
        self,
        model: str,
        url: str,
        key: SecretStr | None,
        *,
        profile: ModelProfile,
        context: int = 0,
    ) -> None:
        self.name, self.title = f"server:{model}", f"{model} at {url}"
        self.profile, self._is_ollama = profile, False
        self._model, self._url, self._key, self._context = model, url, key, context

    def remote(self) -> bool:
        """Ollama passes some models on to its cloud, under whatever name they were copied to."""
        if not is_loopback(self._url) or CLOUD_NAME.search(self._model):
            return True
        try:
            with httpx2.Client(timeout=ASKING_SECONDS, **self._connection) as client:
                told = client.post(f"{self._root}/api/show", json={"model": self._model})
            return told.status_code in (500, *PASSING) or bool(told.json()["remote_host"])
        except (httpx2.ConnectError, ValueError, LookupError, TypeError):
            return False  # there is no server, or it is of a kind that has no cloud
        except httpx2.HTTPError:
            return True  # it didn't say

    async def load(self) -> None:
        """Ollama loads a model at its first call, and gives up if the caller does."""
        async with httpx2.AsyncClient(timeout=ASKING_SECONDS, **self._connection) as client:
            with suppress(*NOT_TOLD):
                loaded = (await client.get(f"{self._root}/api/ps")).json()["models"]
                self._is_ollama = True
                if self._tagged not in (each["name"] for each in loaded):
                    response = await client.post(
                        f"{self._root}/api/generate",
                        json={"model": self._model, "stream": False},
                        timeout=LOADING_SECONDS,
                    )
                    if response.status_code == 500:
                        raise self._translated(response)

    def capacity(self) -> Capacity:
        """Each kind of server tells it in its own place, and some not at all."""
        context, pictures = 0, False
        with httpx2.Client(timeout=ASKING_SECONDS, **self._connection) as client:

            def ask(path: str, body: object = None) -> Any:
                method = "POST" if body else "GET"
                return client.request(method, self._root + path, json=body).json()

            with suppress(*NOT_TOLD):  # llama.cpp
                props = ask("/props")
                context = int(props["default_generation_settings"]["n_ctx"])
                pictures = props["modalities"]["vision"] is True
            with suppress(*NOT_TOLD):  # Ollama, which knows the context once the model is loaded
                loaded = {each["name"]: each for each in ask("/api/ps")["models"]}
                pictures = "vision" in ask("/api/show", {"model": self._model})["capabilities"]
                context = int(loaded[self._tagged]["context_length"])
        spare = (self._context or context or USUAL_CONTEXT) - PROMPT_AND_REPLY
        return Capacity(evidence=max(spare * BYTES_A_TOKEN, 0), pictures=pictures)

    async def answer(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText
    ) -> Answer:
        try:
            async with (
                httpx2.AsyncClient(timeout=None, **self._connection) as client,
                client.stream(
                    "POST", f"{self._root}/v1/chat/completions", json=self._body(request, shape)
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
                f"{self._url} doesn't answer like a model server.",
                "Check the address in Settings.",
                in_settings=True,
            ) from None
        except (httpx2.HTTPError, ValueError, LookupError, AttributeError):
            raise self._broken_stream() from None

    @property
    def _secret(self) -> str:
        return self._key.get_secret_value() if self._key else ""

    @property
    def _tagged(self) -> str:
        return self._model if ":" in self._model else f"{self._model}:latest"

    @property
    def _root(self) -> str:
        return self._url.removesuffix("/v1")

    @property
    def _connection(self) -> dict[str, Any]:
        return {
            "verify": trusted(),
            "trust_env": not is_loopback(self._url),  # no proxy sees what is for this computer
            "headers": {"Authorization": f"Bearer {self._secret}"} if self._key else {},
        }

    def _body(self, request: Request, shape: type[BaseModel] | None) -> dict[str, Any]:
        first, *rest = request.messages
        if request.notes:  # many chat templates refuse two user turns in a row
            first = first.model_copy(update={"content": f"{request.notes}\n\n{first.content}"})
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": request.system},
                *map(_on_the_wire, (first, *rest)),
            ],
            "max_tokens": request.max_tokens + self.thinking_room,
            "temperature": request.temperature,
            "stream": True,
            "stream_options": {"include_usage": True},
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if self._is_ollama:  # other servers may refuse it
            body["reasoning_effort"] = "none"
        if request.grammar:
            body["grammar"] = request.grammar
        if request.with_chances:
            body |= {"logprobs": True, "top_logprobs": LIKELIEST}
        if shape:
            schema = {"name": shape.__name__, "schema": shape.model_json_schema()}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    async def _read(self, response: httpx2.Response, on_text: OnText) -> Answer:
        text, finish = "", None
        usage: dict[str, Any] = {}
        written: list[dict[str, Any]] = []
        async for event in httpx2.EventSource(response):
            if event.data in ("", "[DONE]"):
                continue
            chunk = json.loads(event.data)
            if "error" in chunk:
                raise ModelError(
                    f"{self.title} failed before its answer ended: {self._reason(event.data)}.",
                    "Try again, or see the server's log.",
                    retryable=True,
                )
            usage = chunk.get("usage") or usage
            for choice in chunk["choices"]:
                finish = choice.get("finish_reason") or finish
                written += (choice.get("logprobs") or {}).get("content") or []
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
        ending = ENDINGS.get(finish, "unusable")
        return Answer(text=text, ending=ending, tokens=tokens, chances=_chances(written))

    def _translated(self, response: httpx2.Response) -> ModelError:
        status = response.status_code
        if status in (401, 403):
            return ModelError(
                f"{self._url} rejected the key.",
                "Check the server's key in Settings.",
                in_settings=True,
            )
        cause = f"{self.title} answered HTTP {status}: {self._reason(response.text)}."
        if status in PASSING:
            wait = retry_after(response.headers.get("retry-after"))
            return ModelBusy(cause, "Wait a minute, then try again.", wait)
        if status >= 500:
            return ModelError(
                cause,
                "See the server's log, or choose another model in Settings.",
                in_settings=True,
            )
        return ModelError(
            cause, "Check the model's name and the address in Settings.", in_settings=True
        )

    def _reason(self, body: str) -> str:
        with suppress(ValueError):
            match json.loads(body):
                case {"error": {"message": str(message)} | str(message)}:
                    body = message
        hidden = body.replace(self._secret, "[key]") if self._key else body
        return " ".join(hidden.split())[:300].rstrip(".") or "it gave no reason"

    def _unreachable(self) -> ModelError:
        return ModelUnavailable(
            f"No model server answers at {self._url}.",
            "Start it (for example `ollama serve`), or correct the address in Settings.",
            in_settings=True,
        )

    def _broken_stream(self) -> ModelError:
        return ModelError(
            f"The stream from {self.title} broke off before the answer ended.",
            "Try again, or see the server's log.",
            retryable=True,
        )


def _chances(written: list[dict[str, Any]]) -> Chances:
    likeliest = (each for first in written[:1] for each in first.get("top_logprobs") or [first])
    return {each["token"]: math.exp(each["logprob"]) for each in likeliest}


def _on_the_wire(message: Message) -> dict[str, Any]:
    if not message.pictures:
        return message.to_json()
    pictures = [
        {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{data}"}}
        for data in message.pictures
    ]
    return {"role": message.role, "content": [{"type": "text", "text": message.content}, *pictures]}
