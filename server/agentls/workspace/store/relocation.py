"""Lets undo and drafts follow a folder to its new place."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from agentls.workspace.store.undo_store import UndoStore

_OWNERS = {"changes": "agent", "seen": "agent", "draft_files": "draft", "decided_files": "reviewed"}
"""By each table that has a `path`, its column that names an agent."""


def relocate(store: UndoStore, agent_ids: Sequence[str], old: Path, new: Path) -> None:
    def moved(stored: bytes) -> bytes:
        path = Path(os.fsdecode(stored))
        return os.fsencode(new / path.relative_to(old)) if path.is_relative_to(old) else stored

    with store.transaction() as db:
        db.create_function("moved", 1, moved)
        for table, owner in _OWNERS.items():
            db.execute(
                f"UPDATE OR IGNORE {table} SET path = moved(path)"
                f" WHERE {owner} IN (SELECT value FROM json_each(?))",
                (json.dumps(agent_ids),),
            )
