"""Small BERT-like models on this computer, which embed text and judge entailment."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejoinder.errors import DownloadFailed, IndexUnavailable
from rejoinder.files import cache_folder, lock_when_free
from rejoinder.progress import Progress, unreported

ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "deberta-v2")
READY_MADE = "onnx/model_quantized.onnx"  # what Xenova's repositories hold, instead of safetensors
CONVERTED, ADAPTABLE = "converted.onnx", "adaptable.onnx"
ENTAILMENT = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
# They teach that model whether a text answers a post, and what a post wants.
# bench.train makes them, with factors of the same shapes.
READER, LABELLER = (Path(__file__).with_name(f"{n}.safetensors") for n in ("reader", "labeller"))
MAX_TOKENS = 256
CORES = min(os.cpu_count() or 1, 8)


class Encoder:
    """One BERT-like model with its tokenizer, run by ONNX Runtime."""

    def __init__(self, repository: str) -> None:
        self.repository, self._adaptable = repository, repository == ENTAILMENT
        self._converted = ADAPTABLE if self._adaptable else CONVERTED
        self._loading = threading.Lock()
        self._parts: tuple[Any, Any] | None = None
        # A redraft, a variant and a check after an edit mostly ask about the same pairs again.
        self._run_pair = lru_cache(maxsize=2000)(self.run)

    @property
    def downloaded(self) -> bool:
        if self._parts:
            return True
        from rejoinder.llm import hub

        network = READY_MADE if self.repository.startswith("Xenova/") else self._converted
        return all(hub.cached(self.repository, name) for name in ("tokenizer.json", network))

    def run(self, text: str | tuple[str, str], adapter: Path | None = None) -> NDArray[np.float32]:
        """One at a time: a quantised model scales by batch, so neighbours would shift a result."""
        tokenizer, session = self.load()
        encoded = tokenizer.encode(text)
        ids = np.array([encoded.ids], dtype=np.int64)
        inputs: dict[str, NDArray[Any]] = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array([encoded.type_ids], dtype=np.int64),
        }
        inputs |= _factors(adapter) if self._adaptable else {}
        wanted = {each.name: inputs[each.name] for each in session.get_inputs()}
        return np.asarray(session.run(None, wanted)[0][0])

    def run_all(
        self, pairs: Sequence[tuple[str, str]], adapter: Path | None = None
    ) -> list[NDArray[np.float32]]:
        with ThreadPoolExecutor(CORES) as cores:
            return list(cores.map(partial(self._run_pair, adapter=adapter), pairs))

    def load(self, progress: Progress = unreported) -> tuple[Any, Any]:
        with self._loading:
            if self._parts is None:
                import onnxruntime
                from tokenizers import Tokenizer, Truncation

                from rejoinder.llm import hub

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
        from rejoinder.llm import hub

        if self.repository.startswith("Xenova/"):
            return hub.fetch(self.repository, READY_MADE, progress)
        folder = hub.repository_folder(self.repository)
        if not (converted := folder / self._converted).is_file():
            config = hub.fetch(self.repository, "config.json", progress)
            if json.loads(config.read_bytes()).get("model_type") not in ARCHITECTURES:
                raise IndexUnavailable(
                    f"{self.repository} is not a BERT or RoBERTa model.",
                    "Choose another embedding model in Settings.",
                    in_settings=True,
                )
            with lock_when_free(folder / "convert.lock", lambda: progress("Waiting for a model")):
                if not converted.is_file():
                    weights = hub.fetch(self.repository, "model.safetensors", progress)
                    progress(f"Preparing {self.repository}")
                    self._convert(config, weights, converted)
                    (folder / "model.safetensors").unlink(missing_ok=True)
        return converted

    def _convert(self, config: Path, weights: Path, destination: Path) -> None:
        script, partial = Path(__file__).with_name("to_onnx.py"), destination.with_suffix(".part")
        command = [sys.executable, "-P", script, config, weights, partial]
        command += [READER] if self._adaptable else []
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2][:200] or "it was stopped"
            raise IndexUnavailable(
                f"{self.repository} could not be prepared ({reason}).",
                "Check the free memory and disk space, or choose another model in Settings.",
                in_settings=True,
            )
        partial.replace(destination)


@cache
def _factors(adapter: Path | None) -> dict[str, NDArray[np.float32]]:
    """With zeros in an adapter's place, the model is as it was."""
    from safetensors.numpy import load_file

    stored = load_file(adapter or READER)
    return {name: each.astype(np.float32) * bool(adapter) for name, each in stored.items()}


def encoder_for(repository: str) -> Encoder:
    """One for each process, however many desks use it."""
    return _shared(cache_folder(), repository)


@cache
def _shared(folder: Path, repository: str) -> Encoder:
    return Encoder(repository)


REPOSITORY = "Xenova/all-MiniLM-L6-v2"

Vectors = NDArray[np.float32]


class _Habits(NamedTuple):
    query: str = ""
    passage: str = ""
    unrelated: float = 0  # the cosine of two texts that have nothing in common
    stretch: float = 1  # what brings its cosines to the usual spread


SHARPNESS = 10  # of a token's vote
E5 = _Habits("query: ", "passage: ", unrelated=0.75, stretch=5)


class Embedder:
    """Turns text into unit vectors, with one model or with several joined by +."""

    name = REPOSITORY

    def __init__(self, name: str = REPOSITORY) -> None:
        self.name = name
        self._models = {each: E5 if "e5-" in each else _Habits() for each in name.split("+")}

    @property
    def downloaded(self) -> bool:
        return all(encoder_for(repository).downloaded for repository in self._models)

    def embed(
        self,
        texts: Sequence[str],
        progress: Progress = unreported,
        *,
        as_query: bool = False,
        recall: bool = False,
    ) -> Vectors:
        encoders = [encoder_for(repository) for repository in self._models]
        for encoder in encoders:
            encoder.load(progress)
        total, parts = sum(habits.stretch for habits in self._models.values()), []
        with ThreadPoolExecutor(CORES) as cores:
            for encoder, habits in zip(encoders, self._models.values(), strict=True):
                pool = _recalled if as_query or recall else _pooled
                prefix = habits.query if as_query else habits.passage
                vectors = cores.map(partial(pool, encoder), [prefix + text for text in texts])
                # Waited for here: Ctrl-C in the pool's own wait abandons threads, which aborts.
                parts.append(((habits.stretch / total) ** 0.5, list(vectors)))
        weighed = [[weight * vector for vector in vectors] for weight, vectors in parts]
        return np.hstack(weighed, dtype=np.float32)

    def votes(self, queries: Sequence[str], texts: Sequence[str]) -> Vectors:
        """Each text's share of the queries' tokens, as each token votes for the texts that have
        one like it. One vector for a whole chatty post loses the word that matters, and a word
        that all the texts have, such as the product's name, favours none."""
        shares = []
        with ThreadPoolExecutor(CORES) as cores:
            for repository, habits in self._models.items():
                tokens_of = partial(_tokens, encoder_for(repository))
                found = list(cores.map(tokens_of, [habits.passage + text for text in texts]))
                usual = np.vstack(found).mean(axis=0)
                found = [_unit(each - usual) for each in found]
                for query in queries:
                    asked = _unit(tokens_of(habits.query + query) - usual)
                    odds = np.exp([SHARPNESS * (asked @ each.T).max(axis=1) for each in found])
                    shares.append((odds / odds.sum(axis=0)).mean(axis=1))
        return np.asarray(np.mean(shares, axis=0))

    def closeness(self, cosines: Vectors) -> Vectors:
        """The mean over the models, on one scale: about 0 for unrelated texts."""
        habits = self._models.values()
        stretched = cosines * sum(h.stretch for h in habits) - sum(
            h.stretch * h.unrelated for h in habits
        )
        return np.asarray(stretched / len(habits))


def _pooled(encoder: Encoder, text: str) -> Vectors:
    return _unit(encoder.run(text).mean(axis=0))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6))


@lru_cache(maxsize=300)
def _tokens(encoder: Encoder, text: str) -> Vectors:
    return encoder.run(text)


_recalled = lru_cache(maxsize=2000)(_pooled)  # a post is searched for to rank it, then to draft


logger = logging.getLogger(__name__)


class Odds(NamedTuple):
    """The probabilities that a premise bears a claim out, and that it contradicts it."""

    entails: float
    contradicts: float


@dataclass(frozen=True)
class EntailmentModel:
    """Judges whether one text bears another out."""

    repository: str
    labels: tuple[int, int]  # the places of "entails" and "contradicts" in its output

    @property
    def downloaded(self) -> bool:
        return encoder_for(self.repository).downloaded

    def load(self, progress: Progress) -> None:
        encoder_for(self.repository).load(progress)

    def available(self, progress: Progress) -> bool:
        """Loads it. A draft can do without it, and says so."""
        try:
            self.load(progress)
        except (IndexUnavailable, DownloadFailed) as error:
            logger.warning("Going without %s. %s", self.repository, error)
            return False
        return True

    def read(self, pairs: Sequence[tuple[str, str]], adapter: Path | None = None) -> list[Odds]:
        """Each pair is a premise and a claim."""
        found = encoder_for(self.repository).run_all(pairs, adapter)
        odds = (np.exp(logits[0]) for logits in found)
        return [Odds(*(each / each.sum())[list(self.labels)].tolist()) for each in odds]

    def answering(self, wordings: Sequence[str], texts: Sequence[str]) -> Vectors:
        """For each text, the log-odds that it answers a post, with a yes or with a no: the mean
        over the post's wordings."""
        found = self.read([(text, post) for post in wordings for text in texts], READER)
        chances = np.clip([sum(odds) for odds in found], 1e-4, 1 - 1e-4)
        return np.asarray(np.log(chances / (1 - chances)).reshape(len(wordings), -1).mean(axis=0))

    def affirming(self, post: str, text: str) -> float:
        """The log-odds that the text's answer to the post is yes, rather than no."""
        (odds,) = self.read([(text, post)], READER)
        return float(np.log(odds.entails / odds.contradicts))

    def which(self, post: str, descriptions: Sequence[str]) -> Vectors:
        """Each description's chance of being the one that fits the post."""
        found = self.read([(post, each) for each in descriptions], LABELLER)
        odds = np.array([each.entails / (1.0001 - each.entails) for each in found])
        return np.asarray(odds / odds.sum())


CLAIMS = EntailmentModel(ENTAILMENT, (0, 2))
POSITIONS = EntailmentModel("cross-encoder/nli-MiniLM2-L6-H768", (1, 0))  # of a roundtable's seats
