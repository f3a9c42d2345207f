"""Notices a pipe on stdin without reading it: it may stay idle, or feed a `while read` loop."""

import fcntl
import os
import select
import stat
import termios
from typing import Literal


def piped_input() -> Literal["waiting", "possible"] | None:
    """Whether stdin holds text, or may yet."""
    try:
        status = os.fstat(0)
        if stat.S_ISREG(status.st_mode):
            return "waiting" if status.st_size else None
        if not (stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)):
            return None
        if not select.select([0], [], [], 0)[0]:
            return "possible"
        return "waiting" if any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))) else None
    except OSError:
        return None
