"""A view with edits that are planned but not made, so that a later edit can build on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.views.view import Document, View


@dataclass(frozen=True)
class Staged:
    below: View
    contents: dict[Path, Content] = field(default_factory=dict)

    async def read(self, path: Path) -> Document:
        document = await self.below.read(path)
        return replace(document, content=self.contents.get(path, document.content))

    async def write(self, document: Document, new: Content | None, agent_id: str) -> None:
        await self.below.write(document, new, agent_id)

    async def move(self, document: Document, target: Path) -> None:
        await self.below.move(document, target)

    async def overrides(self, roots: Sequence[Path]) -> dict[Path, Content | None]:
        return await self.below.overrides(roots) | self.contents

    async def missing_folders(self, path: Path) -> list[Path]:
        return await self.below.missing_folders(path)
