"""How far each recorded change has been taken back, so that a blocked undo can go on. Blocking."""

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agentls.workspace.store.journal import Author, Change
from agentls.workspace.store.undo_store import UndoStore

Standing = Literal["applied", "partly", "reverted"]
_MARKED = "changes LEFT JOIN reverts ON change = id"
_RECORDS = (
    "SELECT id, coalesce(standing, 'applied'), agent, turn, draft, path, old, old_mode, "
    f"new, new_mode, state, reason FROM {_MARKED}"
)
_OF_TURNS = "turn IN (SELECT value FROM json_each(?)) AND state != 'generated'"


class Record(NamedTuple):
    id: int
    standing: Standing
    author: Author
    change: Change


class Mark(NamedTuple):
    id: int
    standing: Standing
    passed: bool = False
    """Was reported, and holds up no undo or redo of other turns."""


class Progress(NamedTuple):
    """Of one turn."""

    latest: int
    """Grows with the time of its last change."""
    to_undo: bool
    to_redo: bool
    tried_at: float
    """When it was last undone or redone; 0 for never."""
    live: bool
    """It changed the workspace, and not only a draft."""


class Reverts:
    def __init__(self, store: UndoStore) -> None:
        self._store = store

    def records(
        self, turn_ids: Sequence[str], since: float = 0, *, git: bool = False
    ) -> list[Record]:
        """Oldest first: those of files, or else those of git folders."""
        select = f"{_RECORDS} WHERE {_OF_TURNS} AND changes.at >= ? AND (state = 'git') = ?"
        rows = self._store.rows(f"{select} ORDER BY id", json.dumps(turn_ids), since, git)
        return [_record(row) for row in rows]

    def merges(self, draft: str) -> dict[Path, Record]:
        """By file, the latest merge of this draft that still stands."""
        select = f"{_RECORDS} WHERE state = 'merged' AND reason = ? ORDER BY id"
        found = map(_record, self._store.rows(select, draft))
        return {one.change.path: one for one in found if one.standing != "reverted"}

    def knows_draft(self, draft: str) -> bool:
        """Not once it is discarded, or its agent deleted."""
        return bool(self._store.rows("SELECT 1 FROM changes WHERE draft = ? LIMIT 1", draft))

    def lost_since(self, records: Sequence[Record]) -> bool:
        """Whether their agents went on to change a file that has no copy."""
        select = """SELECT 1 FROM changes WHERE id > ? AND state = 'uncaptured'
            AND agent IN (SELECT value FROM json_each(?)) LIMIT 1"""
        agents = json.dumps(list({record.author.agent_id for record in records}))
        return bool(self._store.rows(select, min(record.id for record in records), agents))

    def progress(self, turn_ids: Sequence[str]) -> dict[str, Progress]:
        """Of those that changed files."""
        select = f"""SELECT turn, max(id),
            max(passed IS NOT 1 AND standing IS NOT 'reverted'),
            max(passed IS 0 AND standing != 'applied'),
            coalesce(max(reverts.at), 0), max(draft IS NULL)
            FROM {_MARKED} WHERE {_OF_TURNS} GROUP BY turn"""
        return {
            row[0]: Progress(*row[1:]) for row in self._store.rows(select, json.dumps(turn_ids))
        }

    def mark(self, marks: Iterable[Mark]) -> None:
        now = time.time()
        if rows := [(*mark, now) for mark in marks]:
            with self._store.transaction() as db:
                db.executemany("INSERT OR REPLACE INTO reverts VALUES (?, ?, ?, ?)", rows)

    def take_over(self, undone_at: Mapping[str, float]) -> None:
        """Mark the changes of turns that a store of schema 1 knows as undone only as a whole."""
        insert = """INSERT OR IGNORE INTO reverts
            SELECT id, iif(state = 'own', 'reverted', 'applied'), state != 'own', ?2
            FROM changes WHERE turn = ?1"""
        if undone_at and self._store.exists:
            with self._store.transaction() as db:
                db.executemany(insert, undone_at.items())


def _record(row: Any) -> Record:
    change = Change(Path(os.fsdecode(row[5])), row[6:8], row[8:10], *row[10:])
    return Record(row[0], row[1], Author(*row[2:5]), change)
