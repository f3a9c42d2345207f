"""Disarming what a command should not have made. Blocking."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from agentls.workspace.disk import disk
from agentls.workspace.disk.paths import FileError

SUFFIX = "-unapproved"


def set_aside(paths: Iterable[Path]) -> list[Path]:
    """Renames, so that nothing is lost."""
    moved = []
    for path in paths:
        # What lies behind a link may be outside the roots.
        path = next((p for p in reversed(path.parents) if p.is_symlink()), path)
        names = (f"{path}{SUFFIX}{number or ''}" for number in itertools.count())
        free = Path(next(name for name in names if not os.path.lexists(name)))
        try:
            with disk.open_folder(path.parent) as folder:
                mode = folder.status(".").st_mode
                if not mode & 0o200:
                    folder.set_own_permissions(mode | 0o200)
                folder.move(path.name, folder, free.name)
        except (OSError, FileError):
            continue  # It went with its folder, or is reported as left.
        moved.append(path)
    return moved
