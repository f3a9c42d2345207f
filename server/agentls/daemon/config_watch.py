"""Reloads the configuration of the open workspaces when any file that it came from changes."""

from pathlib import Path
from typing import TYPE_CHECKING

from agentls.workspace.watch.path_watch import PathWatch

if TYPE_CHECKING:
    from agentls.daemon.daemon import Daemon


class ConfigWatch:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._sources: dict[Path, set[Path]] = {}
        self._watch = PathWatch(self._reload)
        daemon.clients.listeners.append(self._update)
        daemon.reload_listeners.append(self._update)

    async def run(self) -> None:
        await self._watch.run()

    def _update(self, workspace: Path) -> None:
        loader = self._daemon.runtime.loader
        folders = {session.hello.config_dir for session in self._daemon.clients.attached(workspace)}
        self._sources[workspace] = {p for each in folders for p in loader.sources(workspace, each)}
        if not folders:
            del self._sources[workspace]
        self._watch.follow({path for paths in self._sources.values() for path in paths})

    async def _reload(self, changed: set[Path]) -> None:
        for workspace, paths in list(self._sources.items()):
            if not changed.isdisjoint(paths):
                await self._daemon.reload(workspace)
