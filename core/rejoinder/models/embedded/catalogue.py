"""The embedded models that Rejoinder knows by name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KnownModel:
    repository: str  # the publisher's safetensors
    ready_repository: str
    ready_file: str
    ready_gb: float
    safetensors_gb: float
    memory_gb: float
    shards: int = 1
    pre_tokenizer: str = "smollm"
    template_file: str | None = None
    quantisation: str = "Q4_0"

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
