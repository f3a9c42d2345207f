"""Windows. Each name does what its namesake in `posix` does."""

import sys

assert sys.platform == "win32"

import errno
import io
import msvcrt
import os
import socket
import subprocess
from ctypes import byref
from typing import Any

from agentls_protocol.errors import AgentlsError
from agentls_protocol.system import named_pipe
from agentls_protocol.system.win32 import Overlapped, function

HOME_VARIABLES: tuple[str, ...] = ("USERPROFILE",)  # Only some terminals set HOME.
ESSENTIAL_VARIABLES: tuple[str, ...] = (
    "APPDATA",
    "COMSPEC",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
)
PYTHON_FLAGS: tuple[str, ...] = ("-X", "utf8")
# A hidden console of its own, which its children share: no window flashes up for them.
OWN_SESSION: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}

_DETACHED = "AGENTLS_DETACHED"
_PAST_ALL_DATA = 2**62
"""A lock bars reading here, so it lies where there is nothing to read."""
_AT_ONCE, _EXCLUSIVE, _ERROR_LOCK_VIOLATION = 1, 2, 33

_lock = function("kernel32", "LockFileEx", "puuuup>u")
_unlock = function("kernel32", "UnlockFileEx", "puuup>u")


def prepare_process() -> None:
    """Pipes carry UTF-8, and no program is looked for in the working folder."""
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def socket_in(state: str) -> str:
    return os.path.join(state, "run", "daemon.sock")


def make_private(folder: str) -> None:
    """It holds only locks: the pipe has rules of its own."""
    try:
        os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise AgentlsError("storage", f"Cannot make {folder}: {error.strerror}.") from None


def dial(path: str) -> socket.socket | None:
    name = named_pipe.name_of(path)
    try:
        return named_pipe.connect(name)
    except (FileNotFoundError, BrokenPipeError):
        return None
    except (named_pipe.Foreign, PermissionError):
        message = f"Another user, or a daemon that runs as administrator, listens on {name}."
        raise AgentlsError("denied", message) from None
    except OSError as error:
        raise AgentlsError("disconnected", f"Cannot reach {name}: {error.strerror}") from None


def lock(descriptor: int, *, wait: bool, byte: int = 0) -> None:
    flags, place = _EXCLUSIVE | (0 if wait else _AT_ONCE), Overlapped(offset=_PAST_ALL_DATA + byte)
    try:
        _lock(msvcrt.get_osfhandle(descriptor), flags, 0, 1, 0, byref(place))
    except OSError as error:
        if error.winerror == _ERROR_LOCK_VIOLATION:
            raise BlockingIOError(errno.EAGAIN, "It is locked") from None
        raise


def unlock(descriptor: int, *, byte: int = 0) -> None:
    place = Overlapped(offset=_PAST_ALL_DATA + byte)
    _unlock(msvcrt.get_osfhandle(descriptor), 0, 1, 0, byref(place))


def detach() -> None:
    """Start this program again, pass on its output up to a line of JSON, and exit."""
    if os.environ.pop(_DETACHED, None):
        prepare_process()
        return

    def start(flags: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, *sys.orig_argv[1:]],
            env={**os.environ, _DETACHED: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=subprocess.CREATE_NO_WINDOW | flags,
        )

    try:
        child = start(subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:  # Our starter's job lets nothing out.
        child = start(0)
    # The output never closes under a virtual environment, whose launcher holds it too.
    for line in child.stdout or ():
        os.write(sys.stdout.fileno(), line)
        if line.startswith(b"{"):
            break
    os._exit(0)
