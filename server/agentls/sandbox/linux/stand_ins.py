"""What a command finds in place of hidden paths. The kernel tells which of them it opens."""

import sys

assert sys.platform == "linux"

import asyncio
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from agentls.sandbox.sandbox import Confinement

LEFTOVER_SECONDS = 25 * 3600
"""Longer than any command runs."""

# Older kernels report bubblewrap's own look at each mount. What follows this file is the command's.
_READY, _READY_INSIDE = "ready", "/dev/.ready"


class StandIns:
    """For one command."""

    def __init__(self, confinement: Confinement) -> None:
        self._confinement = confinement
        self._folder: Path | None = None
        self._hidden: dict[str, Path] = {}
        self._opens: INotify | None = None
        self._ready = False

    def make(self, hidden: Iterable[Path]) -> Mapping[Path, Path]:
        """Blocking. By hidden path, the file or folder to mount there."""
        self._hidden = {str(number): path for number, path in enumerate(hidden)}
        if not self._hidden:
            return {}
        folder = self._folder = _new_folder(self._confinement.scratch / "stand-ins")
        for name, path in self._hidden.items():
            if path.is_dir():
                (folder / name).mkdir()
            else:
                # Not /dev/null: git and dotenv loaders fail on a device where they expect a file.
                (folder / name).write_bytes(self._confinement.redacted.get(path, b""))
        (folder / _READY).touch()
        if not self._confinement.unconfined:
            with suppress(OSError):  # Past the kernel's limit on watches, the command still runs.
                self._opens = INotify()
                self._opens.add_watch(folder, flags.OPEN)
        return {path: folder / name for name, path in self._hidden.items()}

    @property
    def last_options(self) -> list[str]:
        watched = self._opens and self._folder
        return ["--ro-bind", f"{self._folder}/{_READY}", _READY_INSIDE] if watched else []

    def listen(self) -> list[str]:
        """Returns the words to put before the command."""
        if not self._opens:
            return []
        asyncio.get_running_loop().add_reader(self._opens, self._report)
        return ["/bin/sh", "-c", f': < {_READY_INSIDE}; exec "$@"', "sh"]

    def close(self) -> None:
        loop = asyncio.get_running_loop()
        if self._opens:
            loop.remove_reader(self._opens)
            self._report()
        if self._folder:
            # Closing a watch takes the kernel some milliseconds, which no command should wait for.
            loop.run_in_executor(None, self._remove, self._folder)

    def _report(self) -> None:
        for event in self._opens.read(timeout=0) if self._opens else ():
            self._ready |= event.name == _READY
            if self._ready and event.name in self._hidden:
                self._confinement.opened(self._hidden[event.name])

    def _remove(self, folder: Path) -> None:
        if self._opens:
            self._opens.close()
        shutil.rmtree(folder, ignore_errors=True)


def _new_folder(parent: Path) -> Path:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for other in parent.iterdir():
        with suppress(OSError):
            if os.stat(other).st_mtime < time.time() - LEFTOVER_SECONDS:
                shutil.rmtree(other)
    return Path(mkdtemp(dir=parent))
