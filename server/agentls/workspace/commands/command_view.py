"""What the sandbox must mount, so that a command sees the files as its agent does."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from agentls.system.tap.tap import Call, Tap
from agentls.workspace.commands.unchecked import GitWrites


async def _nothing() -> list[Path]:
    return []


@dataclass(slots=True)
class CommandView:
    """The fields are in the order of mounting. Every path exists."""

    layers: dict[Path, Path] = field(default_factory=dict)
    """For a draft: by root, the private folder to bind in its place."""
    borrowed: list[Path] = field(default_factory=list)
    """For a draft: real ignored folders to show inside a layer. No write may reach them."""
    overlays: dict[Path, Path] = field(default_factory=dict)
    """By file, a private copy of its buffer to bind over it."""
    protected: list[Path] = field(default_factory=list)
    """The `.git` and `.agentls` entries in the roots, and a draft's huge files: read-only."""
    exposed: list[Path] = field(default_factory=list)
    """Those of them that are newer than a running command, which can therefore write there."""
    shadowed: list[Path] = field(default_factory=list)
    """Set by the caller: the git folders in whose place the command has private ones."""
    secrets: list[Path] = field(default_factory=list)
    """The secret files in the roots, to be hidden."""
    self_running: list[Path] = field(default_factory=list)
    """The files in the roots that other programs run by themselves."""
    look_again: Callable[[], Awaitable[list[Path]]] = _nothing
    """`self_running` as it is now."""
    tap: Tap | None = None
    """The caller must start the command through it."""
    refuses: Callable[[Path], bool] = lambda path: False
    """Set by the caller: the real paths that the command's processes may not write."""
    refuses_link: Callable[[Path], bool] = lambda path: False
    """Likewise, those where they may put no link."""
    announce: Callable[[Call], None] = lambda call: None
    """Set by the caller, and told of a write before it happens. An `OSError` refuses it."""
    git_writes: GitWrites | None = None
    refused: set[Path] = field(default_factory=set)
    written: set[Path] | None = None
    """What its processes wrote; None if that cannot be known."""
    busy: bool = False
    """Set by the caller if the command met EBUSY: a mounted file cannot be renamed over."""
    notes: list[str] = field(default_factory=list)
    """For the model; complete once the command's context has ended."""
