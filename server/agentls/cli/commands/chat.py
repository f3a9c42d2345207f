"""`agentls chat`. It shows the input first, and loads the rest while the user types."""

import asyncio
import os
from argparse import ArgumentParser, Namespace
from importlib import import_module

from agentls.cli.flags import add_connection_flags
from agentls.system.terminal import is_terminal
from agentls_protocol import __version__
from agentls_protocol.errors import AgentlsError


def configure(parser: ArgumentParser) -> None:
    parser.description = "Talk with an agent in the current folder. /help lists keys and commands."
    parser.epilog = (
        'examples:\n  agentls\n  agentls chat --mode plan "Add a cache"\n  agentls chat --resume'
    )
    add = parser.add_argument
    add("prompt", metavar="PROMPT", nargs="*", help="the first message")
    add("--resume", metavar="AGENT", nargs="?", const="", help="continue this agent, or pick one")
    add("--profile", help="by default your own default, or else code")
    add("--policy", type=_choice, choices=["read_only", "workspace_only", "allow_all"])
    add("--mode", type=_choice, choices=["ask", "auto", "plan"])
    add_connection_flags(parser)
    parser.set_defaults(json=False)


def run(args: Namespace) -> int:
    if not (is_terminal(0) and is_terminal(1)) or os.environ.get("TERM") == "dumb":
        raise AgentlsError("invalid_params", "The chat needs a terminal. Use `agentls run`.")
    if args.resume is not None and (args.profile or args.policy):
        raise AgentlsError("invalid_params", "An agent keeps its profile and policy on --resume.")
    # With the input in the first row, tmux would copy each redrawing into the scrollback.
    print(f"agentls {__version__}", flush=True)
    asyncio.run(_chat(args))
    return 0


async def _chat(args: Namespace) -> None:
    from agentls.cli.collector import paused_collector

    with paused_collector():
        from agentls.cli.chat.history import open_history
        from agentls.cli.chat.surface import Surface

        surface = Surface(open_history())
    if prompt := " ".join(args.prompt).strip():
        surface.messages.put_nowait(prompt)
    async with surface.shown():
        await asyncio.to_thread(import_module, "agentls.cli.chat.chat")
        from agentls.cli.chat.chat import Chat

        await Chat(args, surface).run()


def _choice(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")
