"""Notices a pipe on stdin without reading it: it may stay idle, or feed a `while read` loop."""

import os
import stat
from typing import Literal

from agentls.system.streams import unread


def piped_input() -> Literal["waiting", "possible"] | None:
    """Whether stdin holds text, or may yet."""
    try:
        status = os.fstat(0)
        if stat.S_ISREG(status.st_mode):
            return "waiting" if status.st_size else None
        if not (stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)):
            return None
        if (count := unread(0)) is None:
            return None
        return "waiting" if count else "possible"
    except OSError:
        return None
