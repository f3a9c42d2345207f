"""One command, as far as the files are concerned."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.edits.writer import Writer

MAX_NAMED = 10
NOTICEABLE_FILES = 1000


@dataclass(frozen=True, slots=True)
class Run:
    workspace: Path
    roots: Sequence[Path]
    secrets: Secrets
    is_secret: Callable[[Path], bool]
    writer: Writer
    show: Callable[[Path], str]
    line: str
    writes: bool
    can_mount: bool
    background: bool
    set_step: Callable[[str | None], None]
    warn: Callable[[str], None]
    """Tells the user."""

    @contextmanager
    def copying(self, files: int) -> Iterator[None]:
        """Tells the user why the command has not started yet."""
        if noticeable := files >= NOTICEABLE_FILES:
            self.set_step(f"Copying {files:,} files before the first command")
        yield
        if noticeable:
            self.set_step(None)

    def names(self, paths: Sequence[Path]) -> str:
        more = f" and {len(paths) - MAX_NAMED} more" if len(paths) > MAX_NAMED else ""
        return ", ".join(map(self.show, paths[:MAX_NAMED])) + more
