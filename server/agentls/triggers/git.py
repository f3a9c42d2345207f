"""What git is doing, and what it has committed. Nothing here takes a lock. Blocking."""

import io
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentls.workspace.search.git_changes import GIT

_SIGNS = {
    # Each counts for so many seconds after its last change: a crash leaves some behind.
    **dict.fromkeys(("index.lock", "HEAD.lock"), 120.0),
    **dict.fromkeys(("rebase-merge", "rebase-apply", "sequencer"), 600.0),
    **dict.fromkeys(("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"), 600.0),
    # One operation often follows another, as in `git stash && git pull && git stash pop`.
    **dict.fromkeys(("logs/HEAD", "ORIG_HEAD"), 1.0),
    "logs/refs/stash": 3.0,
}
TIMEOUT_SECONDS = 30
CLOCK_SKEW_SECONDS = 5


def at_work(top: Path) -> bool:
    """Whether an operation is under way in the work tree that starts at `top`."""
    folder = top / ".git"
    with suppress(OSError):
        if folder.is_file():
            folder = top / os.fsdecode(folder.read_bytes().removeprefix(b"gitdir:").strip())
    for name, seconds in _SIGNS.items():
        with suppress(OSError, ValueError):
            if -CLOCK_SKEW_SECONDS < time.time() - os.stat(f"{folder}/{name}").st_mtime < seconds:
                return True
    return False


class Commit:
    """The one that was checked out when this was made."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self._root = root
        kept = {name: env[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in env}
        # In a partial clone, git would otherwise fetch what it lacks.
        self._env = kept | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        self._id = self._git(b"", "rev-parse", "--verify", "--quiet", "HEAD").strip()

    def read(self, names: Sequence[str], max_bytes: int) -> dict[str, bytes]:
        """Of these files, by their names from the root, those that it has and that fit."""
        names = [name for name in names if self._id and name.isprintable()]
        asked = b"".join(b"%b:./%b\n" % (self._id, os.fsencode(name)) for name in names)
        lines = self._git(asked, "cat-file", "--batch-check").splitlines() if names else []
        blobs = {}
        for name, line in zip(names, lines, strict=False):
            match line.split():
                case [blob, b"blob", size] if size.isdigit() and int(size) <= max_bytes:
                    blobs[name] = blob + b"\n"
        if not blobs:
            return {}
        output, found = io.BytesIO(self._git(b"".join(blobs.values()), "cat-file", "--batch")), {}
        for name in blobs:
            match output.readline().split():
                case [_, b"blob", size]:
                    found[name] = output.read(int(size) + 1)[:-1]
        return found

    def _git(self, data: bytes, *args: str) -> bytes:
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.run(
                [*GIT, *args],
                cwd=self._root,
                env=self._env,
                input=data,
                capture_output=True,
                check=True,
                timeout=TIMEOUT_SECONDS,
            ).stdout
        return b""
