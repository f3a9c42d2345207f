"""A private view of the workspace: the files that an agent has changed, over the live ones."""

import asyncio
import os
import sqlite3
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.disk import FOLDER_MODE, Changed, Content
from agentls.workspace.disk.listing import entries
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.store.undo_store import UndoStore, fetch, keep
from agentls.workspace.views.live import LiveFiles
from agentls.workspace.views.view import Document

_COLUMNS = "old, old_mode, new, new_mode"


class Drafted(NamedTuple):
    path: Path
    old: Content | None
    """The live file when the draft first changed it."""
    new: Content | None


class Draft:
    def __init__(self, name: str, store: UndoStore, live: LiveFiles) -> None:
        self.name = name
        self._store = store
        self._live = live

    async def read(self, path: Path) -> Document:
        if drafted := await asyncio.to_thread(self._find, path):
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

    def changes(self) -> list[Drafted]:
        """Blocking, as are the methods below."""
        select = f"SELECT path, {_COLUMNS} FROM draft_files WHERE draft = ? ORDER BY path"
        with self._store.transaction(writing=False) as db:
            return [
                Drafted(Path(os.fsdecode(row[0])), fetch(db, *row[1:3]), fetch(db, *row[3:]))
                for row in db.execute(select, (self.name,)).fetchall()
            ]

    def put(self, steps: Iterable[Drafted], *, strict: bool = False) -> None:
        """If `strict`, raises `Changed` unless each step starts from what the draft holds."""
        with self._store.transaction() as db:
            for path, old, new in steps:
                earlier = self._select(db, path)
                if strict and earlier and earlier.new != old and earlier.new != new:
                    raise Changed
                self._store_row(db, Drafted(path, earlier.old if earlier else old, new))

    def rebase(self, path: Path, merged: Content | None) -> None:
        """Note that the changes up to `merged` are now in the workspace."""
        with self._store.transaction() as db:
            if drafted := self._select(db, path):
                self._store_row(db, drafted._replace(old=merged))

    def discard(self) -> None:
        with self._store.transaction() as db:
            db.execute("DELETE FROM draft_files WHERE draft = ?", (self.name,))
            db.execute("DELETE FROM changes WHERE draft = ?", (self.name,))

    def _find(self, path: Path) -> Drafted | None:
        with self._store.transaction(writing=False) as db:
            return self._select(db, path)

    def _select(self, db: sqlite3.Connection, path: Path) -> Drafted | None:
        select = f"SELECT {_COLUMNS} FROM draft_files WHERE draft = ? AND path = ?"
        row = db.execute(select, (self.name, os.fsencode(path))).fetchone()
        return Drafted(path, fetch(db, *row[:2]), fetch(db, *row[2:])) if row else None

    def _store_row(self, db: sqlite3.Connection, drafted: Drafted) -> None:
        key, (_, old, new) = (self.name, os.fsencode(drafted.path)), drafted
        if old == new:
            db.execute("DELETE FROM draft_files WHERE draft = ? AND path = ?", key)
        else:
            row = (*key, *keep(db, old), *keep(db, new))
            db.execute("INSERT OR REPLACE INTO draft_files VALUES (?, ?, ?, ?, ?, ?)", row)
