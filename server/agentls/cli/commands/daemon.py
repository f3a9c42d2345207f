"""`agentls daemon start|status|stop`."""

import json
import os
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from typing import Any

from agentls.cli.flags import hello_from
from agentls_protocol.errors import AgentlsError
from agentls_protocol.local import NOT_RUNNING, REPLY_SECONDS, open_with

_LOOPBACK = ("ws://127.", "ws://localhost:", "ws://[::1]:")


def configure(parser: ArgumentParser) -> None:
    parser.description = "Clients start the shared daemon on demand, and it exits when idle."
    parser.epilog = "example:\n  agentls daemon status"
    actions = parser.add_subparsers(dest="action", required=True)

    def add(name: str, summary: str, example: str) -> ArgumentParser:
        return actions.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  agentls daemon {name} {example}",
            formatter_class=RawDescriptionHelpFormatter,
        )

    start = add("start", "Start it unless it runs, and turn WebSocket on", "--websocket 7437")
    status = add("status", "Describe it; the exit status is 1 if it is not running", "--json")
    add("stop", "Suspend its turns and wait for it to exit", "")
    for action in (start, status):
        action.add_argument("--json", action="store_true", help="print one JSON object")
    web = start.add_argument_group("WebSocket", "Its clients get this command's environment.")
    web.add_argument("--websocket", metavar="[HOST:]PORT", type=_address, help="0 picks a port")
    web.add_argument("--origin", action="append", help="allow pages of this origin; repeatable")
    web.add_argument("--certificate", metavar="FILE", type=os.path.abspath, help="for TLS, as PEM")
    web.add_argument("--key", metavar="FILE", type=os.path.abspath, help="the certificate's key")
    web.add_argument("--model", help="the default model")
    web.add_argument("--sandbox", choices=["auto", "external"], help="as for `agentls run`")
    web.add_argument("--config", metavar="DIR", help="load trusted configuration from here")


def run(args: Namespace) -> int:
    if args.action == "start":
        _show(_start(args), args.json)
        return 0
    try:
        peer, status = open_with(f"daemon/{args.action}", {}, os.environ, start=False)
    except AgentlsError as error:
        if error.kind != "disconnected":
            raise
        print(error.message, file=sys.stderr)
        return 0 if args.action == "stop" and error.message == NOT_RUNNING else 1
    with peer:
        if args.action == "status":
            _show(status, args.json)
            return 0
        peer.settimeout(REPLY_SECONDS)
        try:
            peer.recv(1)  # The daemon holds the connection until it has exited.
        except TimeoutError:
            raise AgentlsError("timeout", f"The daemon (pid {status['pid']}) is stuck.") from None
    print(f"Stopped the daemon (pid {status['pid']}).")
    if turns := status["runningTurns"]:
        print(f"Suspended turns: {turns}. `agentls agents` lists them as interrupted.")
    return 0


def _start(args: Namespace) -> dict[str, Any]:
    params = hello_from(args) | {"websocket": _websocket_settings(args)}
    peer, status = open_with("daemon/start", params, os.environ, start=True)
    peer.close()
    url = status.get("websocket", "")
    if url.startswith("ws:") and not url.startswith(_LOOPBACK):
        print("agentls: without TLS, the token and your code travel in the clear.", file=sys.stderr)
    return status


def _websocket_settings(args: Namespace) -> dict[str, Any]:
    """The flags, over `daemon.websocket` of the user's configuration."""
    from agentls.config.loader import load_user_settings
    from agentls.config.locations import locate

    configured = load_user_settings(locate(os.environ)).daemon.websocket
    settings = (configured.model_dump() if configured else {}) | (args.websocket or {})
    flags = {"origins": args.origin, "certificate": args.certificate, "key": args.key}
    if not settings and any([*flags.values(), args.model, args.sandbox, args.config]):
        raise AgentlsError("bad_config", "These flags are for WebSocket clients: add --websocket.")
    return settings | {name: value for name, value in flags.items() if value}


def _address(text: str) -> dict[str, Any]:
    host, _, port = text.strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ArgumentTypeError("it must be a port, such as 7437, or HOST:PORT")
    host = host.strip("[]")
    return {"port": int(port)} | ({"host": host} if host else {})


def _show(status: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(status))
        return
    rows = {
        "pid": status["pid"],
        "version": status["version"],
        "started": time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(status["startedAt"])),
        "clients": status["clients"],
        "running turns": status["runningTurns"],
        "socket": status["socket"],
        "log": status["log"],
        "websocket": status.get("websocket", "off"),
        "token file": status.get("tokenFile"),
    }
    for name, value in rows.items():
        if value is not None:
            print(f"{name:<15}{value}")
