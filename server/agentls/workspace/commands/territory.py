"""Where a command's changes are recorded. Blocking."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.ignore import ALWAYS_IGNORED
from agentls.workspace.watch.tree import GENERATED_MARKS

MAX_REMEMBERED = 100_000
_TOOLS_OWN = frozenset((*ALWAYS_IGNORED, ".git"))


class Region(NamedTuple):
    inside: bool
    generated: str = ""
    """The outermost folder of a tool's own, such as `node_modules`, that holds the path."""


RECORDED, OUTSIDE = Region(True), Region(False)


class Territory:
    def __init__(self, roots: Sequence[Path], skipped: Collection[Path]) -> None:
        self._fixed = {str(path): OUTSIDE for path in skipped}
        self._fixed |= {str(root): RECORDED for root in roots} | {"": OUTSIDE}
        self._folders: dict[str, Region] = {}

    def of(self, path: str, *, folder: bool = False) -> Region:
        if not folder:
            return self._fixed.get(path) or self.of(path.rpartition("/")[0], folder=True)
        if region := self._fixed.get(path) or self._folders.get(path):
            return region
        pending = [path]
        while not (region := self._known(above := pending[-1].rpartition("/")[0])):
            pending.append(above)
        if len(self._folders) > MAX_REMEMBERED:
            self._folders.clear()
        for name in reversed(pending):
            if region is RECORDED and _is_generated(name):
                region = Region(True, name)
            self._folders[name] = region
        return region

    def _known(self, folder: str) -> Region | None:
        return self._fixed.get(folder) or self._folders.get(folder)


def is_cache(folder: str) -> bool:
    return "cache" in folder.rpartition("/")[2] or os.path.lexists(f"{folder}/CACHEDIR.TAG")


def _is_generated(folder: str) -> bool:
    return folder.rpartition("/")[2] in _TOOLS_OWN or any(
        os.path.lexists(f"{folder}/{mark}") for mark in GENERATED_MARKS
    )
