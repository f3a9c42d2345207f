"""A folder that is reached through no link or junction. Blocking.

Windows opens nothing relative to a folder. But a folder that is held open cannot be renamed or
removed, so holding every one above keeps a path's meaning.
"""

import sys

assert sys.platform == "win32"

import ctypes
import errno
import hashlib
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ctypes import byref, wintypes
from pathlib import Path
from typing import BinaryIO

from agentls_protocol.system.win32 import OPEN_EXISTING, create_file, function, held

LOCK_WAIT_MILLISECONDS = 1000
BLOCKED_SECONDS = 2.0
_TRAVERSE, _SHARE_ALL_BUT_DELETE, _FOLDER_ITSELF = 0x20, 3, 0x0220_0000
_NAMES_ANOTHER = 0x2000_0000
"""In the tag of a link or a junction, but not of a file that the cloud keeps."""
_ACCESS_RULES, _MAX_RULES_BYTES = 4, 2**16 + 256
_NOT_ONE_NAME = re.compile(r"[\\/:]|^\.\.$")

_create_mutex = function("kernel32", "CreateMutexW", "pus>p")
_wait = function("kernel32", "WaitForSingleObject", "pu>u", checked=False)
_release_mutex = function("kernel32", "ReleaseMutex", "p>u", checked=False)
_get_rules = function("advapi32", "GetFileSecurityW", "supup>u")
_set_rules = function("advapi32", "SetFileSecurityW", "sup>u")


class Entry:
    """`os.DirEntry` has stale sizes and no inode here, and takes a junction for a folder."""

    def __init__(self, folder: "Folder", name: str) -> None:
        self.name, self._folder = name, folder

    def stat(self, *, follow_symlinks: bool = False) -> os.stat_result:
        return self._folder.status(self.name)

    def is_file(self, *, follow_symlinks: bool = False) -> bool:
        return self._kind() == stat.S_IFREG

    def is_dir(self, *, follow_symlinks: bool = False) -> bool:
        return self._kind() == stat.S_IFDIR

    def is_symlink(self) -> bool:
        return self._kind() == stat.S_IFLNK

    def _kind(self) -> int:
        try:
            return stat.S_IFMT(self.stat().st_mode)
        except OSError:
            return 0


class Folder:
    def __init__(self, path: str) -> None:
        self._path = path

    def path_of(self, name: str) -> str:
        if _NOT_ONE_NAME.search(name):
            raise OSError(errno.EINVAL, "it is not a file's name")
        return self._path if name == "." else os.path.join(self._path, name)

    def status(self, name: str) -> os.stat_result:
        status = os.lstat(self.path_of(name))
        if not status.st_reparse_tag & _NAMES_ANOTHER:
            return status
        named = {key: getattr(status, key) for key in ("st_mtime_ns", "st_ctime_ns", "st_atime_ns")}
        return os.stat_result((stat.S_IFLNK | 0o777, *status[1:]), named)

    @contextmanager
    def scan(self) -> Iterator[list[Entry]]:
        yield [Entry(self, name) for name in os.listdir(self._path)]

    def open(self, name: str, *, writing: bool = False) -> BinaryIO:
        if stat.S_ISREG((status := self.status(name)).st_mode):
            flags = (os.O_WRONLY if writing else os.O_RDONLY) | os.O_BINARY
            descriptor = os.open(self.path_of(name), flags)
            # A link may have taken its place in between.
            if os.path.samestat(status, os.fstat(descriptor)):
                return open(descriptor, "wb") if writing else open(descriptor, "rb")
            os.close(descriptor)
        raise OSError(errno.EINVAL, "it is not a regular file")

    def create(self, name: str, permissions: int) -> BinaryIO:
        return open(self.path_of(name), "xb")

    def inherit(self, file: BinaryIO, name: str, replaces: str, replaced: os.stat_result) -> None:
        rules, size = ctypes.create_string_buffer(_MAX_RULES_BYTES), wintypes.DWORD()
        with suppress(OSError):  # Some file systems have none.
            _get_rules(self.path_of(replaces), _ACCESS_RULES, rules, len(rules), byref(size))
            _set_rules(self.path_of(name), _ACCESS_RULES, rules)

    def set_permissions(self, file: BinaryIO, name: str, permissions: int) -> None:
        os.chmod(self.path_of(name), permissions)

    def set_own_permissions(self, permissions: int) -> None:
        """A folder has none here."""

    def read_link(self, name: str) -> bytes:
        return os.fsencode(os.readlink(self.path_of(name)))

    def make_link(self, name: str, target: bytes) -> None:
        os.symlink(os.fsdecode(target), self.path_of(name))

    def make_folder(self, name: str) -> None:
        os.mkdir(self.path_of(name))

    def unlink(self, name: str) -> None:
        path, mode = self.path_of(name), self.status(name).st_mode
        if mode & stat.S_IWRITE:
            os.unlink(path)
            return
        os.chmod(path, stat.S_IWRITE)
        try:
            os.unlink(path)
        except OSError:
            os.chmod(path, mode)
            raise

    def remove_folder(self, name: str) -> None:
        os.rmdir(self.path_of(name))

    def remove_tree(self, name: str) -> None:
        shutil.rmtree(self.path_of(name))

    def move(self, name: str, there: "Folder", new_name: str) -> None:
        os.replace(self.path_of(name), there.path_of(new_name))

    @contextmanager
    def locked(self) -> Iterator[None]:
        digest = hashlib.sha256(os.fsencode(os.path.normcase(self._path))).hexdigest()
        with ExitStack() as stack:
            with suppress(OSError):
                mutex = stack.enter_context(held(_create_mutex(None, False, f"agentls-{digest}")))
                _wait(mutex, LOCK_WAIT_MILLISECONDS)
                stack.callback(_release_mutex, mutex)
            yield


@contextmanager
def open_folder(path: Path, *, create: bool = False) -> Iterator[Folder]:
    if not path.is_absolute():
        raise OSError(errno.EINVAL, "it names no drive")
    folder = Folder(_literal(path.anchor))
    with ExitStack() as above:
        for part in path.parts[1:]:
            inner = folder.path_of(part)
            if create and not os.path.lexists(inner):
                with suppress(FileExistsError):
                    os.mkdir(inner)
            how = (_TRAVERSE, _SHARE_ALL_BUT_DELETE, None, OPEN_EXISTING, _FOLDER_ITSELF, None)
            above.enter_context(held(create_file(inner, *how)))
            if not stat.S_ISDIR(folder.status(part).st_mode):
                raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
            folder = Folder(inner)
        yield folder


def _literal(anchor: str) -> str:
    """In this form a path may be long, and no name stands for a device or loses its last dot."""
    if anchor.startswith("\\\\?\\"):
        return anchor
    return "\\\\?\\UNC" + anchor[1:] if anchor.startswith("\\\\") else "\\\\?\\" + anchor


def is_replaceable(status: os.stat_result) -> bool:
    return status.st_nlink <= 1


def patiently(change: Callable[[], None]) -> None:
    """Virus scanners and indexers hold a file for a moment, and some programs for good."""
    deadline = time.monotonic() + BLOCKED_SECONDS
    while True:
        try:
            return change()
        except PermissionError:
            if time.monotonic() > deadline:
                cause = "another program has it open, or it is read-only. It is unchanged"
                raise OSError(errno.EBUSY, cause) from None
        time.sleep(0.05)
