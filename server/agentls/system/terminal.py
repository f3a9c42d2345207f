"""The terminal that this process runs in."""

import os
import signal
import sys
from contextlib import suppress

DEVICE = "CONIN$" if sys.platform == "win32" else "/dev/tty"
"""Its keyboard, whatever stdin is."""
CAN_SUSPEND = sys.platform != "win32"


def is_terminal(descriptor: int) -> bool:
    if sys.platform == "win32":  # There, `isatty` is true of the null device too.
        import ctypes
        import msvcrt

        from agentls_protocol.system.win32 import function

        mode_of = function("kernel32", "GetConsoleMode", "pp>u", checked=False)
        if os.isatty(descriptor):
            return bool(mode_of(msvcrt.get_osfhandle(descriptor), ctypes.byref(ctypes.c_ulong())))
    return os.isatty(descriptor)


def is_in_foreground(descriptor: int) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):  # It is not our controlling terminal, or it has hung up.
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return True


def suspend() -> None:
    """As Ctrl-Z does."""
    if sys.platform != "win32":
        os.kill(0, signal.SIGTSTP)
