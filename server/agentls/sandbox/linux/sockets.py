"""The machine's Unix sockets, which a sandboxed command must not reach."""

import sys

assert sys.platform == "linux"

import os
import stat
from pathlib import Path

from agentls.sandbox.host import existing


def bound_sockets() -> set[Path]:
    """The Unix sockets that have a file. One stays connectable even on a read-only mount."""
    try:
        rows = Path("/proc/net/unix").read_bytes().split(b"\n")
    except OSError:
        return set()
    names = {os.fsdecode(row.split(None, 7)[-1]) for row in rows if b" /" in row}
    return {path for path in existing(list(names)) if _is_socket(path)}


def _is_socket(path: Path) -> bool:
    try:
        return stat.S_ISSOCK(path.stat().st_mode)
    except OSError:
        return False
