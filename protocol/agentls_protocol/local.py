"""Reach the shared daemon, starting it once however many want it. Blocking, and light to import.

A connection opens with one request, whose shape is the same in every version. After
`connection/hello` it carries the client's protocol; after any other opening it closes.
"""

from __future__ import annotations

import json
import os
import socket
import sys
import time
import zlib
from importlib.util import find_spec

from agentls_protocol import __version__, system
from agentls_protocol.address import (
    chosen_folder,
    home_folder,
    socket_path,
)
from agentls_protocol.errors import AgentlsError
from agentls_protocol.framing import FrameDecoder, encode_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from agentls_protocol.wire import Json

HELLO = "connection/hello"
REPLY_SECONDS = 60
ATTEMPTS = 5
NOT_RUNNING = "The daemon is not running."
START_SECONDS = 120
# The daemon serves every client alike, so it inherits no key, endpoint, proxy or model.
_INHERITED = (
    "AGENTLS_LOG",
    "DBUS_SESSION_BUS_ADDRESS",  # The way to the keyring.
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LD_LIBRARY_PATH",
    "LOGNAME",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "PYTHON_KEYRING_BACKEND",
    "TZ",
    "USER",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    *system.ESSENTIAL_VARIABLES,
)


def make_hello(
    env: Mapping[str, str],
    *,
    cwd: str | None = None,
    model: str | None = None,
    sandbox: str | None = None,
    config_dir: str | None = None,
    protocol: str = "lsp",
) -> Json:
    """What decides this client's agents. The daemon keeps it in memory only."""
    try:
        cwd = os.path.abspath(cwd or os.curdir)
    except FileNotFoundError:  # The working folder was deleted.
        cwd = os.sep
    return {
        "version": __version__,
        "protocol": protocol,
        "cwd": cwd,
        "env": dict(env),
        "model": model,
        "sandbox": sandbox,
        "configDir": config_dir and os.path.join(cwd, config_dir),
    }


def connect(hello: Json, *, start: bool = True) -> socket.socket:
    """A blocking socket to the daemon of `hello`'s environment, ready for `initialize`."""
    return open_with(HELLO, hello, hello["env"], start=start)[0]


def open_with(
    method: str, params: Json, env: Mapping[str, str], *, start: bool
) -> tuple[socket.socket, Json]:
    """Send an opening request. Raises `disconnected` if no daemon runs and `start` is false."""
    if start:
        try:
            return _open(method, {**params, "version": build(params["version"])}, env, start=True)
        except AgentlsError as error:
            # Other code is in use and cannot make way. It may serve us if its version is ours.
            if error.kind != "version_mismatch":
                raise
    return _open(method, params, env, start=start)


def build(version: str) -> str:
    """The version with a mark of the files as they are installed now, which tells two apart."""
    specs = filter(None, map(find_spec, ("agentls", "agentls_protocol")))
    folders = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
    files = sorted(file for folder in folders for file in _installed(os.path.realpath(folder)))
    return f"{version}+{zlib.crc32(ascii(files).encode()):08x}"


def _installed(folder: str) -> Iterator[tuple[str, int, int]]:
    try:
        for entry in list(os.scandir(folder)):
            if entry.name == "__pycache__" or entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _installed(entry.path)
            else:
                yield entry.path, entry.stat().st_size, entry.stat().st_mtime_ns
    except OSError:  # An installer is at work, so the mark differs in any case.
        return


def _open(
    method: str, params: Json, env: Mapping[str, str], *, start: bool
) -> tuple[socket.socket, Json]:
    path = socket_path(env)
    started = False
    for attempt in range(ATTEMPTS):
        peer = system.dial(path)
        if peer is None and start:
            started = _launch(env) or started
            peer = system.dial(path)
        if peer is None and not start:
            raise AgentlsError("disconnected", NOT_RUNNING)
        if peer is not None:
            try:
                result = _exchange(peer, method, params, hand_over=start and not started)
            except BaseException:
                peer.close()
                raise
            if result is not None:
                return peer, result
            peer.close()
        time.sleep(0.02 * attempt)
    raise AgentlsError(
        "disconnected", "The daemon keeps closing the connection. See `agentls daemon status`."
    )


def _exchange(peer: socket.socket, method: str, params: Json, *, hand_over: bool) -> Json | None:
    """None if the daemon left without a reply: it was idle, or made way for our version."""
    opening = {**params, "handOver": hand_over}
    request = {"jsonrpc": "2.0", "id": 0, "method": method, "params": opening}
    decoder = FrameDecoder()
    bodies: list[bytes] = []
    try:
        peer.settimeout(REPLY_SECONDS)
        peer.sendall(encode_frame(json.dumps(request).encode()))
        while not bodies:
            if not (data := peer.recv(65536)):
                return None
            bodies = decoder.feed(data)
        peer.settimeout(None)
    except TimeoutError:
        raise AgentlsError("timeout", f"The daemon did not answer in {REPLY_SECONDS} s.") from None
    except OSError:
        return None
    reply: dict[str, Any] = json.loads(bodies[0])
    if "error" in reply:
        raise AgentlsError(reply["error"]["data"]["kind"], reply["error"]["message"])
    return dict(reply["result"])


def _launch(env: Mapping[str, str]) -> bool:
    """Return once a daemon listens; true if this call started it."""
    path = socket_path(env)
    folder = os.path.dirname(path)
    system.make_private(folder)
    try:
        with open(os.path.join(folder, "start.lock"), "ab") as lock:
            system.lock(lock.fileno(), wait=True)
            if peer := system.dial(path):
                peer.close()
                return False
            _spawn(env)
    except OSError as error:
        raise AgentlsError("disconnected", f"Cannot start the daemon: {error}") from None
    return True


def _spawn(env: Mapping[str, str]) -> None:
    """The daemon ends its output with one line of JSON once it listens or has failed."""
    import subprocess

    try:
        output = subprocess.run(
            [sys.executable, *system.PYTHON_FLAGS, "-P", "-m", "agentls.cli.shared_daemon"],
            env=_daemon_environment(env),
            cwd=os.sep,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=START_SECONDS,
            **system.OWN_SESSION,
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
