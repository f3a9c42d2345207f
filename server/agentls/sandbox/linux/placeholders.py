"""A mount needs a mount point, so a missing `.git` or `.agentls` is stood in for by a folder.

A placeholder is empty and has the sticky bit. Removing one would lift the mount in every sandbox
that uses it, so each command holds a shared lock on it, and the last to leave removes it.
"""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentls.sandbox.sandbox import SandboxError
from agentls.workspace.disk.paths import MARKERS, is_marker

ATTEMPTS = 5


@contextmanager
def placeholder(path: Path) -> Iterator[None]:
    descriptor = _hold(path)
    try:
        yield
    finally:
        if descriptor is not None:
            # Fails while another command holds it, or if the user has put something in it.
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.rmdir()
            os.close(descriptor)


def remove_leftovers(root: Path) -> None:
    """Those of a daemon that was killed."""
    for path in (root / name for name in MARKERS):
        if os.path.lexists(path) and not is_marker(path):
            with suppress(OSError, SandboxError), placeholder(path):
                pass


def _hold(path: Path) -> int | None:
    for _ in range(ATTEMPTS):
        try:
            path.mkdir(mode=stat.S_ISVTX | 0o755)
        except FileExistsError:
            pass
        except OSError as error:
            not_ours = path.parent.stat().st_uid != os.getuid()
            if error.errno == errno.EROFS or (error.errno == errno.EACCES and not_ours):
                return None
            # The command could make the folder writable, and then create the name itself.
            raise SandboxError(f"{path} cannot be protected: {error.strerror}") from None
        with suppress(FileNotFoundError):
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode) and not path.exists():
                raise SandboxError(f"{path} is a broken link, so it cannot be protected")
            if not (stat.S_ISDIR(mode) and mode & stat.S_ISVTX):
                return None
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            if os.fstat(descriptor).st_nlink:
                return descriptor
            os.close(descriptor)
    raise SandboxError(f"{path} cannot be protected, because it keeps vanishing")
