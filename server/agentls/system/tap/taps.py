"""Which commands get a tap. For all but root, one takes the power from setuid programs."""

import asyncio
import os
import re
import shutil
import stat
import sys
from collections import deque
from contextlib import suppress
from itertools import islice

from agentls.system.tap.tap import Tap

MAX_WORDS = 200
MAX_SPARED = 100


class Taps:
    def __init__(self) -> None:
        self._probe: asyncio.Task[bool | None] | None = None
        self._spared: deque[str] = deque(maxlen=MAX_SPARED)

    async def open(self, line: str, *, sandboxed: bool) -> Tap | None:
        """None where the system has none, or the command needs a program such as sudo."""
        if sys.platform != "linux":
            return None
        from agentls.system.tap import seccomp

        self._probe = self._probe or asyncio.create_task(asyncio.to_thread(seccomp.probe))
        if (disarms := await asyncio.shield(self._probe)) is None or line in self._spared:
            return None
        if disarms and await asyncio.to_thread(_names_privileged, "bwrap" if sandboxed else line):
            return None
        return seccomp.SeccompTap(programs=disarms and not sandboxed)

    def spare(self, line: str) -> None:
        """It turned out to start a privileged program, and gets no tap next time."""
        self._spared.append(line)


def is_privileged(program: str) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            status = os.stat(program)
            if status.st_mode & stat.S_ISUID and status.st_uid != os.getuid():
                return True
            return "security.capability" in os.listxattr(program)
    return False


def _names_privileged(line: str) -> bool:
    words = islice(dict.fromkeys(re.findall(r"[\w./-]+", line)), MAX_WORDS)
    return any(map(is_privileged, filter(None, map(shutil.which, words))))
