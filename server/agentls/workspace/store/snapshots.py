"""The stored copies of the files below one root. Blocking."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.disk import Content
from agentls.workspace.store.undo_store import UndoStore, keep

Facts = tuple[int, int, int, bytes | None]
"""A file's signature, mode, size and digest."""


class Update(NamedTuple):
    name: str
    old_digest: bytes | None
    new: tuple[Facts, Content] | None


class StoredSnapshot:
    def __init__(self, store: UndoStore, root: Path) -> None:
        claim = (
            "INSERT INTO snapshots (root, used_at) VALUES (?, ?) "
            "ON CONFLICT (root) DO UPDATE SET used_at = excluded.used_at RETURNING id"
        )
        self._store = store
        with store.transaction() as db:
            [(self._id,)] = db.execute(claim, (os.fsencode(root), time.time())).fetchall()

    def exists(self) -> bool:
        with self._store.transaction(writing=False) as db:
            return bool(db.execute("SELECT 1 FROM snapshots WHERE id = ?", (self._id,)).fetchone())

    def files(self) -> dict[str, Facts]:
        select = "SELECT name, signature, mode, size, digest FROM snapshot_files WHERE snapshot = ?"
        with self._store.transaction(writing=False) as db:
            return {os.fsdecode(row[0]): row[1:] for row in db.execute(select, (self._id,))}

    def apply(self, updates: Iterable[Update]) -> None:
        now = time.time()
        with self._store.transaction() as db:
            for name, old_digest, new in updates:
                key = self._id, os.fsencode(name)
                # The old copy must outlast the command, whose record will refer to it.
                db.execute("UPDATE copies SET used_at = ? WHERE digest = ?", (now, old_digest))
                if new:
                    keep(db, new[1])
                    db.execute("REPLACE INTO snapshot_files VALUES (?,?,?,?,?,?)", key + new[0])
                else:
                    db.execute("DELETE FROM snapshot_files WHERE snapshot = ? AND name = ?", key)
            db.execute("UPDATE snapshots SET used_at = ? WHERE id = ?", (now, self._id))
