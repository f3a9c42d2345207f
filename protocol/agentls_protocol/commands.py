"""Slash commands. A client only lists them: the daemon expands a message that starts with one."""

from typing import Literal

from agentls_protocol.wire import Wire, WorkspaceRef


class CommandInfo(Wire):
    name: str
    """Without the slash."""
    description: str
    argument_hint: str | None = None
    """What to type after the name, such as `[issue]`."""
    source: Literal["builtin", "user", "project", "skill", "mcp"]
    uri: str | None = None
    """The file that defines it."""


class CommandQuery(WorkspaceRef):
    agent_id: str | None = None
    """List what this agent has, in its own workspace. By default, what a new one would have."""


class CommandList(Wire):
    commands: list[CommandInfo]
    """Sorted by name."""
