"""Ending a process's whole tree, through a keeper or its process group."""

import sys

assert sys.platform != "win32"

import contextlib
import errno
import os
import shutil
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_KEEPER = str(Path(__file__).with_name("process_keeper.py"))


def find_program(name: str, path: str | None) -> str | None:
    return shutil.which(name, path=path)


class Leash:
    """Says how to start a program, and ends all that it started."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        pass_fds: Sequence[int],
        contained: bool,
    ) -> None:
        self._watched: int | None = None
        self._lifeline: int | None = None
        self._group: int | None = None
        self._contained = contained
        if not contained:
            program = str(cwd / argv[0]) if os.sep in argv[0] else argv[0]
            if not find_program(program, env.get("PATH", os.defpath)):
                raise FileNotFoundError(errno.ENOENT, "No such program", argv[0])
            self._watched, self._lifeline = os.pipe()
            # Python sets LC_CTYPE for itself in the C locale; the program must not inherit that.
            keeper = [_KEEPER, str(self._watched), env.get("LC_CTYPE", "")]
            argv = [sys.executable, "-I", "-S", *keeper, *argv]
            pass_fds = [*pass_fds, self._watched]
        self.argv = argv
        self.options: dict[str, Any] = {"pass_fds": pass_fds, "start_new_session": True}

    def attach(self, pid: int) -> None:
        self._group = pid if self._contained else None
        self._close_watched()

    def pull(self) -> None:
        """End the tree, whose first process has not been seen to exit."""
        if self._group is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._group, signal.SIGKILL)
        self.close()

    def close(self) -> None:
        """End what is left of it."""
        self._close_watched()
        if self._lifeline is not None:
            os.close(self._lifeline)
            self._lifeline = None

    def _close_watched(self) -> None:
        if self._watched is not None:
            os.close(self._watched)
            self._watched = None
