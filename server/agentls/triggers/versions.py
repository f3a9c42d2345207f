"""What the watched files of a root last held, so that a change has a diff. Blocking."""

import hashlib
import heapq
import os
import time
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentls.triggers.git import Commit
from agentls.workspace.disk import disk
from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.form import decode, is_binary

MAX_TEXT_BYTES = 2**20
MAX_KEPT_BYTES = 32 * 2**20
"""Compressed, for a root."""
MAX_READ_AHEAD = 2000
"""The files that are read before they change. For the others, git has the earlier text."""
GIT_BATCH = 500
_MISSED = 0


class Version(NamedTuple):
    digest: bytes | None
    """None for no file. Line ends and a BOM make no difference."""
    packed: bytes | None = None
    """None unless it is text, and there was room for it."""
    signature: int | None = None
    empty: bool = False

    @property
    def text(self) -> str | None:
        return None if self.packed is None else decode(zlib.decompress(self.packed))


ABSENT = Version(None, empty=True)
UNKNOWN = Version(b"")


def version_of(data: bytes, signature: int | None = None) -> Version:
    binary = is_binary(data)
    if not binary:
        data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    packed = None if binary or len(data) > MAX_TEXT_BYTES else zlib.compress(data, 1)
    return Version(hashlib.blake2b(data, digest_size=16).digest(), packed, signature, not data)


def read_version(path: Path) -> Version:
    try:
        signature = disk.signature(os.lstat(path))
    except OSError:
        return ABSENT
    try:
        content = disk.read(path)
    except FileError:  # Too large or unreadable, so that every change counts.
        return Version(str(signature).encode(), None, signature)
    return version_of(content.data, signature) if content and content.is_file else ABSENT


class Versions:
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self._root = root
        self._commit = Commit(root, env)
        self._read: dict[str, Version] = {}
        """The one that changed longest ago comes first."""
        self._unread: dict[str, int | None] = {}
        """Signatures. For a file that changed before it could be looked at, `_MISSED`, or None if
        it may be new."""
        self._kept_bytes = 0

    def __contains__(self, name: str) -> bool:
        return name in self._read or name in self._unread

    def adopt(self, names: Iterable[str], since_ns: int, touched: Collection[str]) -> list[str]:
        """Take these as they are. Returns those that are `touched`, or have changed since then."""
        changed, ages = [], []
        for name in names:
            with suppress(OSError):
                status = os.lstat(path := f"{self._root}/{name}")
                recent = since_ns <= status.st_ctime_ns <= time.time_ns()
                if recent or name in touched:
                    # Creating it would have changed its folder too.
                    existed = recent and os.stat(os.path.dirname(path)).st_ctime_ns < since_ns
                    self._unread[name] = _MISSED if existed else None
                    changed.append(name)
                else:
                    self._unread[name] = disk.signature(status)
                    if status.st_size <= MAX_TEXT_BYTES:
                        ages.append((status.st_mtime_ns, status.st_size, name))
        # The newest are likeliest to change again, and to differ from what git has.
        room = MAX_KEPT_BYTES
        for _, size, name in heapq.nlargest(MAX_READ_AHEAD, ages):
            if size <= room:
                room -= size
                self.read_ahead(name)
        return changed

    def read_ahead(self, name: str) -> None:
        if (signature := self._unread.get(name)) is not None:
            version = read_version(self._root / name)
            if version.signature == signature == self._signature(name):
                self.keep(name, version)

    def may_differ(self, name: str) -> bool:
        known = self._read[name].signature if name in self._read else self._unread.get(name)
        return known is None or known != self._signature(name)

    def now(self, names: Iterable[str]) -> dict[str, Version]:
        return _within_budget((name, read_version(self._root / name)) for name in names)

    def before(self, names: Collection[str]) -> dict[str, Version]:
        found = {name: self._read.get(name, ABSENT) for name in names}
        unread = [name for name in names if name in self._unread]
        found |= {name: UNKNOWN for name in unread if self._unread[name] is not None}
        batches = (unread[start : start + GIT_BATCH] for start in range(0, len(unread), GIT_BATCH))
        return found | _within_budget(
            (name, version_of(data))
            for batch in batches
            for name, data in self._commit.read(batch, MAX_TEXT_BYTES).items()
        )

    def keep(self, name: str, version: Version) -> None:
        self._unread.pop(name, None)
        self._kept_bytes -= len(self._read.pop(name, ABSENT).packed or b"")
        if version.digest is not None:
            self._read[name] = version
            self._kept_bytes += len(version.packed or b"")
        if self._kept_bytes > MAX_KEPT_BYTES:
            for oldest, kept in self._read.items():
                if self._kept_bytes <= MAX_KEPT_BYTES * 3 // 4:
                    break
                self._read[oldest] = kept._replace(packed=None)
                self._kept_bytes -= len(kept.packed or b"")

    def _signature(self, name: str) -> int | None:
        try:
            return disk.signature(os.lstat(f"{self._root}/{name}"))
        except OSError:
            return None


def _within_budget(versions: Iterable[tuple[str, Version]]) -> dict[str, Version]:
    found, room = {}, MAX_KEPT_BYTES
    for name, version in versions:
        room -= len(version.packed or b"")
        found[name] = version if room >= 0 else version._replace(packed=None)
    return found
