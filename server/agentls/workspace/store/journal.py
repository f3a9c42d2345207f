"""What each turn did to each file, in order. Blocking."""

import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from agentls.workspace.disk.disk import Content
from agentls.workspace.store.undo_store import Reference, UndoStore, fetch, keep, keep_all

State = Literal["own", "merged", "unclear", "uncaptured", "generated", "git"]
"""An `own` change is undone, and so is one `merged` from the draft that its reason names.

An `unclear` one needs the user's word. A `generated` one does not make a turn worth undoing.
A `git` one is of a git folder, and its new copy says what a command did there.
"""


class Author(NamedTuple):
    agent_id: str
    turn_id: str
    draft: str | None = None


class Change(NamedTuple):
    path: Path
    old: Reference = (None, None)
    new: Reference = (None, None)
    state: State = "own"
    reason: str = ""


class Journal:
    def __init__(self, store: UndoStore) -> None:
        self.store = store

    def add(
        self,
        author: Author,
        changes: Iterable[Change],
        copies: Iterable[Content] = (),
        replaced: Iterable[int] = (),
    ) -> list[int]:
        """In one step with the `copies` that they refer to, and in place of other rows."""
        insert = "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        now = time.time()
        rows = [
            (*author, now, os.fsencode(c.path), c.state, c.reason, *c.old, *c.new) for c in changes
        ]
        with self.store.transaction() as db:
            keep_all(db, copies)
            db.executemany("DELETE FROM changes WHERE id = ?", [(id_,) for id_ in replaced])
            return [db.execute(insert, row).lastrowid or 0 for row in rows]

    def keep(self, path: Path, old: Content | None, new: Content | None) -> Change:
        with self.store.transaction() as db:
            return Change(path, keep(db, old), keep(db, new))

    def fetch(self, reference: Reference) -> Content | None:
        with self.store.transaction(writing=False) as db:
            return fetch(db, *reference)

    def retract(self, ids: Sequence[int]) -> None:
        with self.store.transaction() as db:
            db.executemany("DELETE FROM changes WHERE id = ?", [(id_,) for id_ in ids])
