"""Reach the shared daemon, starting it on demand. Blocking, and light enough for the relay.

A connection opens with one request, whose shape is the same in every version. After
`connection/hello` it carries the client's protocol; after any other opening it closes.
"""

from __future__ import annotations

import json
import os
import socket
import time

from agentls_protocol import __version__
from agentls_protocol.address import is_same_user, socket_path
from agentls_protocol.errors import AgentlsError
from agentls_protocol.framing import FrameDecoder, encode_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from agentls_protocol.wire import Json

HELLO = "connection/hello"
REPLY_SECONDS = 60
ATTEMPTS = 5
NOT_RUNNING = "The daemon is not running."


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
    path = socket_path(env)
    started = False
    for attempt in range(ATTEMPTS):
        peer = dial(path)
        if peer is None and start:
            from agentls_protocol.launch import launch

            started = launch(env) or started
            peer = dial(path)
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
