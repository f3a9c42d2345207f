"""Telling that a git folder has not changed, without running git. Blocking."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentls.workspace.git import operations
from agentls.workspace.git.layout import Repository

TICK_NS = 20_000_000
"""Two changes this close may get one time."""

Stamps = dict[str, list[int]]


def of_real(repository: Repository) -> Stamps | None:
    """None if it changed just now. git renames each ref into place, so their folders tell."""
    now, found = time.time_ns(), {}
    for folder in repository.folders:
        for entry in _entries(folder):
            found[entry.path] = [] if entry.is_dir() else _stamp(entry.path)
        for name in ("info", *operations.FOLDERS):
            found |= {entry.path: _stamp(entry.path) for entry in _entries(f"{folder}/{name}")}
    pending = [f"{repository.folder}/refs"]
    for path in pending:
        pending += (entry.path for entry in _entries(path) if entry.is_dir(follow_symlinks=False))
    pending += (f"{repository.folder}/{name}" for name in ("logs/refs/stash", "lfs"))
    found |= {path: _stamp(path) for path in pending}
    is_fresh = any(stamp and abs(now - stamp[-1]) < TICK_NS for stamp in found.values())
    return None if is_fresh else found


def of_shadow(folder: Path) -> Stamps:
    """Of everything in it, by relative name. A folder that was locked is opened."""
    found, pending, skip = {}, [str(folder)], len(str(folder)) + 1
    for path in pending:
        if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(path, 0o700)
        for entry in _entries(path):
            is_folder = entry.is_dir(follow_symlinks=False)
            pending += [entry.path] * is_folder
            found[entry.path[skip:]] = [stat.S_IFDIR] if is_folder else _stamp(entry.path)
    return found


def _entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        yield from entries


def _stamp(path: str) -> list[int]:
    try:
        status = os.lstat(path)
    except OSError:
        return []
    return [status.st_mode, status.st_ino, status.st_size, status.st_ctime_ns]
