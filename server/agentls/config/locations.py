"""Where the user's files live."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agentls_protocol.address import chosen_folder, home_folder, socket_path, state_folder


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
    """Under `AGENTLS_HOME` if that is set, else in the XDG folders."""
    home, socket = Path(home_folder(env)), Path(socket_path(env))

    def xdg(variable: str, default: str) -> Path:
        value = env.get(variable, "")
        base = value if os.path.isabs(value) else home / default
        return Path(os.path.realpath(Path(base, "agentls")))

    if chosen := chosen_folder(env):
        config, cache = Path(chosen), Path(chosen, "cache")
    else:
        config, cache = xdg("XDG_CONFIG_HOME", ".config"), xdg("XDG_CACHE_HOME", ".cache")
    return Locations(config, Path(state_folder(env)), cache, socket.parent, socket, home)


def expand_home(path: str, home: Path) -> Path:
    """Like `expanduser`, for a given home rather than this process's."""
    return home / path[2:] if path == "~" or path.startswith("~/") else Path(path)
