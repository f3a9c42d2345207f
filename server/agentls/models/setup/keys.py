"""Saved keys: in the system's keyring, or else in a file that only the user can read. Blocking.

They never join a client's environment, so no command, hook or MCP server inherits one.
"""

import logging
import os
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from agentls.models.known import PROVIDERS
from agentls_protocol.errors import AgentlsError

RETRY_SECONDS = 60
"""A keyring that stayed locked is not asked again sooner."""

log = logging.getLogger(__name__)


class _Saved(BaseModel, defer_build=True):
    key: str | None = Field(repr=False)
    """None if the keyring has it."""
    url: str = ""
    """The address that it is for, if not the provider's usual one."""


class SavedKeys:
    def __init__(self, state: Path) -> None:
        self.path = state / "keys.json"
        self._service = f"agentls ({state})"
        self._lock = threading.RLock()
        self._stamp: tuple[int, int] | None = None
        self._saved: dict[str, _Saved] = {}
        self._from_keyring: dict[str, str] = {}
        self._retry_at = 0.0

    def variables(self) -> list[str]:
        return sorted(self._load())

    def values(self) -> dict[str, str]:
        return {
            name: key for name, saved in self._load().items() if (key := self._key(name, saved))
        }

    def under(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` with the saved keys, save where it has a key of its own or another address."""
        merged = dict(env)
        for variable, saved in self._load().items():
            # Some providers name their keys alike, and none may take it to another address.
            takers = [p for p in PROVIDERS.values() if variable in p.key_variables]
            rivals = {variable, *(name for p in takers for name in p.key_variables)}
            urls = {env.get(p.url_variable, "").strip() for p in takers}
            if urls <= {"", saved.url} and not any(env.get(name, "").strip() for name in rivals):
                merged[variable] = self._key(variable, saved)
                if saved.url:
                    merged |= {p.url_variable: saved.url for p in takers}
        return merged

    def save(self, variable: str, key: str, url: str) -> bool:
        """Whether the keyring took it."""
        with self._lock:
            in_keyring = bool(key) and self._to_keyring(variable, key)
            saved = _Saved(key=None if in_keyring else key, url=url)
            self._write(self._load() | {variable: saved})
            return in_keyring

    def forget(self, variable: str) -> None:
        with self._lock:
            saved = dict(self._load())
            if variable not in saved:
                raise AgentlsError("not_found", f"No key is saved as {variable}.")
            if saved.pop(variable).key is None:
                import keyring

                try:
                    if keyring.get_password(self._service, variable) is not None:
                        keyring.delete_password(self._service, variable)
                except Exception as error:  # Each back end has errors of its own.
                    raise AgentlsError("storage", f"The keyring refused: {error}") from None
            self._write(saved)

    def _to_keyring(self, variable: str, key: str) -> bool:
        import keyring

        try:
            keyring.set_password(self._service, variable, key)
            return keyring.get_password(self._service, variable) == key
        except Exception as error:
            log.info("No keyring took the key: %s", type(error).__name__)
            return False

    def _key(self, variable: str, saved: _Saved) -> str:
        if saved.key is not None:
            return saved.key
        import keyring

        with self._lock:
            if variable not in self._from_keyring and time.monotonic() >= self._retry_at:
                try:
                    key = keyring.get_password(self._service, variable)
                    self._from_keyring[variable] = key or ""
                except Exception as error:
                    log.warning("The keyring did not give %s: %s", variable, error)
                    self._retry_at = time.monotonic() + RETRY_SECONDS
            return self._from_keyring.get(variable, "")

    def _load(self) -> dict[str, _Saved]:
        """Another process may have saved since."""
        with self._lock:
            try:
                status = self.path.stat()
                if (stamp := (status.st_ino, status.st_mtime_ns)) != self._stamp:
                    self._stamp, self._saved, self._from_keyring = stamp, {}, {}
                    self._retry_at = 0
                    self._saved = TypeAdapter(dict[str, _Saved]).validate_json(
                        self.path.read_bytes()
                    )
            except FileNotFoundError:
                self._stamp, self._saved = None, {}
            except (OSError, ValidationError):
                log.warning("%s cannot be read. `agentls setup` writes it anew.", self.path)
            return self._saved

    def _write(self, saved: dict[str, _Saved]) -> None:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self.path.parent, delete=False) as file:
                file.write(TypeAdapter(dict[str, _Saved]).dump_json(saved, indent=2))
            os.replace(file.name, self.path)
        except OSError as error:
            message = f"{self.path} cannot be written: {error.strerror}."
            raise AgentlsError("storage", message) from None
        self._stamp = None
