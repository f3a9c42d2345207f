"""Where the shared daemon listens, and how both ends know that the other is the same user."""

from __future__ import annotations

import os
import socket
import stat
import sys
import zlib

from agentls_protocol.errors import AgentlsError

TYPE_CHECKING = False  # Importing `typing` would cost the relay a sixth of its start-up.
if TYPE_CHECKING:
    from collections.abc import Mapping

# macOS allows 104 bytes in a socket's address and Linux 108, the final NUL included.
MAX_SOCKET_BYTES = 100
_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES = 0, 1, 76  # From macOS's <sys/un.h>.


def home_folder(env: Mapping[str, str]) -> str:
    return os.path.realpath(env.get("HOME") or env.get("USERPROFILE") or os.path.expanduser("~"))


def chosen_folder(env: Mapping[str, str]) -> str | None:
    """The real path that `AGENTLS_HOME` names."""
    chosen = env.get("AGENTLS_HOME", "").strip()
    if chosen == "~" or chosen.startswith("~/"):
        chosen = os.path.join(home_folder(env), chosen[2:])
    return os.path.realpath(chosen) if chosen else None


def state_folder(env: Mapping[str, str]) -> str:
    if chosen := chosen_folder(env):
        return os.path.join(chosen, "state")
    base = env.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.join(home_folder(env), ".local", "state")
    return os.path.realpath(os.path.join(base, "agentls"))


def socket_path(env: Mapping[str, str]) -> str:
    # Not XDG_RUNTIME_DIR: cron, ssh and a desktop session disagree about it, and all clients of
    # one state folder must meet at one daemon.
    state = state_folder(env)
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
