"""Linux and macOS: a Unix socket whose ends check that the other is the same user."""

from __future__ import annotations

import sys

assert sys.platform != "win32"

import fcntl
import os
import socket
import stat
import zlib

from agentls_protocol.errors import AgentlsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOME_VARIABLES: tuple[str, ...] = ("HOME", "USERPROFILE")
ESSENTIAL_VARIABLES: tuple[str, ...] = ()
"""Programs do not work without these."""
PYTHON_FLAGS: tuple[str, ...] = ()
OWN_SESSION: dict[str, Any] = {"start_new_session": True}
"""For `Popen`: the terminal's Ctrl-C does not reach the child."""

# macOS allows 104 bytes in a socket's address and Linux 108, the final NUL included.
MAX_SOCKET_BYTES = 100
_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES = 0, 1, 76  # From macOS's <sys/un.h>.


def prepare_process() -> None:
    """The defaults are right here."""


def socket_in(state: str) -> str:
    path = os.path.join(state, "run", "daemon.sock")
    if len(os.fsencode(path)) <= MAX_SOCKET_BYTES:
        return path
    name = os.fsencode(state)
    return f"/tmp/agentls-{os.getuid()}-{zlib.crc32(name):08x}{zlib.adler32(name):08x}/daemon.sock"


def make_private(folder: str) -> None:
    """Make the socket's folder, which may lie where other users can write."""
    try:
        os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        found = os.lstat(folder)
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
            raise AgentlsError("denied", f"{folder} must be a real folder that you own.")
        if found.st_mode & 0o077:
            os.chmod(folder, 0o700)
    except OSError as error:
        raise AgentlsError("storage", f"Cannot make {folder}: {error.strerror}.") from None


def is_same_user(peer: socket.socket) -> bool:
    # Linux's `ucred` and macOS's `xucred` both have the user's id as their second word.
    if sys.platform == "linux":
        credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    else:
        credentials = peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.getuid()


def dial(path: str) -> socket.socket | None:
    """None if nothing listens there."""
    peer = socket.socket(socket.AF_UNIX)
    try:
        peer.connect(path)
    except (FileNotFoundError, NotADirectoryError, ConnectionError):
        peer.close()
        return None
    except OSError as error:
        peer.close()
        raise AgentlsError("disconnected", f"Cannot reach {path}: {error.strerror}.") from None
    if not is_same_user(peer):
        peer.close()
        raise AgentlsError("denied", f"Another user listens on {path}.")
    return peer


def lock(descriptor: int, *, wait: bool) -> None:
    """Held until the descriptor closes, however we end. Raises `BlockingIOError` if taken."""
    fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def detach() -> None:
    """Returns in a process that is no child of our starter, and has our output."""
    if os.fork():
        os._exit(0)
    os.setsid()
