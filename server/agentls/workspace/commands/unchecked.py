"""What running commands write in repositories that no mount protects. Blocking.

That is checked when a command ends. If its daemon dies first, the next one checks it from here.
"""

import itertools
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentls.system.leases import Leases
from agentls.system.tap.tap import Call
from agentls.workspace.disk.new_repositories import live_among
from agentls.workspace.disk.paths import root_of
from agentls.workspace.disk.set_aside import set_aside

FOLDER = "unchecked"
_MERE_DATA = ("objects", "refs", "logs", "lfs")


class Unchecked:
    """One list for each command, named after a lease that its process holds."""

    def __init__(self, state: Path) -> None:
        self._folder = state / FOLDER
        self._owner, self._numbers = os.urandom(8).hex(), itertools.count()
        self._lock = threading.Lock()

    def new_list(self) -> Path:
        with self._lock:
            if not self._leases.acquire(self._owner):
                raise OSError(f"{self._folder} cannot be locked")
        return self._folder / f"{self._owner}-{next(self._numbers)}.list"

    def of_others(self) -> list[Path]:
        return [file for file in self._folder.glob("*.list") if self._owner not in file.name]

    def recover(self) -> list[Path]:
        """Sets aside what the commands of dead processes left, and returns it."""
        moved = []
        for file in self.of_others():
            with self._lock, suppress(OSError):
                if not self._leases.held_elsewhere(file.name.partition("-")[0]):
                    moved += set_aside(_planted(file))
                    file.unlink()
        return moved

    @cached_property
    def _leases(self) -> Leases:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        leases = Leases(self._folder / "leases")
        leases.open()
        return leases


class GitWrites:
    """Of one command. Most have none, and then there is no list."""

    def __init__(self, unchecked: Unchecked, roots: Sequence[Path]) -> None:
        self._unchecked, self._roots = unchecked, roots
        self._list: Path | None = None
        self._noted: set[Path] = set()

    def note(self, protected: Sequence[Path], call: Call) -> None:
        """Before it happens. A write to what is `protected` fails, so that stays the user's."""
        if call.kind in ("open", "move", "swap") or call.link:
            pairs = [(call.source, call.path), (call.path, call.source)]
            for source, target in pairs[: 1 + (call.kind == "swap")]:
                carried = self._noted if source and os.path.isdir(source) else ()
                below = [p.relative_to(source) for p in carried if p.is_relative_to(source)]
                for name in below or ([Path()] if ".git" in target else []):
                    if _can_run(path := Path(target, name)) and not root_of(path, protected):
                        self._add(path)

    def checked(self) -> None:
        if self._list:
            self._list.unlink(missing_ok=True)

    def _add(self, path: Path) -> None:
        if path not in self._noted and (root := root_of(path, self._roots)):
            self._list = self._list or self._unchecked.new_list()
            with self._list.open("ab") as file:
                file.write(b"%b\0%b\0" % (os.fsencode(root), os.fsencode(path)))
            self._noted.add(path)


def _can_run(path: Path) -> bool:
    parts = path.parts
    if ".git" not in parts:
        return False
    inside = parts[len(parts) - parts[::-1].index(".git") :]
    return len(inside) < 2 or inside[0] not in _MERE_DATA or inside[1] == "info"


def _planted(file: Path) -> list[Path]:
    names = [Path(os.fsdecode(name)) for name in file.read_bytes().split(b"\0")[:-1]]
    roots, written = list(set(names[::2])), set(names[1::2])
    return [p for p in live_among(written, roots) if not written.isdisjoint((p, *p.parents))]
