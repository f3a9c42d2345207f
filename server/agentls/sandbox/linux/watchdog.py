"""Ends a command that takes more than its allowance.

Without root there is seldom a control group, and the kernel's other limits bind each process
alone and break programs that reserve more than they use. So the command is measured as it runs.
"""

import sys

assert sys.platform == "linux"

import asyncio
import os
import re
import stat
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agentls.config.allowance import Allowance
from agentls.sandbox.sandbox import Confinement
from agentls.system.bounded import drop_oldest
from agentls.system.process import ProcessTree

FIRST_PAUSE_SECONDS = 0.03
LONGEST_PAUSE_SECONDS = 0.5
REST = 20
"""After a measurement, rest this many times as long as it took."""
SPARE_PROCESSES = 1024
MAX_REMEMBERED = 1000

_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", re.MULTILINE)
_PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)
_THREADS = re.compile(rb"^Threads:\s+(\d+)", re.MULTILINE)


def backstop(allowance: Allowance) -> str:
    """Shell code for what is faster than a measurement: the kernel's own last resorts."""
    most = allowance.processes + SPARE_PROCESSES
    # dash spells the limit -p.
    return f"{{ ulimit -u {most} || ulimit -p {most}; echo 1000 >/proc/self/oom_score_adj; }} 2>&-;"


@dataclass(slots=True)
class _Folder:
    """A folder's size, which takes a walk to learn."""

    path: Path | None
    size: int = 0
    due: float = 0

    def measure(self, *, now: bool = False) -> int:
        if self.path and ((began := time.monotonic()) >= self.due or now):
            self.size = sum(_sizes(self.path))
            self.due = began + (time.monotonic() - began) * REST
        return self.size


class Watchdog:
    def __init__(self) -> None:
        self._tmps: dict[Path | None, _Folder] = {}

    @asynccontextmanager
    async def watching(
        self, tree: ProcessTree, c: Confinement, in_memory: Sequence[Path], layers: Path | None
    ) -> AsyncIterator[None]:
        """`in_memory` are the sandbox's own tmpfs mounts, and `layers` the caches' new files."""
        tmp = self._tmps[c.tmp] = self._tmps.pop(c.tmp, _Folder(c.tmp))
        drop_oldest(self._tmps, MAX_REMEMBERED)
        # Where /tmp is too full already, a command must still be able to clear it.
        most = c.allowance._replace(tmp=max(c.allowance.tmp, tmp.size + 2**16))
        meter = _Meter(tree.process.pid, most, in_memory, [tmp, _Folder(layers)])
        watch = asyncio.create_task(_watch(tree, meter))
        try:
            yield
        finally:
            watch.cancel()
            key = watch.result() if watch.done() and not watch.cancelled() else None
            tree.kill()
            size = await asyncio.to_thread(tmp.measure, now=key == "tmp")
            if key or size > most.tmp:
                c.exceeded(key or "tmp", c.allowance, key is not None)


async def _watch(tree: ProcessTree, meter: "_Meter") -> str:
    pause = FIRST_PAUSE_SECONDS
    while True:
        await asyncio.sleep(pause)
        if key := await asyncio.to_thread(meter.exceeded):
            tree.kill()
            return key
        pause = min(pause * 1.05, LONGEST_PAUSE_SECONDS)


class _Meter:
    def __init__(
        self, pid: int, most: Allowance, in_memory: Sequence[Path], folders: list[_Folder]
    ) -> None:
        self._pid, self._most, self._in_memory, self._folders = pid, most, in_memory, folders
        self._root: str | None = None
        self._unlinked, self._unlinked_due = 0, 0.0

    def exceeded(self) -> str | None:
        """Blocking. The key of a limit that the command is over."""
        self._root = self._root or _sandbox_root(self._pid)
        if not self._root:
            return None
        proc, most = f"{self._root}/proc", self._most
        # The first process is bubblewrap's.
        processes = [f"{proc}/{name}" for name in _names(proc) if name.isdigit() and name != "1"]
        if len(processes) > most.processes:
            return "processes"
        statuses = b"".join(_read(f"{process}/status") for process in processes)
        if _total(_THREADS, statuses) > most.processes:
            return "processes"
        # The quick figure counts a page once for each process that shares it.
        if _total(_RESIDENT, statuses) * 1024 > most.memory < sum(map(_share, processes)):
            return "memory"
        return "tmp" if self._temporary(processes) > most.tmp else None

    def _temporary(self, processes: list[str]) -> int:
        if (began := time.monotonic()) >= self._unlinked_due:
            self._unlinked = sum(dict(_unlinked(processes)).values())
            self._unlinked_due = began + (time.monotonic() - began) * REST
        used = self._unlinked + sum(folder.measure() for folder in self._folders)
        for path in self._in_memory:
            with suppress(OSError):
                space = os.statvfs(f"{self._root}{path}")
                used += (space.f_blocks - space.f_bfree) * space.f_frsize
        return used


def _sandbox_root(pid: int) -> str | None:
    """The sandbox's file system, whose /proc lists just its processes, once it is set up."""
    children = _read(f"/proc/{pid}/task/{pid}/children").decode().split() or [
        name
        for name in _names("/proc")
        if name.isdigit() and b"\nPPid:\t%d\n" % pid in _read(f"/proc/{name}/status")
    ]
    for child in children:
        with suppress(OSError):
            root = f"/proc/{child}/root"
            if os.stat(f"{root}/proc/2").st_dev != os.stat("/proc").st_dev:
                return root
        if found := _sandbox_root(int(child)):
            return found
    return None


def _share(process: str) -> int:
    rollup = _read(f"{process}/smaps_rollup")
    if b"Pss_Anon" in rollup:
        return _total(_PROPORTIONAL, rollup) * 1024
    return _total(_RESIDENT, _read(f"{process}/status")) * 1024


def _unlinked(processes: list[str]) -> Iterator[tuple[tuple[int, int], int]]:
    """Open files that have no name, as `tmpfile` and `memfd_create` make them."""
    for process in processes:
        for name in _names(f"{process}/fd"):
            with suppress(OSError):
                status = os.stat(f"{process}/fd/{name}")
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    yield (status.st_dev, status.st_ino), status.st_blocks * 512


def _sizes(folder: Path) -> Iterator[int]:
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    is_folder = stat.S_ISDIR(status.st_mode)
                    pending += [entry.path] * is_folder
                    yield status.st_blocks * 512 // (1 if is_folder else status.st_nlink or 1)


def _total(field: re.Pattern[bytes], text: bytes) -> int:
    return sum(map(int, field.findall(text)))


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _read(file: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as stream:
            return stream.read()
    except OSError:
        return b""
