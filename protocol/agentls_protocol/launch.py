"""Start the shared daemon, once, however many clients want it at the same moment."""

import fcntl
import json
import os
import subprocess
import sys
from collections.abc import Mapping

from agentls_protocol.address import chosen_folder, home_folder, make_private, socket_path
from agentls_protocol.errors import AgentlsError
from agentls_protocol.local import dial

START_SECONDS = 120
# The daemon serves every client alike, so it inherits no key, endpoint, proxy or model.
_INHERITED = (
    "AGENTLS_LOG",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LD_LIBRARY_PATH",
    "LOGNAME",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "TZ",
    "USER",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
)


def launch(env: Mapping[str, str]) -> bool:
    """Return once a daemon listens; true if this call started it."""
    path = socket_path(env)
    folder = os.path.dirname(path)
    make_private(folder)
    try:
        with open(os.path.join(folder, "start.lock"), "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if peer := dial(path):
                peer.close()
                return False
            _spawn(env)
    except OSError as error:
        raise AgentlsError("disconnected", f"Cannot start the daemon: {error}") from None
    return True


def _spawn(env: Mapping[str, str]) -> None:
    """The daemon ends its output with one line of JSON once it listens or has failed."""
    try:
        output = subprocess.run(
            [sys.executable, "-P", "-m", "agentls.cli.shared_daemon"],
            env=_daemon_environment(env),
            cwd=os.sep,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            timeout=START_SECONDS,
        ).stdout.decode(errors="replace")
    except subprocess.TimeoutExpired:
        raise AgentlsError("timeout", f"The daemon did not start in {START_SECONDS} s.") from None
    last = output.strip().rpartition("\n")[2]
    if not last.startswith("{"):
        raise AgentlsError("internal", f"The daemon did not start: {last or 'it was killed'}")
    if failure := json.loads(last):
        raise AgentlsError(failure["kind"], f"The daemon did not start: {failure['message']}")


def _daemon_environment(env: Mapping[str, str]) -> dict[str, str]:
    kept = {name: env[name] for name in _INHERITED if name in env}
    kept["HOME"] = home_folder(env)
    kept["MALLOC_ARENA_MAX"] = "1"  # Or glibc keeps what one thread has freed from all the others.
    if chosen := chosen_folder(env):
        kept["AGENTLS_HOME"] = chosen
    # These find the daemon's own helpers and modules. An agent's commands get its client's PATH.
    for name in ("PATH", "PYTHONPATH"):
        if folders := list(filter(os.path.isabs, env.get(name, "").split(os.pathsep))):
            kept[name] = os.pathsep.join(folders)
    return kept
