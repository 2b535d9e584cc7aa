"""Reads and saves the settings and the secrets."""

import os
import tomllib
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from secrets import token_urlsafe
from typing import Any, Literal

import tomli_w
from filelock import FileLock
from pydantic import BaseModel, SecretStr, ValidationError

from rejoinder.errors import BadConfiguration, InvalidInput, StoreUnavailable, describe_invalid
from rejoinder.files import decode, write_atomically
from rejoinder.settings.fields import PREFIX, Settings
from rejoinder.settings.secrets import forget, placed, revealed

SecretName = Literal["anthropic_api_key", "server_api_key", "api_key"]
SECRET_VARIABLES: dict[SecretName, str] = {
    "anthropic_api_key": "ANTHROPIC_API_KEY",
    "server_api_key": "REJOINDER_SERVER_API_KEY",
    "api_key": "REJOINDER_API_KEY",
}


class Configuration:
    """Reads the files on every call, so a change in one process reaches the others at once."""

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
            return {name: text for name, each in stored.items() if (text := revealed(each))}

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
        before = self._read(self._secrets_file)
        with suppress(BadConfiguration):  # a wrong setting must not lose a secret
            values = placed(values, in_keyring=self.load().use_keyring)
        if values != before:
            self._write(self._secrets_file, values)
            forget(before, values)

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
