"""Finds the GGUF file that a `local` model name stands for, fetching it if need be."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rejoinder.errors import DownloadFailed, DownloadRefused, InvalidInput
from rejoinder.files import lock_when_free
from rejoinder.llm import hub
from rejoinder.progress import Progress


@dataclass(frozen=True)
class KnownModel:
    """An embedded model that Rejoinder knows by name."""

    repository: str  # the publisher's safetensors
    ready_repository: str
    ready_file: str
    ready_gb: float
    safetensors_gb: float
    memory_gb: float
    shards: int = 1
    pre_tokenizer: str = "smollm"
    template_file: str | None = None
    quantisation: str = "Q4_K"
    adapter: Path | None = None  # teaches it plain answers; bench.train makes it

    @property
    def title(self) -> str:
        return self.repository.partition("/")[2]

    @property
    def weight_files(self) -> list[str]:
        if self.shards == 1:
            return ["model.safetensors"]
        return [f"model-{n:05}-of-{self.shards:05}.safetensors" for n in range(1, self.shards + 1)]


DEFAULT = KnownModel(
    repository="HuggingFaceTB/SmolLM3-3B",
    ready_repository="ggml-org/SmolLM3-3B-GGUF",
    ready_file="SmolLM3-Q4_K_M.gguf",
    ready_gb=1.9,
    safetensors_gb=6.2,
    memory_gb=4,
    shards=2,
    pre_tokenizer="smaug-bpe",
    template_file="chat_template.jinja",
    adapter=Path(__file__).with_name("answers.gguf"),
)
LIGHTER = KnownModel(
    repository="HuggingFaceTB/SmolLM2-1.7B-Instruct",
    ready_repository="HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
    ready_file="smollm2-1.7b-instruct-q4_k_m.gguf",
    ready_gb=1.1,
    safetensors_gb=3.4,
    memory_gb=3,
)
# These two are too small for good replies, but quick enough to try a set-up with.
SMALL = KnownModel(
    repository="HuggingFaceTB/SmolLM2-360M-Instruct",
    ready_repository="HuggingFaceTB/SmolLM2-360M-Instruct-GGUF",
    ready_file="smollm2-360m-instruct-q8_0.gguf",
    ready_gb=0.4,
    safetensors_gb=0.7,
    memory_gb=1,
    quantisation="Q8_0",
)
TINY = KnownModel(
    repository="HuggingFaceTB/SmolLM2-135M-Instruct",
    ready_repository="",
    ready_file="",
    ready_gb=0.3,
    safetensors_gb=0.3,
    memory_gb=0.5,
    quantisation="Q8_0",
)

KNOWN = {model.repository.lower(): model for model in (DEFAULT, LIGHTER, SMALL, TINY)}


SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
PREFERRED_QUANTISATIONS = ("q4_k_m", "q4_0", "q4", "q5", "q8_0")


class KnownWeights:
    """A catalogue model: the ready GGUF or, where the hub refuses that, a conversion."""

    def __init__(self, model: KnownModel) -> None:
        self._model = model
        self._folder = hub.repository_folder(model.repository)
        self._converted = self._folder / f"{model.title}-{model.quantisation}.gguf"
        self.name, self.adapter = model.repository, model.adapter
        self.needs = (
            f"{model.title} is a one-time download of {model.ready_gb:g} GB and needs about "
            f"{model.memory_gb:g} GB of free memory while it writes."
        )
        if model.ready_file:
            self.needs += (
                " If the hub refuses the ready file, Rejoinder downloads the publisher's "
                f"{model.safetensors_gb:g} GB instead and converts it once."
            )

    def find(self) -> Path | None:
        if self._converted.is_file():
            return self._converted
        model = self._model
        return hub.cached(model.ready_repository, model.ready_file) if model.ready_file else None

    def fetch(self, progress: Progress) -> Path:
        if found := self.find():
            return found
        if self._model.ready_file:
            with suppress(DownloadRefused):
                return hub.fetch(self._model.ready_repository, self._model.ready_file, progress)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with lock_when_free(
                self._folder / "convert.lock",
                lambda: progress("Waiting for a download that is under way"),
            ):
                if not self._converted.is_file():
                    self._convert(progress)
        except OSError as error:
            raise DownloadFailed(
                f"{self._model.title} can't be written to {self._folder}: {error}.",
                "Check the folder's free space and permissions, then try again.",
                retryable=True,
            ) from error
        return self._converted

    def _convert(self, progress: Progress) -> None:
        from rejoinder.llm.to_gguf import convert

        model = self._model
        template = model.template_file or "tokenizer_config.json"
        names = ["config.json", "tokenizer.json", template, *model.weight_files]
        files = {name: hub.fetch(model.repository, name, progress) for name in names}
        hub.require_space(self._folder, int(model.ready_gb * 1e9))
        partial = self._converted.with_suffix(".part")
        convert(model, files, partial, progress)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(self._converted)
        for name in names:  # only our own copies: the hub client's cache is the user's
            (self._folder / name).unlink(missing_ok=True)


class HubWeights:
    """Any GGUF on the hub. With no file named, the repository's four-bit one."""

    def __init__(self, name: str) -> None:
        parts = name.split("/", 2)
        self._repository, self._filename = "/".join(parts[:2]), "".join(parts[2:])
        self._folder = hub.repository_folder(self._repository)
        self.name = name
        self.needs = (
            f"{name} is a one-time download, and needs about twice its size in free memory."
        )

    def find(self) -> Path | None:
        filename = self._filename or _best_gguf(
            [path.relative_to(self._folder).as_posix() for path in self._folder.rglob("*.gguf")]
        )
        paths = [hub.cached(self._repository, name) for name in _shards(filename)]
        return paths[0] if filename and all(paths) else None

    def fetch(self, progress: Progress) -> Path:
        if found := self.find():
            return found
        filename = self._filename or _best_gguf(hub.list_files(self._repository))
        if not filename.lower().endswith(".gguf"):
            raise InvalidInput(
                f"{self.name} names no GGUF file.",
                "Choose a repository that has one; their names usually end in -GGUF.",
            )
        paths = [hub.fetch(self._repository, name, progress) for name in _shards(filename)]
        return paths[0]


class DiskWeights:
    """A GGUF file on this computer."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = str(path)
        self.needs = ""

    def find(self) -> Path:
        if os.path.isfile(self._path):  # noqa: PTH113  (Path's raises for a name that is too long)
            return self._path
        raise InvalidInput(
            f"There is no model file at {self._path}.", "Give the full path of a .gguf file."
        )

    def fetch(self, progress: Progress) -> Path:
        return self.find()


Weights = KnownWeights | HubWeights | DiskWeights


def adapter_for(weights: Weights) -> Path | None:
    return weights.adapter if isinstance(weights, KnownWeights) else None


def weights_for(name: str) -> Weights:
    """`name` is what follows `local:`; empty means the default."""
    if known := KNOWN.get((name or DEFAULT.repository).lower()):
        return KnownWeights(known)
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (Path's raises for an unknown user)
    on_disk = os.path.isfile(path)  # noqa: PTH113
    too_short_for_the_hub = name.lower().endswith(".gguf") and name.count("/") < 2
    if path.is_absolute() or name.startswith(".") or on_disk or too_short_for_the_hub:
        return DiskWeights(path.absolute())
    return HubWeights(name)


def _best_gguf(filenames: list[str]) -> str:
    # An mmproj file is a vision add-on, not a model.
    models = sorted(n for n in filenames if n.lower().endswith(".gguf") and "mmproj" not in n)
    preferred = (n for kind in PREFERRED_QUANTISATIONS for n in models if kind in n.lower())
    return next(preferred, models[0] if models else "")


def _shards(filename: str) -> list[str]:
    if not (match := SHARD.search(filename)):
        return [filename]
    stem, count = filename[: match.start()], int(match[1])
    return [f"{stem}-{n:05}-of-{count:05}.gguf" for n in range(1, count + 1)]
