"""A private view of the workspace: the files that an agent has changed, over the live ones."""

import asyncio
import stat
from collections.abc import Sequence
from pathlib import Path

from agentls.workspace.disk.disk import FOLDER_MODE, Content
from agentls.workspace.disk.listing import entries
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.store.drafts import Drafted, StoredDraft
from agentls.workspace.store.undo_store import UndoStore
from agentls.workspace.views.live import LiveFiles
from agentls.workspace.views.view import Document


class Draft(StoredDraft):
    def __init__(self, name: str, store: UndoStore, live: LiveFiles) -> None:
        super().__init__(name, store)
        self._live = live

    async def read(self, path: Path) -> Document:
        if drafted := await asyncio.to_thread(self.find, path):
            return Document(path, drafted.new)
        return Document(path, (await self._live.read(path)).content)

    async def write(self, document: Document, new: Content | None, agent_id: str) -> None:
        old = document.content
        if old and old.is_folder and entries(document.path, await self.overrides([document.path])):
            raise FileError(f"{document.path.name} is not empty.")
        if old and new and old.is_file and new.is_file and not stat.S_IMODE(new.mode):
            new = Content(new.data, old.mode)
        folders = await self.missing_folders(document.path) if new else []
        steps = [Drafted(folder, None, Content(b"", FOLDER_MODE)) for folder in folders]
        await asyncio.to_thread(self.put, [*steps, Drafted(document.path, old, new)], strict=True)

    async def move(self, document: Document, target: Path) -> None:
        await self.write(Document(target, None), document.content, "")
        await self.write(document, None, "")

    async def overrides(self, roots: Sequence[Path]) -> dict[Path, Content | None]:
        drafted = await asyncio.to_thread(self.changes)
        own = {path: new for path, _, new in drafted if root_of(path, roots)}
        return await self._live.overrides(roots) | own

    async def missing_folders(self, path: Path) -> list[Path]:
        missing = []
        for folder in path.parents:
            if content := (await self.read(folder)).content:
                if content.is_folder:
                    break
                raise FileError(f"Cannot create {path.name}: {folder.name} is not a folder.")
            missing.append(folder)
        return missing[::-1]
