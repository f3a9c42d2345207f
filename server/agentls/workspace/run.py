"""One command, as far as the files are concerned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.workspace.secrets import Secrets
from agentls.workspace.writer import Writer

MAX_NAMED = 10


@dataclass(frozen=True, slots=True)
class Run:
    workspace: Path
    roots: Sequence[Path]
    secrets: Secrets
    writer: Writer
    show: Callable[[Path], str]
    line: str
    writes: bool
    can_mount: bool
    background: bool

    def names(self, paths: Sequence[Path]) -> str:
        more = f" and {len(paths) - MAX_NAMED} more" if len(paths) > MAX_NAMED else ""
        return ", ".join(map(self.show, paths[:MAX_NAMED])) + more
