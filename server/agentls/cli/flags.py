"""The flags of every command that talks to a daemon."""

from __future__ import annotations

import os

from agentls_protocol.errors import AgentlsError
from agentls_protocol.local import make_hello

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from agentls_protocol.wire import Json


def add_connection_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="such as anthropic:claude-sonnet-5-5, or local")
    parser.add_argument(
        "--standalone", action="store_true", help="work in this process, not in the shared daemon"
    )
    parser.add_argument(
        "--sandbox",
        choices=["auto", "external"],
        help="external: this already is a container, so commands count as confined",
    )
    parser.add_argument("--config", metavar="DIR", help="load trusted configuration from here")


def hello_from(args: Namespace, protocol: str = "lsp") -> Json:
    if args.config is not None and not os.path.isdir(args.config):
        raise AgentlsError("bad_config", f"--config needs a folder, and {args.config} is not one.")
    return make_hello(
        os.environ,
        model=args.model,
        sandbox=args.sandbox,
        config_dir=args.config,
        protocol=protocol,
    )
