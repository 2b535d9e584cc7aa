"""Text to unit vectors, on this computer."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejoinder.errors import IndexUnavailable
from rejoinder.progress import Progress, unreported

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
MAX_TOKENS = 256

Vectors = NDArray[np.float32]


class Embedder:
    name = REPOSITORY

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._parts: tuple[Any, Any] | None = None

    @property
    def downloaded(self) -> bool:
        if self._parts:
            return True
        from rejoinder import hub

        return all(hub.cached(REPOSITORY, name) for name in FILES)

    def embed(self, texts: Sequence[str], progress: Progress = unreported) -> Vectors:
        tokenizer, session = self._load(progress)
        vectors = []
        # One at a time: the quantised model scales by batch, so neighbours would shift a vector.
        for text in texts:
            ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            mean = session.run(None, inputs)[0][0].mean(axis=0)
            vectors.append(mean / np.linalg.norm(mean))
        return np.array(vectors, dtype=np.float32)

    def _load(self, progress: Progress) -> tuple[Any, Any]:
        with self._loading:
            if self._parts is None:
                import onnxruntime
                from tokenizers import Tokenizer, Truncation

                from rejoinder import hub

                vocabulary, network = (hub.fetch(REPOSITORY, name, progress) for name in FILES)
                onnxruntime.disable_telemetry_events()
                options = onnxruntime.SessionOptions()
                # Idle threads would otherwise spin on the cores that the drafting model needs.
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                try:
                    tokenizer = Tokenizer.from_file(str(vocabulary))
                    session = onnxruntime.InferenceSession(
                        network, options, providers=["CPUExecutionProvider"]
                    )
                except Exception as error:  # neither library has a common error type
                    raise IndexUnavailable(
                        "The embedding model's files are damaged.",
                        f"Delete {vocabulary.parent}, and they will be downloaded again.",
                    ) from error
                tokenizer.padding = None
                tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
                self._parts = tokenizer.compile(), session
            return self._parts
