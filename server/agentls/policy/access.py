"""What a call wants to touch, and what the policy says to that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentls_protocol.events import ToolKind


@dataclass(frozen=True, slots=True)
class Access:
    tool: str
    """As rules name it: `server/tool` for MCP."""
    kind: ToolKind
    title: str
    """One line for people, such as `Read src/a.py`."""
    reads: tuple[Path, ...] = ()
    """Real paths, as `Files.resolve` gives them."""
    writes: tuple[Path, ...] = ()
    command: str | None = None
    cwd: Path | None = None
    """Where the command starts. None for the first root."""
    unsandboxed: bool = False
    secret_files: tuple[Path, ...] = ()
    """Hidden files that the command asks to read."""
    variables: tuple[str, ...] = ()
    """Withheld variables that it asks to get."""
    host: str | None = None
    parts: tuple["Access", ...] = ()
    """The calls of other tools that it stands for, whose rules decide."""
    part_of: str | None = None
    """The tool that makes this call as one of its parts. Its rules apply too."""
    widens: bool = False
    """The call would widen the agent's policy, which only a person may allow."""


@dataclass(frozen=True, slots=True)
class Remembered:
    """A kind of call that a person allowed from now on."""

    tool: str
    path: str | None = None
    command: str | None = None
    host: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Literal["allow", "ask", "deny"]
    reason: str = ""
    needs_person: bool = False
    sandboxed: bool | None = None
    remember: tuple[Remembered, ...] = ()
    """What a remembered yes would cover; nothing when it may not be remembered."""
    by_mode: bool = False
    """It asks only because the mode is `ask`."""
