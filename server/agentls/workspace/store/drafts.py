"""The rows of one draft: its changed files, and the revision last handed out. Blocking."""

import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.disk import Changed, Content
from agentls.workspace.store.undo_store import UndoStore, fetch, keep

_COLUMNS = "old, old_mode, new, new_mode"


class Drafted(NamedTuple):
    path: Path
    old: Content | None
    """The live file when the draft first changed it."""
    new: Content | None


class StoredDraft:
    def __init__(self, name: str, store: UndoStore) -> None:
        self.name = name
        self._store = store

    def changes(self) -> list[Drafted]:
        select = f"SELECT path, {_COLUMNS} FROM draft_files WHERE draft = ? ORDER BY path"
        with self._store.transaction(writing=False) as db:
            return [
                Drafted(Path(os.fsdecode(row[0])), fetch(db, *row[1:3]), fetch(db, *row[3:]))
                for row in db.execute(select, (self.name,)).fetchall()
            ]

    def find(self, path: Path) -> Drafted | None:
        with self._store.transaction(writing=False) as db:
            return self._select(db, path)

    def put(self, steps: Iterable[Drafted], *, strict: bool = False) -> None:
        """If `strict`, raises `Changed` unless each step starts from what the draft holds."""
        with self._store.transaction() as db:
            for path, old, new in steps:
                earlier = self._select(db, path)
                if strict and earlier and earlier.new != old and earlier.new != new:
                    raise Changed
                self._store_row(db, Drafted(path, earlier.old if earlier else old, new))

    def replace(self, drafted: Drafted) -> None:
        with self._store.transaction() as db:
            self._store_row(db, drafted)

    def rebase(self, path: Path, merged: Content | None) -> None:
        """Note that the changes up to `merged` are now in the workspace."""
        with self._store.transaction() as db:
            if drafted := self._select(db, path):
                self._store_row(db, drafted._replace(old=merged))

    def discard(self) -> None:
        with self._store.transaction() as db:
            db.execute("DELETE FROM draft_files WHERE draft = ?", (self.name,))
            db.execute("DELETE FROM draft_reviews WHERE draft = ?", (self.name,))
            db.execute("DELETE FROM changes WHERE draft = ?", (self.name,))

    def hand_out(self, revision: str) -> None:
        with self._store.transaction() as db:
            db.execute("INSERT OR REPLACE INTO draft_reviews VALUES (?, ?)", (self.name, revision))

    def handed_out(self) -> str | None:
        select = "SELECT revision FROM draft_reviews WHERE draft = ?"
        with self._store.transaction(writing=False) as db:
            row = db.execute(select, (self.name,)).fetchone()
        return str(row[0]) if row else None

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
