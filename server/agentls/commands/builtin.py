"""The commands that exist without any file."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files

from agentls.commands.source import Command, Scope
from agentls.turn.step import Setup
from agentls_protocol.commands import CommandInfo
from agentls_protocol.content import Block, TextBlock

_COMMANDS = {
    "init": ("Write or improve the project's AGENTS.md", "[what to stress]"),
    "review": ("Review the uncommitted changes, or what you name", "[branch, commit or files]"),
}


class BuiltinCommands:
    async def commands(self, scope: Scope) -> Sequence[Command]:
        return [
            Command(
                CommandInfo(name=name, description=about, argument_hint=hint, source="builtin"),
                partial(_expand, name),
            )
            for name, (about, hint) in _COMMANDS.items()
        ]


async def _expand(name: str, arguments: str, setup: Setup) -> Sequence[Block]:
    text = files(__package__).joinpath("texts", f"{name}.md").read_text("utf-8").strip()
    return [TextBlock(text=f"{text}\n\nThe user adds: {arguments}" if arguments else text)]
