"""The files below a root that a sandbox must hide or protect. Blocking."""

import os
from collections.abc import Iterator
from pathlib import Path

from agentls.workspace.disk.new_repositories import live_files
from agentls.workspace.disk.paths import MARKERS, relative
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.disk.self_running import is_dependency, is_settings_folder, runner_of
from agentls.workspace.watch.tree import Tree, join


class Survey:
    def __init__(self, tree: Tree) -> None:
        self.secrets: set[str] = set()
        self.markers: set[str] = set()
        self.self_running: set[str] = set()
        """Such files and folders, and links in place of a folder of settings."""
        self._tree = tree
        self._touched = tree.follow()
        self._secrets, self._prefix = Secrets(()), ""
        self._in_closed: dict[str, list[str]] = {}
        self._identities: dict[str, int | None] = {}

    @property
    def hidden(self) -> list[str]:
        """A locked folder may hold secrets, and a command could unlock it."""
        inside = (name for names in self._in_closed.values() for name in names)
        return [*self.secrets, *inside, *self._tree.locked]

    def use(self, secrets: Secrets, workspace: Path) -> None:
        below = relative(self._tree.root, workspace)
        prefix = f"{below}/" if below and below != "." else ""
        if (secrets, prefix) != (self._secrets, self._prefix):
            self._secrets, self._prefix = secrets, prefix
            self._touched.update(dict.fromkeys(self._tree.names(), False))

    def update(self) -> None:
        tree = self._tree
        closed: set[str] = set()
        # A secret that has gone may have moved with its folder, to where no event comes from.
        if any(self._identity(name) != known for name, known in self._identities.items()):
            closed.update(self._in_closed)
        for name, by_event in self._touched.items():
            if tree.signature(name) is not None and self._is_secret(name):
                self.secrets.add(name)
            else:
                self.secrets.discard(name)
            if self._runs_by_itself(name):
                self.self_running.add(name)
            last, folder = name.rpartition("/")[2], tree.folders.get(name)
            if last in MARKERS:
                self.markers.add(name)
            elif folder and folder.closed:
                # Every build touches such a folder, and walking it again would cost each of them.
                if by_event and name in self._in_closed:
                    self._in_closed[name] = [*{*self._in_closed[name], *self._walk(name, False)}]
                else:
                    closed.add(name)
            elif name in self._in_closed:
                del self._in_closed[name]
                closed.discard(name)
        self._touched.clear()
        self._in_closed.update({name: list(self._walk(name)) for name in closed})
        self._identities = {name: self._identity(name) for name in self.hidden}
        self.self_running = {
            name
            for name in self.self_running
            if os.path.lexists(tree.root / name) and self._runs_by_itself(name)
        }
        self.markers = {name for name in self.markers if os.path.lexists(tree.root / name)}
        # A command may make a repository, which no mount then protects.
        for marker in (name for name in self.markers if name.endswith(".git")):
            live = live_files((tree.root / marker).parent, tree.root)
            self.self_running.update(filter(None, (relative(file, tree.root) for file in live)))

    def _identity(self, name: str) -> int | None:
        try:
            return os.lstat(self._tree.root / name).st_ino
        except OSError:
            return None

    def _is_secret(self, name: str) -> bool:
        for known in (name, self._prefix + name) if self._prefix else (name,):
            if self._secrets.match(known) and self._secrets.match(known, self._tree.root / name):
                return True
        return False

    def _runs_by_itself(self, name: str) -> bool:
        if is_settings_folder(name) and os.path.islink(self._tree.root / name):
            return True
        return runner_of(name) is not None

    def _walk(self, start: str, deep: bool = True) -> Iterator[str]:
        pending, own = [start], not is_dependency(start)
        while pending:
            path = os.path.join(self._tree.root, folder := pending.pop())
            try:
                with os.scandir(os.path.join(path, ".")) as entries:
                    for entry in entries:
                        name = join(folder, entry.name)
                        if own and self._runs_by_itself(name):
                            self.self_running.add(name)
                        if entry.is_dir(follow_symlinks=False):
                            pending += [name] * deep
                        elif self._is_secret(name):
                            yield name
            except PermissionError:
                yield folder
            except OSError:
                continue
