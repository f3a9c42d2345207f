"""What an agent's files are seen through: the live workspace, or a draft."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agentls.workspace.disk.disk import Content
from agentls.workspace.views.buffers import Buffer, Standing


@dataclass(frozen=True, slots=True)
class Document:
    """One path at one moment. None stands for no file."""

    path: Path
    content: Content | None
    """With the unsaved text, if there is any."""
    saved: Content | None = None
    buffer: Buffer | None = None
    version: int = 0
    standing: Standing = "clean"

    @property
    def unsaved(self) -> bool:
        return self.standing in ("agent", "user")


class View(Protocol):
    async def read(self, path: Path) -> Document: ...

    async def write(self, document: Document, new: Content | None, agent_id: str) -> None:
        """Raises `Changed` unless the file is still as `document` found it."""

    async def move(self, document: Document, target: Path) -> None: ...

    async def overrides(self, roots: Sequence[Path]) -> dict[Path, Content | None]:
        """Where the view differs from the disk."""

    async def missing_folders(self, path: Path) -> list[Path]:
        """The folders that writing `path` would create, outermost first."""
