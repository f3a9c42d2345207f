"""What a contestant's processes use, read from Linux's /proc."""

import contextlib
import os
import signal
from collections.abc import Collection
from pathlib import Path


def process_tree(leaders: Collection[int]) -> dict[int, float]:
    """CPU seconds by pid, for session leaders, their sessions and all their descendants."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
    tree = {pid for pid, stat in stats.items() if int(stat[3]) in leaders}
    while children := {pid for pid, stat in stats.items() if int(stat[1]) in tree} - tree:
        tree |= children
    return {pid: sum(map(int, stats[pid][11:15])) / os.sysconf("SC_CLK_TCK") for pid in tree}


def cpu_seconds(leaders: Collection[int]) -> float:
    return sum(process_tree(leaders).values())


def memory(leaders: Collection[int]) -> tuple[float, float]:
    """RSS and PSS in MiB. RSS counts a shared page once per process; PSS divides it up."""
    kib = {"Rss:": 0, "Pss:": 0}
    for pid in process_tree(leaders):
        with contextlib.suppress(OSError):
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
                name, value, *_ = line.split()
                if name in kib:
                    kib[name] += int(value)
    return kib["Rss:"] / 1024, kib["Pss:"] / 1024


def kill_tree(leader: int) -> None:
    for pid in process_tree([leader]):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
