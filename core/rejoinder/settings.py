"""What can be set, and reading and saving the settings and secrets."""

import os
import re
import tomllib
from contextlib import nullcontext, suppress
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from secrets import token_urlsafe
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import tomli_w
from filelock import FileLock
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from rejoinder.errors import BadConfiguration, InvalidInput, StoreUnavailable, describe_invalid
from rejoinder.files import decode, write_atomically
from rejoinder.keychain import forget, placed, revealed, revealed_all

PREFIX = "REJOINDER_"
DEFAULT_CLAUDE_MODEL = "claude-sonnet-5-6"
DEFAULT_CLAUDE_ANALYSIS_MODEL = "claude-haiku-5-5"
DEFAULT_EMBEDDING_MODEL = "intfloat/e5-small-v2+sentence-transformers/all-MiniLM-L12-v2"
MOST_PASSAGES = 20

Section = Literal["posts", "spending", "roundtables", "rest", "data", "advanced"]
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


def _shown(section: Section, label: str) -> dict[str, Any]:
    """Puts a field on the Settings page."""
    return {"title": label, "json_schema_extra": {"section": section}}


class Settings(BaseSettings):
    """Every setting, with its default and range. One with a section is on the Settings page."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, str_strip_whitespace=True, frozen=True
    )

    model: ModelName = ""
    analysis_model: ModelName = ""
    effort: Annotated[Effort, BeforeValidator(lambda value: str(value).lower())] = Field(
        "low", **_shown("advanced", "Claude's effort")
    )
    anthropic_workspace: str = Field("", pattern=r"^[A-Za-z0-9_-]*$")
    server_url: WebAddress = "http://127.0.0.1:11434"
    server_small: bool = False
    server_context: int = Field(0, ge=0, le=10_000_000)
    analysis_seconds: float = Field(
        30, gt=0, le=3600, **_shown("advanced", "Seconds allowed to analyse")
    )
    draft_seconds: float = Field(
        60, gt=0, le=3600, **_shown("advanced", "Seconds allowed to draft")
    )
    embedded_time_factor: float = Field(5, ge=1, le=100)
    retry_seconds: float = Field(1, ge=0, le=60)
    embedding_model: str = Field(
        DEFAULT_EMBEDDING_MODEL, pattern=r"^[\w.-]+/[\w.-]+(\+[\w.-]+/[\w.-]+)?$"
    )
    sync_seconds: float = Field(
        30,
        ge=0,
        le=86_400,
        **_shown("advanced", "Seconds between looks for changed notes (0: never)"),
    )
    style_examples: int = Field(2, ge=0, le=5, **_shown("advanced", "Past replies in each prompt"))
    pattern_repeats: int = Field(3, ge=2, le=100)
    min_entailment: float = Field(
        0.5,
        ge=0,
        le=1,
        **_shown(
            "advanced",
            "With no key: least confidence that a note backs a sentence (0: words alone)",
        ),
    )
    max_passages: int = Field(
        MOST_PASSAGES,
        ge=1,
        le=MOST_PASSAGES,
        **_shown("advanced", "Most passages in a prompt (at 20, Claude gets short notes whole)"),
    )
    min_relevance: float = Field(
        0.44,
        ge=0,
        le=1,
        **_shown("advanced", "Least relevance at which a post ranks as answerable"),
    )
    sure_relevance: float = Field(0.57, ge=0, le=1)
    evidence_characters: int = Field(500, ge=100, le=3000)
    max_reasks: int = Field(2, ge=0, le=2)
    variant_similarity: float = Field(0.7, gt=0, le=1)
    care_threshold: float = Field(0.4, gt=0, le=2)
    chroma_url: WebAddress = ""
    bluesky_url: WebAddress = "https://bsky.social"
    plc_url: WebAddress = "https://plc.directory"
    platform_seconds: float = Field(30, gt=0, le=300)
    poll_seconds: float = Field(
        300,
        ge=0,
        le=86_400,
        **_shown("posts", "Seconds between checks of the accounts (0: never; at least 60)"),
    )
    expire_days: float = Field(
        3, gt=0, le=365, **_shown("posts", "Days until a found post expires")
    )
    notes_weight: float = Field(
        1, ge=0, le=10, **_shown("posts", "Ranking: the weight of a note that answers")
    )
    recency_weight: float = Field(
        0.1, ge=0, le=10, **_shown("posts", "Ranking: the weight of recency")
    )
    reach_weight: float = Field(
        0.05, ge=0, le=10, **_shown("posts", "Ranking: the weight of reach")
    )
    draft_after_poll: bool = Field(False, **_shown("posts", "Keep the top five posts drafted"))
    draft_when_free: bool = Field(
        True, **_shown("posts", "Draft ahead whenever the model runs on this computer")
    )
    undo_seconds: float = Field(5, ge=0, le=120, **_shown("posts", "Seconds to undo sending"))
    daily_cap: int = Field(50, ge=1, le=10_000, **_shown("posts", "Most replies in 24 hours"))
    author_cap: int = Field(
        3, ge=1, le=10_000, **_shown("posts", "Most replies to one author in 24 hours")
    )
    near_copy_similarity: float = Field(0.85, gt=0, le=1)
    monthly_cap: float = Field(
        0,
        ge=0,
        le=1_000_000,
        **_shown("spending", "Monthly cap on paid calls, in US dollars (0: none)"),
    )
    cap_warning: float = Field(
        0.8, gt=0, le=1, **_shown("spending", "Warn from this share of the cap")
    )
    violation_target: float = Field(
        0.1,
        ge=0,
        le=1,
        **_shown("spending", "Target: the share of first outputs that break a rule"),
    )
    violation_alarm: float = Field(
        0.2, ge=0, le=1, **_shown("spending", "Raise an alarm above this share")
    )
    alarm_drafts: int = Field(
        20, ge=1, le=10_000, **_shown("spending", "Fewest drafts for an alarm")
    )
    heavy_edit: float = Field(0.3, gt=0, le=1)
    high_consensus: float = Field(
        0.7, gt=0, le=1, **_shown("roundtables", "Consensus is high from this agreement")
    )
    medium_consensus: float = Field(
        0.4, gt=0, le=1, **_shown("roundtables", "Consensus is medium from this agreement")
    )
    high_confidence: float = Field(
        0.8, ge=0, le=1, **_shown("roundtables", "Confidence is high from")
    )
    low_confidence: float = Field(
        0.6, ge=0, le=1, **_shown("roundtables", "A seat is unsure below this confidence")
    )
    very_low_confidence: float = Field(
        0.5, ge=0, le=1, **_shown("roundtables", "Rethink below this mean confidence")
    )
    confidence_variance: float = Field(
        0.04, ge=0, le=1, **_shown("roundtables", "Point out a variance in confidence above")
    )
    short_reasoning: float = Field(
        0.5,
        ge=0,
        le=1,
        **_shown("roundtables", "Point out reasoning shorter than this share of the mean"),
    )
    summary_characters: int = Field(
        200, ge=30, le=10_000, **_shown("roundtables", "Characters in the summary")
    )
    position_similarity: float = Field(0.75, gt=0, le=1)
    exit_on_consensus: bool = Field(False, **_shown("roundtables", "Stop early at high consensus"))
    debug: bool = Field(
        False, **_shown("advanced", "Debug mode: show prompts, raw outputs and times")
    )
    debug_tools: bool = Field(
        False, **_shown("advanced", "Also show each search's input and output")
    )
    trace_days: float = Field(
        0,
        ge=0,
        le=36_500,
        **_shown("data", "Days to keep a draft's trace, with its prompts (0: for ever)"),
    )
    idle_seconds: float = Field(
        900,
        ge=0,
        le=86_400,
        **_shown("advanced", "Idle seconds until the embedded model frees its memory (0: never)"),
    )
    use_keyring: bool = Field(
        True, **_shown("data", "Keep keys and passwords in the system's keyring")
    )
    api_rate_limit: int = Field(10, ge=1, le=1_000_000, **_shown("rest", "Model requests a minute"))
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


SecretName = Literal["anthropic_api_key", "server_api_key", "api_key"]
SECRET_VARIABLES: dict[SecretName, str] = {
    "anthropic_api_key": "ANTHROPIC_API_KEY",
    "server_api_key": "REJOINDER_SERVER_API_KEY",
    "api_key": "REJOINDER_API_KEY",
}


class Configuration:
    """Reads and saves settings and secrets. It reads on every call, so processes stay in step."""

    def __init__(self, home: Path, *, saved_keys_first: bool = False) -> None:
        self._saved_keys_first = saved_keys_first
        self._settings_file = home / "settings.toml"
        self._secrets_file = home / "secrets.toml"
        self._lock = FileLock(home / "settings.lock")

    def load(self) -> Settings:
        variables = tuple((n, os.environ[n]) for n in os.environ if n.upper().startswith(PREFIX))
        try:
            return _settings(self._settings_file, self._bytes(self._settings_file), variables)
        except ValidationError as error:
            raise BadConfiguration(
                f"A setting is wrong ({describe_invalid(error)}).",
                f"Correct it in {self._settings_file} or in its REJOINDER_ variable.",
            ) from None

    def saved(self) -> dict[str, Any]:
        """What the file holds, without defaults and variables."""
        return self._read(self._settings_file)

    def save(self, **changes: object) -> None:
        with self._lock:
            values = self._read(self._settings_file) | changes
            try:  # without the variables, which would hide a wrong value until they are unset
                BaseModel.__init__(Settings.model_construct(), **values)
            except ValidationError as error:
                raise InvalidInput(
                    f"The settings were not saved ({describe_invalid(error)}).",
                    "Correct the value and save again.",
                ) from None
            self._write(self._settings_file, values)
        if "use_keyring" in changes:
            self.make_private()

    def set_by_variable(self) -> list[str]:
        """The variables that currently win over the files."""
        names = [PREFIX + name.upper() for name in Settings.model_fields]
        return [name for name in (*names, *SECRET_VARIABLES.values()) if os.environ.get(name)]

    def secret(self, name: SecretName) -> SecretStr | None:
        variable = os.environ.get(SECRET_VARIABLES[name], "").strip()
        if self._saved_keys_first and self.has_saved_secret(name):
            variable = ""
        value = variable or revealed(self._read(self._secrets_file).get(name))
        try:
            return SecretStr(_checked_key(value)) if value else None
        except InvalidInput as error:
            where = SECRET_VARIABLES[name] if variable else self._secrets_file.name
            raise BadConfiguration(error.cause, f"Correct it in {where}.") from None

    def api_key(self, *, replace: bool = False) -> SecretStr:
        """The REST API's. It is made on first use."""
        if replace and os.environ.get(variable := SECRET_VARIABLES["api_key"], "").strip():
            raise InvalidInput(f"The key comes from {variable}.", "Change or unset that variable.")
        with self._lock:
            if replace or not (key := self.secret("api_key")):
                key = SecretStr(token_urlsafe(32))
                self.save_secret("api_key", key.get_secret_value())
            return key

    def has_saved_secret(self, name: SecretName) -> bool:
        return bool(self._read(self._secrets_file).get(name))

    def save_secret(self, name: SecretName, value: str) -> None:
        """An empty value forgets the secret."""
        with self._lock:
            self._write_secrets(self._read(self._secrets_file) | {name: _checked_key(value)})

    def account_secrets(self, account_id: str) -> dict[str, str]:
        with self._lock:  # or another process could replace an entry as it is read
            stored = self._read(self._secrets_file).get("accounts", {}).get(account_id, {})
            return revealed_all(stored)

    def save_account_secrets(self, account_id: str, secrets: dict[str, str] | None) -> None:
        """Beside those that it has. None forgets them all."""
        with self._lock:
            values = self._read(self._secrets_file)
            accounts = values.setdefault("accounts", {})
            earlier = accounts.pop(account_id, {})
            if secrets is not None:
                accounts[account_id] = earlier | secrets
            self._write_secrets(values)

    def make_private(self) -> None:
        """Close the folder to other accounts, and move its secrets to where they belong."""
        with suppress(OSError):
            home = self._secrets_file.parent
            home.chmod(home.stat().st_mode & ~0o077)
        if self._secrets_file.exists():
            with suppress(BadConfiguration, StoreUnavailable), self._lock:  # they stay usable
                self._write_secrets(self._read(self._secrets_file))

    def _write_secrets(self, values: dict[str, Any]) -> None:
        before, home = self._read(self._secrets_file), self._secrets_file.parent.resolve()
        with suppress(BadConfiguration):  # a wrong setting must not lose a secret
            values = placed(values, home, in_keyring=self.load().use_keyring)
        if values != before:
            self._write(self._secrets_file, values)
            forget(before, values, home)

    def _read(self, path: Path) -> dict[str, Any]:
        return _parsed(path, self._bytes(path))

    def _bytes(self, path: Path) -> bytes:
        try:
            # Windows can't replace a file that is being read.
            with self._lock if os.name == "nt" else nullcontext():
                return path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise _unreadable(path, error) from None

    def _write(self, path: Path, values: dict[str, Any]) -> None:
        try:
            write_atomically(path, tomli_w.dumps(values).encode())
        except OSError as error:
            raise StoreUnavailable(
                f"{path} can't be written: {error.strerror}.",
                "Check the folder's free space and permissions.",
            ) from error


@lru_cache(maxsize=8)
def _settings(path: Path, data: bytes, variables: tuple[tuple[str, str], ...]) -> Settings:
    """A draft asks a dozen times, and validating takes milliseconds. The class reads the
    variables itself; here they only tell one result from another."""
    return Settings(**_parsed(path, data))


def _parsed(path: Path, data: bytes) -> dict[str, Any]:
    try:
        values = tomllib.loads(decode(data) if data else "")
    except ValueError as error:
        raise _unreadable(path, error) from None
    return {name.lower(): value for name, value in values.items()}


def _unreadable(path: Path, error: Exception) -> BadConfiguration:
    return BadConfiguration(
        f"{path} can't be read: {error}.", "Correct the file, or delete it to start afresh."
    )


def _checked_key(key: str) -> str:
    """A key goes into a header, and an HTTP library would quote a malformed one in its error."""
    key = key.strip()
    if not all("!" <= character <= "~" for character in key):
        raise InvalidInput(
            "The API key holds a space or a character that no key has.",
            "Copy the key again, with nothing around it.",
        )
    return key
