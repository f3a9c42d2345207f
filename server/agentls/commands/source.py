"""What a source of commands provides."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from agentls.config.configuration import Configuration
from agentls.config.profile import Profile
from agentls.turn.step import Setup
from agentls_protocol.commands import CommandInfo
from agentls_protocol.content import Block


class Scope(NamedTuple):
    """Whose commands are wanted."""

    config: Configuration
    profile: Profile | None
    """None if it is broken."""
    env: Mapping[str, str]
    roots: Sequence[Path] = ()


class Command(NamedTuple):
    info: CommandInfo
    expand: Callable[[str, Setup], Awaitable[Sequence[Block]]]
    """From what was typed after the name, the message. It may raise an `AgentlsError`."""


class CommandSource(Protocol):
    async def commands(self, scope: Scope) -> Sequence[Command]:
        """Asked for each list, and for each message that starts with `/word` and that no earlier
        source has a command for."""
