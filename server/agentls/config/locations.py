"""Where the user's files live. The relay imports this, so it uses only the standard library."""

import os
import sys
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

SOCKET_NAME = "daemon.sock"
# macOS allows 104 bytes in a socket's address and Linux 108, the final NUL included.
MAX_SOCKET_BYTES = 100


class Locations(NamedTuple):
    config: Path
    state: Path
    cache: Path
    runtime: Path
    """May lie in a shared folder: whoever makes it checks that it is private to the user."""
    socket: Path
    home: Path
    """The user's home folder."""


def locate(env: Mapping[str, str]) -> Locations:
    """Under `AGENTLS_HOME` if that is set, else in the platform's usual places."""
    home = Path(os.path.realpath(env.get("HOME") or env.get("USERPROFILE") or Path.home()))
    if chosen := env.get("AGENTLS_HOME", "").strip():
        config = Path(os.path.realpath(expand_home(chosen, home)))
        state, cache = config / "state", config / "cache"
    else:
        config, state, cache = _platform_folders(env, home)
    # Not XDG_RUNTIME_DIR: cron, ssh and a desktop session disagree about it, and all clients of
    # one state folder must meet at one daemon.
    runtime = state / "run"
    if len(os.fsencode(runtime / SOCKET_NAME)) > MAX_SOCKET_BYTES and sys.platform != "win32":
        name = os.fsencode(state)
        runtime = Path(f"/tmp/agentls-{os.getuid()}-{zlib.crc32(name):08x}{zlib.adler32(name):08x}")
    return Locations(config, state, cache, runtime, runtime / SOCKET_NAME, home)


def expand_home(path: str, home: Path) -> Path:
    """Like `expanduser`, for a given home rather than this process's."""
    return home / path[2:] if path == "~" or path.startswith("~/") else Path(path)


def _platform_folders(env: Mapping[str, str], home: Path) -> tuple[Path, Path, Path]:
    def folder(variable: str, default: str) -> Path:
        value = env.get(variable, "")
        return Path(
            os.path.realpath(Path(value if os.path.isabs(value) else home / default, "agentls"))
        )

    if sys.platform == "win32":
        local = folder("LOCALAPPDATA", "AppData/Local")
        return folder("APPDATA", "AppData/Roaming"), local / "state", local / "cache"
    return (
        folder("XDG_CONFIG_HOME", ".config"),
        folder("XDG_STATE_HOME", ".local/state"),
        folder("XDG_CACHE_HOME", ".cache"),
    )
