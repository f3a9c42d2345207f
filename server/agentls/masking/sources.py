"""The secret files below a folder, found again cheaply before each request. Blocking."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.repository import config_files, git_folders
from agentls.workspace.disk.secrets import Secrets

MAX_FOLDERS = 20_000
MAX_FILE_BYTES = 2**20
REST_FACTOR = 20
"""A walk is followed by a rest this many times as long, if it was long enough to be felt."""
UNFELT_SECONDS = 0.01
SETTLED_NS = 50_000_000
"""A file's clock is coarse: a stamp younger than this may hide a second change."""
_FOREIGN = frozenset({".git", "node_modules", "site-packages", "__pycache__"})

Stamp = tuple[int, int, int] | None


class _Folder(NamedTuple):
    stamp: Stamp
    folders: list[str]
    candidates: list[str]


class SecretFiles:
    def __init__(self, top: Path, secrets: Secrets, prefixes: tuple[str, ...], own: Path) -> None:
        """Globs count from each of the folders `prefixes`. `own` is the daemon's state."""
        self._top, self._secrets, self._prefixes = top, secrets, prefixes
        self._own = os.path.realpath(own)
        self._folders: dict[str, _Folder] = {}
        self._stamps: dict[str, Stamp] = {}
        self._rest_until = 0.0
        self.complete = True

    def matches(self, name: str, content: bytes | None = None) -> bool:
        names = (name.removeprefix(p) for p in self._prefixes if name.startswith(p))
        return any(self._secrets.match(each, content) for each in names)

    def changed(self) -> Iterator[tuple[str, bytes]]:
        """The names and contents of those that are new or different since the last call."""
        if time.monotonic() >= self._rest_until:
            self._walk()
        else:
            self._folders[""] = self._listed("")
        paths = {n: f"{self._top}/{n}" for f in self._folders.values() for n in f.candidates}
        for folder in git_folders(self._top):
            paths |= {f".git/{n}/config": str(p) for n, p in enumerate(config_files(folder))}
        for name, path in paths.items():
            if (now := stamp(path)) is None or now != self._stamps.get(path):
                self._stamps[path] = now
                if (data := self._read(path)) and self.matches(name, data):
                    yield name, data

    def _walk(self) -> None:
        first, started = not self._folders, time.thread_time()
        found: dict[str, _Folder] = {}
        queue = deque([""])
        while queue and len(found) < MAX_FOLDERS:
            prefix = queue.popleft()
            found[prefix] = self._listed(prefix)
            queue += found[prefix].folders
        self._folders, self.complete = found, not queue
        if (took := time.thread_time() - started) > UNFELT_SECONDS and not first:
            self._rest_until = time.monotonic() + took * REST_FACTOR

    def _listed(self, prefix: str) -> _Folder:
        path = f"{self._top}/{prefix}"
        now, last = stamp(path), self._folders.get(prefix)
        if now and last and last.stamp == now:
            return last
        folder = _Folder(now, [], [])
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    folder.candidates.extend(filter(self.matches, [prefix + entry.name]))
                elif entry.name not in _FOREIGN:
                    folder.folders.append(f"{prefix}{entry.name}/")
        return folder

    def _read(self, path: str) -> bytes:
        # Closing one of the daemon's databases would release its locks on it.
        if os.path.isfile(path) and os.path.dirname(os.path.realpath(path)) != self._own:
            with suppress(OSError), open(path, "rb") as file:
                return file.read(MAX_FILE_BYTES)
        return b""


def stamp(path: str | Path, settled_ns: int = SETTLED_NS) -> Stamp:
    """None if it cannot vouch for the content."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    settled = abs(time.time_ns() - status.st_ctime_ns) >= settled_ns
    return (status.st_ino, status.st_size, status.st_ctime_ns) if settled else None
