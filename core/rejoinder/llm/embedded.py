"""The embedded model: our own llama.cpp process, spoken to like any other server."""

import atexit
import hashlib
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
from pydantic import BaseModel, SecretStr

from rejoinder.errors import ModelError
from rejoinder.files import lock_when_free
from rejoinder.llm.backend import SMALL, TUNED, Answer, Capacity, OnText
from rejoinder.llm.llama_host import ADAPTER_SLOT, SLOTS
from rejoinder.llm.server import NOT_TOLD, Server
from rejoinder.llm.weights import adapter_for, weights_for
from rejoinder.progress import Progress
from rejoinder.store.database import LAST_SCRUB, PROMPT_STATES
from rejoinder.store.runs import Request

MAX_LOADED = 2  # one to draft and one to analyse
WORTH_SAVING = 400  # tokens that it had to read
SAVING_SECONDS = 60


class _Host:
    def __init__(self, weights: Path, states: Path, adapter: Path | None) -> None:
        self.key = SecretStr(secrets.token_urlsafe())
        self._slots = {str(slot): slot for slot in range(SLOTS)}  # the least recently used first
        self._idle: threading.Timer | None = None
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                # -P: nothing in the working folder may stand in for a module
                [
                    sys.executable,
                    "-P",
                    str(Path(__file__).with_name("llama_host.py")),
                    str(weights),
                    str(states),
                    *([str(adapter)] if adapter else []),
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                errors="replace",
            )
            assert self._process.stdin
            assert self._process.stdout
            with suppress(OSError):  # it may have ended already; its log says why
                print(self.key.get_secret_value(), file=self._process.stdin, flush=True)
            self.url = next(
                (ln.strip() for ln in self._process.stdout if ln.startswith("http")), ""
            )
            if not self.url:
                self.stop()
                log.seek(0)
                reason = log.read().decode(errors="replace").strip().partition("\n")[0][:300]
                raise ModelError(
                    f"{weights} can't be loaded ({reason or 'llama.cpp gave no reason'}).",
                    "Check that it is a whole GGUF chat model and that there is memory for it, "
                    "or choose another model in Settings.",
                    in_settings=True,
                )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def has_slot_for(self, system: str) -> bool:
        return system in self._slots

    def slot_for(self, system: str) -> int:
        """Left to choose, llama.cpp overwrites any prompt that begins the same way."""
        known = system if system in self._slots else next(iter(self._slots))
        self._slots[system] = self._slots.pop(known)
        return self._slots[system]

    def stop_when_idle(self, seconds: float) -> None:
        """Each call takes the place of the last. 0 is never."""

        def stop_unless_used() -> None:
            with _one_call_at_a_time:
                if self._idle is threading.current_thread():
                    self.stop()

        if self._idle:
            self._idle.cancel()
        self._idle = threading.Timer(seconds, stop_unless_used) if seconds else None
        if self._idle:
            self._idle.daemon = True
            self._idle.start()

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # closes its pipes, and waits
            pass


_hosts: dict[tuple[Path, Path], _Host] = {}  # the least recently used first
_one_call_at_a_time = threading.Lock()


@atexit.register
def _unload(keep: int = 0) -> None:
    while len(_hosts) > keep:
        _hosts.pop(next(iter(_hosts))).stop()


def undated(request: Request) -> Request:
    """SmolLM3's template would begin with the date, so that each day every prompt is read anew."""
    return request.model_copy(update={"system": f"{request.system} /system_override"})


class Embedded(Server):
    """The backend for the model that Rejoinder runs itself."""

    thinking_room = 0

    def __init__(self, name: str, home: Path, idle_seconds: float = 0) -> None:
        self._weights, self._lock = weights_for(name), home / "embedded.lock"
        self._adapter = adapter_for(self._weights)
        super().__init__("embedded", url="", key=None, profile=TUNED if self._adapter else SMALL)
        self._states, self._last_scrub = home / PROMPT_STATES, home / LAST_SCRUB
        self._made = time.time()  # before any of its prompts was
        self._idle_seconds = idle_seconds
        self.name = f"local:{self._weights.name}"
        self.title = f"The embedded model ({Path(self._weights.name).name})"

    def remote(self) -> bool:
        return False

    async def load(self) -> None:
        """`ready` has done it."""

    def capacity(self) -> Capacity:
        return Capacity()

    def missing(self) -> str | None:
        return None if self._weights.find() else self._weights.needs

    def download(self, progress: Progress) -> None:
        self._weights.fetch(progress)

    @contextmanager
    def ready(self, progress: Progress) -> Iterator[None]:
        weights = self._weights.fetch(progress)
        # Between processes too: two models that share the cores take far more than twice as long.
        turn = lock_when_free(self._lock, lambda: progress("Waiting for another draft to finish"))
        with turn, _one_call_at_a_time:
            host = _hosts.pop((weights, self._states), None)
            if host and not host.running:
                host.stop()
                host = None
            if host is None:
                progress("Loading the model. The first draft can take a minute or two")
                _unload(keep=MAX_LOADED - 1)
                host = _Host(weights, self._states, self._adapter)
            _hosts[weights, self._states] = host
            self._url, self._key, self._host = host.url, host.key, host
            self._edition = f"{weights} {weights.stat().st_mtime_ns}"
            try:
                yield
            finally:
                host.stop_when_idle(self._idle_seconds)

    async def answer(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText
    ) -> Answer:
        """A long prompt's state is kept on disk, so that the next process needn't read it again.
        A failure to save or restore it costs only time."""
        if request.with_adapter:  # its prompt has no long part that stays the same
            return await super().answer(request, shape, on_text)
        prompt = f"{self._edition} {request.system}".encode(errors="replace")
        name = hashlib.sha256(prompt).hexdigest()[:16]
        in_memory = self._host.has_slot_for(request.system)
        slot = self._host.slot_for(request.system)
        with suppress(*NOT_TOLD, OSError):
            self._states.mkdir(mode=0o700, exist_ok=True)
            if not in_memory:
                await self._restore(slot, name)
        answer = await super().answer(request, shape, on_text)
        if answer.tokens.input >= WORTH_SAVING:
            with suppress(*NOT_TOLD, OSError):
                await self._save(slot, name)
        return answer

    async def _restore(self, slot: int, name: str) -> None:
        for state in self._states.glob(f"{name}-*"):
            if state.name == f"{name}-{state.stat().st_size}":  # part of one crashes llama.cpp
                os.utime(state)
                await self._transfer("restore", slot, state.name)

    async def _save(self, slot: int, name: str) -> None:
        if self._last_scrub.exists() and self._last_scrub.stat().st_mtime >= self._made:
            return  # the prompt may hold what has just been deleted
        states = sorted(self._states.iterdir(), key=os.path.getmtime)
        earlier = [state for state in states if state.name.startswith(name)]
        for stale in earlier or states[: 1 - SLOTS]:
            stale.unlink()
        size = (await self._transfer("save", slot, name))["n_written"]
        (self._states / name).rename(self._states / f"{name}-{size}")

    async def _transfer(self, action: str, slot: int, filename: str) -> Any:
        async with httpx2.AsyncClient(timeout=SAVING_SECONDS, **self._connection) as client:
            url = f"{self._root}/slots/{slot}?action={action}"
            return (await client.post(url, json={"filename": filename})).json()

    def _body(self, request: Request, shape: type[BaseModel] | None) -> dict[str, Any]:
        if "smollm3" in self.name.lower():
            request = undated(request)
        body = super()._body(request, shape)
        if request.with_adapter:
            return body | {"id_slot": ADAPTER_SLOT, "lora": [{"id": 0, "scale": 1}]}
        # To name the adapter at all, even with a scale of 0, would empty a restored slot.
        return body | {"id_slot": self._host.slot_for(request.system)}

    def _unreachable(self) -> ModelError:
        return self._broken_stream()

    def _broken_stream(self) -> ModelError:
        return ModelError(
            f"{self.title} stopped before its answer ended, perhaps for lack of memory.",
            "Close other programs and try again, or choose a smaller model in Settings.",
            retryable=True,
            in_settings=True,
        )
