"""What can be set, with each default and range."""

import re
from ipaddress import ip_address
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, model_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

PREFIX = "REJOINDER_"
DEFAULT_CLAUDE_MODEL = "claude-sonnet-5-6"
DEFAULT_CLAUDE_ANALYSIS_MODEL = "claude-haiku-5-5"
DEFAULT_EMBEDDING_MODEL = "intfloat/e5-small-v2+sentence-transformers/all-MiniLM-L12-v2"
MOST_PASSAGES = 20

Effort = Literal["low", "medium", "high", "xhigh", "max"]


def model_name(name: str) -> str:
    kind, colon, rest = name.partition(":")
    kind = kind.lower()
    name = kind + colon + rest
    if (
        name in ("", "local")
        or name.startswith("claude-")
        or (kind in ("local", "server") and rest)
    ):
        return name
    raise ValueError("use claude-…, local, local:REPO[/FILE.gguf], local:PATH or server:NAME")


def is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _web_address(address: str) -> str:
    if address and HttpUrl(address).username:
        raise ValueError("leave the user name and password out of the address")
    return address.rstrip("/")


def _origin(origin: str) -> str:
    origin = origin.strip().lower().rstrip("/")
    if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[\w.:\[\]-]+", origin, re.ASCII):
        raise ValueError("give a scheme and a host with no path, like http://localhost:3000")
    return re.sub(r"\A(http://.+):80\Z|\A(https://.+):443\Z", r"\1\2", origin)


def _listed(value: object) -> object:
    """From a variable: with commas or spaces between, or as JSON."""
    return re.findall(r"[^\s,;\"']+", value.strip(" []")) if isinstance(value, str) else value


Origin = Annotated[str, AfterValidator(_origin)]
ModelName = Annotated[str, AfterValidator(model_name)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class Settings(BaseSettings):
    """docs/settings.md explains each field."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, str_strip_whitespace=True, frozen=True
    )

    model: ModelName = ""
    analysis_model: ModelName = ""
    effort: Annotated[Effort, BeforeValidator(lambda value: str(value).lower())] = "low"
    anthropic_workspace: str = Field("", pattern=r"^[A-Za-z0-9_-]*$")
    server_url: WebAddress = "http://127.0.0.1:11434"
    server_small: bool = False
    server_context: int = Field(0, ge=0, le=10_000_000)
    analysis_seconds: float = Field(30, gt=0, le=3600)
    draft_seconds: float = Field(60, gt=0, le=3600)
    embedded_time_factor: float = Field(5, ge=1, le=100)
    retry_seconds: float = Field(1, ge=0, le=60)
    embedding_model: str = Field(
        DEFAULT_EMBEDDING_MODEL, pattern=r"^[\w.-]+/[\w.-]+(\+[\w.-]+/[\w.-]+)?$"
    )
    sync_seconds: float = Field(30, ge=0, le=86_400)
    style_examples: int = Field(2, ge=0, le=5)
    pattern_repeats: int = Field(3, ge=2, le=100)
    min_entailment: float = Field(0.5, ge=0, le=1)
    max_passages: int = Field(MOST_PASSAGES, ge=1, le=MOST_PASSAGES)
    min_relevance: float = Field(0.44, ge=0, le=1)
    sure_relevance: float = Field(0.57, ge=0, le=1)
    evidence_characters: int = Field(600, ge=100, le=3000)
    max_reasks: int = Field(2, ge=0, le=2)
    variant_similarity: float = Field(0.7, gt=0, le=1)
    care_threshold: float = Field(0.4, gt=0, le=2)
    chroma_url: WebAddress = ""
    bluesky_url: WebAddress = "https://bsky.social"
    plc_url: WebAddress = "https://plc.directory"
    platform_seconds: float = Field(30, gt=0, le=300)
    poll_seconds: float = Field(300, ge=0, le=86_400)
    expire_days: float = Field(3, gt=0, le=365)
    notes_weight: float = Field(1, ge=0, le=10)
    recency_weight: float = Field(0.1, ge=0, le=10)
    reach_weight: float = Field(0.05, ge=0, le=10)
    draft_after_poll: bool = False
    undo_seconds: float = Field(5, ge=0, le=120)
    daily_cap: int = Field(50, ge=1, le=10_000)
    author_cap: int = Field(3, ge=1, le=10_000)
    near_copy_similarity: float = Field(0.85, gt=0, le=1)
    monthly_cap: float = Field(0, ge=0, le=1_000_000)
    cap_warning: float = Field(0.8, gt=0, le=1)
    violation_target: float = Field(0.1, ge=0, le=1)
    violation_alarm: float = Field(0.2, ge=0, le=1)
    alarm_drafts: int = Field(20, ge=1, le=10_000)
    heavy_edit: float = Field(0.3, gt=0, le=1)
    high_consensus: float = Field(0.7, gt=0, le=1)
    medium_consensus: float = Field(0.4, gt=0, le=1)
    high_confidence: float = Field(0.8, ge=0, le=1)
    low_confidence: float = Field(0.6, ge=0, le=1)
    very_low_confidence: float = Field(0.5, ge=0, le=1)
    confidence_variance: float = Field(0.04, ge=0, le=1)
    short_reasoning: float = Field(0.5, ge=0, le=1)
    summary_characters: int = Field(200, ge=30, le=10_000)
    position_similarity: float = Field(0.75, gt=0, le=1)
    exit_on_consensus: bool = False
    debug: bool = False
    debug_tools: bool = False
    trace_days: float = Field(0, ge=0, le=36_500)
    idle_seconds: float = Field(900, ge=0, le=86_400)
    use_keyring: bool = True
    api_rate_limit: int = Field(10, ge=1, le=1_000_000)
    api_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_listed)] = []

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, values: dict[str, object]) -> dict[str, object]:
        """A stored file or an export may still hold it."""
        return {name: value for name, value in values.items() if name != "require_notes"}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The file's values arrive as arguments, and variables win over them.
        return env_settings, init_settings
