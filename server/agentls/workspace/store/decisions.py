"""What the user kept or reverted of agents' changes. Blocking."""

import json
import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agentls.workspace.store.journal import Change
from agentls.workspace.store.undo_store import UndoStore

Verdict = Literal["keep", "revert"]
_FILES = (
    "SELECT path, old, old_mode, new, new_mode, covers "
    "FROM decided_files JOIN decisions ON decision = id"
)


class Decided(NamedTuple):
    change: Change
    """The rest that still waits for review, or with no `covers`, what a revert wrote."""
    covers: frozenset[int] = frozenset()
    """The journal's records that the rest stands in for."""


class Decision(NamedTuple):
    id: int
    verdict: Verdict
    files: list[Decided]


class Decisions:
    def __init__(self, store: UndoStore) -> None:
        self._store = store

    def add(self, agent_id: str, verdict: Verdict, files: Sequence[Decided]) -> int:
        with self._store.transaction() as db:
            insert = "INSERT INTO decisions VALUES (NULL, ?, ?, ?)"
            id_ = db.execute(insert, (agent_id, verdict, time.time())).lastrowid or 0
            rows = [
                (id_, agent_id, os.fsencode(c.path), json.dumps(sorted(covers)), *c.old, *c.new)
                for c, covers in files
            ]
            db.executemany("INSERT INTO decided_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        return id_

    def find(self, agent_id: str, id_: int | None) -> Decision | None:
        """The agent's latest by default."""
        select = """SELECT id, verdict FROM decisions WHERE agent = ? AND id = coalesce(?, id)
            AND id IN (SELECT decision FROM decided_files) ORDER BY id DESC LIMIT 1"""
        for found, verdict in self._store.rows(select, agent_id, id_):
            rows = self._store.rows(f"{_FILES} WHERE id = ?", found)
            return Decision(found, verdict, list(map(_decided, rows)))
        return None

    def rests(self, paths: Collection[Path]) -> list[Decided]:
        """In the review of any agent, the latest first. A redo brings back what was reverted."""
        select = f"""{_FILES} WHERE covers != '[]'
            AND hex(path) IN (SELECT value FROM json_each(?))
            AND (verdict = 'keep' OR NOT EXISTS (
                SELECT 1 FROM reverts WHERE reverts.at > decisions.at
                AND change IN (SELECT value FROM json_each(covers))
            )) ORDER BY decision DESC"""
        names = json.dumps([os.fsencode(path).hex().upper() for path in paths])
        return list(map(_decided, self._store.rows(select, names)))

    def drop(self, id_: int, paths: Collection[Path]) -> None:
        """With the later rests of these files, which build on it. It goes with its last file."""
        with self._store.transaction() as db:
            db.executemany(
                """DELETE FROM decided_files WHERE path = ?2
                AND (decision = ?1 OR (decision > ?1 AND covers != '[]'))""",
                [(id_, os.fsencode(path)) for path in paths],
            )
            db.execute(
                """DELETE FROM decisions WHERE id >= ?
                AND NOT EXISTS (SELECT 1 FROM decided_files WHERE decision = id)""",
                (id_,),
            )


def _decided(row: Any) -> Decided:
    change = Change(Path(os.fsdecode(row[0])), row[1:3], row[3:5])
    return Decided(change, frozenset(json.loads(row[5])))
