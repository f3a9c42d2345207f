"""Where the shared daemon listens, and the folders that decide it."""

from __future__ import annotations

import os

from agentls_protocol.system import HOME_VARIABLES, socket_in

TYPE_CHECKING = False  # Importing `typing` would cost the relay a sixth of its start-up.
if TYPE_CHECKING:
    from collections.abc import Mapping


def home_folder(env: Mapping[str, str]) -> str:
    named = next(filter(None, map(env.get, HOME_VARIABLES)), None)
    return os.path.realpath(named or os.path.expanduser("~"))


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
    return socket_in(state_folder(env))
