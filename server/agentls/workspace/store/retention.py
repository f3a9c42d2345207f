"""Keeping the undo store within its bounds. Drafts are never dropped. Blocking."""

import shutil
import sqlite3
import time
from contextlib import suppress

from agentls.workspace.store.undo_store import UndoStore

MAX_STORE_BYTES = 2**30
KEEP_SECONDS = 30 * 86400
MIRRORS_FOLDER = "drafts"
"""Holds what commands see of each draft, which can be made again."""
SHADOWS_FOLDER = "git"
"""Likewise for each git folder."""
GRACE_SECONDS = 600
"""A copy that nothing refers to yet may belong to a command that is still running."""
_UNUSED = """
DELETE FROM copies WHERE used_at < ? AND digest NOT IN (
    SELECT old FROM changes WHERE old NOT NULL UNION ALL SELECT new FROM changes WHERE new NOT NULL
    UNION ALL SELECT old FROM draft_files WHERE old NOT NULL
    UNION ALL SELECT new FROM draft_files WHERE new NOT NULL
    UNION ALL SELECT old FROM decided_files WHERE old NOT NULL
    UNION ALL SELECT new FROM decided_files WHERE new NOT NULL
    UNION ALL SELECT digest FROM seen UNION ALL SELECT digest FROM snapshot_files)
"""
_AGES = """
SELECT at FROM changes WHERE old NOT NULL OR new NOT NULL
UNION SELECT at FROM decisions WHERE id IN (
    SELECT decision FROM decided_files WHERE old NOT NULL OR new NOT NULL)
UNION SELECT at FROM seen UNION SELECT used_at FROM snapshots ORDER BY 1
"""
_DECIDED_WITH_COPIES = """
DELETE FROM decided_files WHERE (old NOT NULL OR new NOT NULL)
AND decision IN (SELECT id FROM decisions WHERE at <= ?)
"""


def prune(store: UndoStore, max_bytes: int = MAX_STORE_BYTES, grace: float = GRACE_SECONDS) -> None:
    """Drop what is too old, and then the oldest until there is room again."""
    now = time.time()
    with store.transaction() as db:
        db.execute("DELETE FROM changes WHERE at < ?", (now - 3 * KEEP_SECONDS,))
        db.execute("DELETE FROM decisions WHERE at < ?", (now - 3 * KEEP_SECONDS,))
        _expire(db, now - KEEP_SECONDS, now - grace)
        target = max_bytes * 3 // 4 if _size(db) > max_bytes else max_bytes
        while _size(db) > target and (
            ages := [at for (at,) in db.execute(_AGES) if at < now - grace]
        ):
            _expire(db, ages[len(ages) // 4], now - grace)
    store.shrink()
    for pattern in (f"{MIRRORS_FOLDER}/*", f"{SHADOWS_FOLDER}/*", "buffers-*", "search-*"):
        for folder in store.path.parent.glob(pattern):
            with suppress(OSError):
                if folder.stat().st_mtime < now - KEEP_SECONDS:
                    shutil.rmtree(folder)


def forget(store: UndoStore, agent_id: str) -> None:
    with store.transaction() as db:
        db.execute("DELETE FROM changes WHERE agent = ?", (agent_id,))
        db.execute("DELETE FROM decisions WHERE agent = ?", (agent_id,))
        db.execute("DELETE FROM seen WHERE agent = ?", (agent_id,))


def _expire(db: sqlite3.Connection, until: float, unused_before: float) -> None:
    # The rows stay, so that an undo can say what it no longer has.
    db.execute("UPDATE changes SET old = NULL, new = NULL WHERE at <= ?", (until,))
    db.execute(_DECIDED_WITH_COPIES, (until,))
    db.execute("DELETE FROM seen WHERE at <= ?", (until,))
    for row in db.execute(
        "DELETE FROM snapshots WHERE used_at <= ? RETURNING id", (until,)
    ).fetchall():
        db.execute("DELETE FROM snapshot_files WHERE snapshot = ?", row)
    db.execute(_UNUSED, (unused_before,))


def _size(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
