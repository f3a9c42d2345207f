"""Loads and caches the configuration of each workspace. `load` and `set_trust` block."""

import asyncio
import os
import threading
from collections.abc import Collection
from pathlib import Path

from agentls.config.assembly import Assembly
from agentls.config.configuration import Configuration
from agentls.config.disk import Disk
from agentls.config.layer import read_layer
from agentls.config.locations import Locations
from agentls.config.settings import Settings
from agentls.config.trust import TrustRecord
from agentls.system.bounded import drop_oldest
from agentls_protocol.configuration import TrustStatus
from agentls_protocol.errors import AgentlsError

__all__ = ["ConfigLoader", "Configuration", "load_user_settings"]

MAX_CACHED = 128


class ConfigLoader:
    def __init__(self, locations: Locations, tool_names: Collection[str]) -> None:
        self._locations = locations
        self._tool_names = frozenset(tool_names)
        self._cache: dict[tuple[Path, Path | None], tuple[Disk, Configuration]] = {}
        self._lock = threading.Lock()

    def cached(self, workspace: Path, config_dir: Path | None = None) -> Configuration | None:
        """The last result of `load`, if no file has changed since. Costs a stat for each."""
        entry = self._cache.get((workspace, config_dir))
        return entry[1] if entry and entry[0].unchanged() else None

    async def current(self, workspace: Path, config_dir: Path | None) -> Configuration:
        cached = self.cached(workspace, config_dir)
        return cached or await asyncio.to_thread(self.load, workspace, config_dir)

    def sources(self, workspace: Path, config_dir: Path | None) -> list[Path]:
        """The files and folders that the last `load` looked at. Some may not exist."""
        entry = self._cache.get((workspace, config_dir))
        return entry[0].paths if entry else []

    def load(self, workspace: Path, config_dir: Path | None = None) -> Configuration:
        """`config_dir` takes the place of the project's files, and needs no trust."""
        with self._lock:
            if configuration := self.cached(workspace, config_dir):
                return configuration
            chosen = Path(os.path.realpath(config_dir)) if config_dir else None
            assembly = Assembly(self._locations, self._tool_names, workspace, chosen)
            configuration = assembly.build()
            self._cache.pop((workspace, config_dir), None)
            self._cache[workspace, config_dir] = assembly.disk, configuration
            drop_oldest(self._cache, MAX_CACHED)
            return configuration

    def set_trust(self, workspace: Path, trusted: bool, digest: str | None = None) -> TrustStatus:
        """With `digest`, trust is refused if the files are no longer what the user was shown."""
        assembly = Assembly(self._locations, self._tool_names, workspace, None)
        status = assembly.build().trust
        if trusted and digest is not None and digest != status.digest:
            message = "The project's files changed after they were shown. Look at them again."
            raise AgentlsError("conflict", message)
        TrustRecord(self._locations.state, workspace).write(assembly.wishes if trusted else None)
        return self.load(workspace).trust


def load_user_settings(locations: Locations) -> Settings:
    """The defaults if `config.yaml` is broken: the daemon must start, to be able to say so."""
    return read_layer(Disk(), locations.config, "user").settings
