import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.errors import IndexUnavailable
from rejoinder.files import lock_when_free
from rejoinder.folders import cache_folder
from rejoinder.progress import Progress, unreported

ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "deberta-v2")
READY_MADE = "onnx/model_quantized.onnx"  # what Xenova's repositories hold, instead of safetensors
CONVERTED = "converted.onnx"
MAX_TOKENS = 256
CORES = min(os.cpu_count() or 1, 8)


class Encoder:
    def __init__(self, repository: str) -> None:
        self.repository = repository
        self._loading = threading.Lock()
        self._parts: tuple[Any, Any] | None = None

    @property
    def downloaded(self) -> bool:
        if self._parts:
            return True
        from rejoinder import hub

        network = READY_MADE if self.repository.startswith("Xenova/") else CONVERTED
        return all(hub.cached(self.repository, name) for name in ("tokenizer.json", network))

    def token_ids(self, text: str) -> list[int]:
        return list(self.load()[0].encode(text, add_special_tokens=False).ids)

    def run(self, text: str | tuple[str, str]) -> NDArray[np.float32]:
        """One at a time: a quantised model scales by batch, so neighbours would shift a result."""
        tokenizer, session = self.load()
        encoded = tokenizer.encode(text)
        ids = np.array([encoded.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array([encoded.type_ids], dtype=np.int64),
        }
        wanted = {each.name: inputs[each.name] for each in session.get_inputs()}
        return np.asarray(session.run(None, wanted)[0][0])

    def run_all(self, pairs: Sequence[tuple[str, str]]) -> list[NDArray[np.float32]]:
        with ThreadPoolExecutor(CORES) as cores:
            return list(cores.map(self.run, pairs))

    def load(self, progress: Progress = unreported) -> tuple[Any, Any]:
        with self._loading:
            if self._parts is None:
                import onnxruntime
                from tokenizers import Tokenizer, Truncation

                from rejoinder import hub

                vocabulary = hub.fetch(self.repository, "tokenizer.json", progress)
                network = self._network(progress)
                onnxruntime.disable_telemetry_events()  # Windows has its own channel
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1  # texts side by side use the cores twice as well
                try:
                    tokenizer = Tokenizer.from_file(str(vocabulary))
                    session = onnxruntime.InferenceSession(
                        network, options, providers=["CPUExecutionProvider"]
                    )
                except Exception as error:  # neither library has a common error type
                    raise IndexUnavailable(
                        f"The files of the model {self.repository} are damaged.",
                        f"Delete {network.parent}, and they will be downloaded again.",
                    ) from error
                tokenizer.padding = None
                tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
                self._parts = tokenizer.compile(), session
            return self._parts

    def _network(self, progress: Progress) -> Path:
        from rejoinder import hub

        if self.repository.startswith("Xenova/"):
            return hub.fetch(self.repository, READY_MADE, progress)
        folder = hub.repository_folder(self.repository)
        if not (converted := folder / CONVERTED).is_file():
            config = hub.fetch(self.repository, "config.json", progress)
            if json.loads(config.read_bytes()).get("model_type") not in ARCHITECTURES:
                raise IndexUnavailable(
                    f"{self.repository} is not a BERT or RoBERTa model.",
                    "Choose another embedding model in Settings.",
                )
            with lock_when_free(folder / "convert.lock", lambda: progress("Waiting for a model")):
                if not converted.is_file():
                    weights = hub.fetch(self.repository, "model.safetensors", progress)
                    progress(f"Preparing {self.repository}")
                    self._convert(config, weights, converted)
                    (folder / "model.safetensors").unlink(missing_ok=True)
        return converted

    def _convert(self, config: Path, weights: Path, destination: Path) -> None:
        script, partial = Path(__file__).with_name("convert.py"), destination.with_suffix(".part")
        command = [sys.executable, "-P", script, config, weights, partial]
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2][:200] or "it was stopped"
            raise IndexUnavailable(
                f"{self.repository} could not be prepared ({reason}).",
                "Check the free memory and disk space, or choose another model in Settings.",
            )
        partial.replace(destination)


def encoder_for(repository: str) -> Encoder:
    """One for each process, however many desks use it."""
    return _shared(cache_folder(), repository)


@cache
def _shared(folder: Path, repository: str) -> Encoder:
    return Encoder(repository)
