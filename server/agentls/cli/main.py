"""Picks the command, and imports only that one."""

from __future__ import annotations

import os
import sys

from agentls_protocol import __version__
from agentls_protocol.errors import AgentlsError
from agentls_protocol.system import prepare_process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Collection

COMMANDS = {
    "chat": "Talk with an agent (the default on a terminal)",
    "setup": "Choose a provider, a key and a model",
    "run": "Run one turn and print the answer",
    "talk": "Talk with an agent by voice",
    "agents": "List, follow and control stored agents",
    "approvals": "Answer what waits for a person",
    "undo": "Revert a turn's changes to files",
    "watch": "Run a workspace's triggers with a live view",
    "triggers": "List, pause and fire triggers",
    "findings": "List and dismiss what reviews found",
    "team": "Show and direct a team",
    "fleet": "Run one job across many repositories and machines",
    "usage": "Sum up tokens and cost",
    "prompt": "Print what a profile would send to the model",
    "trust": "Trust a project's configuration",
    "models": "List the models that your providers offer",
    "mcp": "List, add and sign in to MCP servers",
    "import": "Copy your MCP servers and permission rules from other tools",
    "doctor": "Check the set-up",
    "serve": "Speak LSP on stdio (the default on a pipe)",
    "acp": "Speak the Agent Client Protocol on stdio",
    "daemon": "Start, inspect or stop the shared daemon",
    "completion": "Print a shell's completion script",
}
_PREPARING = ("setup", "trust", "models", "mcp", "doctor", "completion")
_MODULES = {name: f"preparing.{name}" for name in _PREPARING} | {"import": "preparing.importing"}
EXAMPLES = """\
examples:
  agentls            # the chat
  agentls run --model anthropic:claude-sonnet-5-5 "What does this project do?"
  agentls serve      # what an editor starts
  agentls run --help"""
FAILED, BAD_USAGE, LIMITED, INTERRUPTED = 1, 2, 4, 130
_USAGE_KINDS = (
    "bad_config",
    "invalid_params",
    "no_model",
    "no_policy",
    "no_price",
    "too_large",
    "unknown_agent",
    "unknown_profile",
    "unknown_workspace",
    "untrusted",
)


def main() -> int:
    prepare_process()
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except AgentlsError as error:
        shown = "".join(c if c.isprintable() or c == "\n" else " " for c in error.message)
        print(f"agentls: {shown}", file=sys.stderr)
        return exit_status(error.kind)
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # As in `agentls agents | head`.
            print(f"agentls: {error}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    return status


def exit_status(kind: str) -> int:
    if kind == "limit":
        return LIMITED
    return BAD_USAGE if kind in _USAGE_KINDS else FAILED


def build_parser(configured: Collection[str]) -> ArgumentParser:
    """Only the `configured` commands are imported and get their arguments."""
    from argparse import ArgumentParser, RawDescriptionHelpFormatter
    from importlib import import_module

    parser = ArgumentParser(
        prog="agentls",
        description="A language server that runs AI coding agents for editors and scripts.",
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"agentls {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, formatter_class=RawDescriptionHelpFormatter
        )
        if name in configured:
            module = import_module(f"agentls.cli.commands.{_MODULES.get(name, name)}")
            module.configure(command)
            command.set_defaults(run_command=module.run)
    return parser


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else "--stdio"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        person = os.isatty(0) and os.isatty(1) and "--stdio" not in arguments
        arguments = ["chat" if person else "serve", *arguments]
    if arguments in (["serve"], ["serve", "--stdio"], ["acp"]):
        # How editors start us. Building a parser would add a third to the time.
        from agentls.cli.stdio import serve_stdio
        from agentls_protocol.local import make_hello

        protocol = "acp" if first == "acp" else "lsp"
        return serve_stdio(make_hello(os.environ, protocol=protocol), standalone=False)
    from agentls.cli.collector import paused_collector

    with paused_collector():
        args = build_parser(arguments[:1]).parse_args(arguments)
    return int(args.run_command(args))
