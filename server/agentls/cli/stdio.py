"""Serves one client on stdin and stdout."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentls.transport.replay import Replay
    from agentls_protocol.wire import Json


def serve_stdio(hello: Json, *, standalone: bool) -> int:
    if os.isatty(0):
        print("agentls: waiting for an editor on stdin. See `agentls --help`.", file=sys.stderr)
    source, sink = _take_stdio()
    if standalone:
        from agentls.cli.collector import paused_collector

        with paused_collector():
            from agentls.cli.standalone import serve_standalone

        return serve_standalone(hello, source, sink)

    from agentls.transport.relay import Relay

    return Relay(hello, _replay(hello["protocol"]), source, sink).run()


def _replay(protocol: str) -> Replay:
    if protocol == "acp":
        from agentls.acp.replay import AcpReplay

        return AcpReplay()
    from agentls.lsp.replay import LspReplay

    return LspReplay()


def _take_stdio() -> tuple[int, int]:
    """Keep the protocol to ourselves: no child can eat its input, and no print can corrupt it."""
    while (null := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass  # Fills any of the three that our parent left closed.
    source, sink = os.dup(0), os.dup(1)
    os.dup2(null, 0)
    os.dup2(2, 1)
    os.close(null)
    return source, sink
