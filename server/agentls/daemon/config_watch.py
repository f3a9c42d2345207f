"""Reloads the configuration of the open workspaces when any file that it came from changes."""

from pathlib import Path

from agentls.config.loader import ConfigLoader
from agentls.daemon.clients import Clients
from agentls.daemon.workspaces import Workspaces
from agentls.workspace.watch.path_watch import PathWatch


class ConfigWatch:
    def __init__(self, loader: ConfigLoader, clients: Clients, workspaces: Workspaces) -> None:
        self._loader = loader
        self._clients = clients
        self._workspaces = workspaces
        self._sources: dict[Path, set[Path]] = {}
        self._watch = PathWatch(self._reload)
        clients.listen(self._update)

    async def run(self) -> None:
        await self._watch.run()

    def _update(self, workspace: Path) -> None:
        loader = self._loader
        folders = {session.hello.config_dir for session in self._clients.attached(workspace)}
        self._sources[workspace] = {p for each in folders for p in loader.sources(workspace, each)}
        if not folders:
            del self._sources[workspace]
        self._watch.follow({path for paths in self._sources.values() for path in paths})

    async def _reload(self, changed: set[Path]) -> None:
        for workspace, paths in list(self._sources.items()):
            if not changed.isdisjoint(paths):
                await self._workspaces.reload(workspace)
