"""The stored text of each file as an agent last knew it. Blocking."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.store.undo_store import UndoStore, fetch, keep
from agentls.workspace.text.form import decode

Texts = Mapping[tuple[str, Path], str]
"""By agent and path."""


class SeenTexts:
    def __init__(self, store: UndoStore) -> None:
        self._store = store

    def paths(self, agent_id: str) -> set[str]:
        with self._store.transaction(writing=False) as db:
            rows = db.execute("SELECT path FROM seen WHERE agent = ?", (agent_id,)).fetchall()
        return {os.fsdecode(path) for (path,) in rows}

    def load(self, agent_id: str, path: Path) -> str | None:
        select = "SELECT digest FROM seen WHERE agent = ? AND path = ?"
        with self._store.transaction(writing=False) as db:
            row = db.execute(select, (agent_id, os.fsencode(path))).fetchone()
            content = fetch(db, row[0], 0) if row else None
        return decode(content.data) if content else None

    def save(self, texts: Texts) -> None:
        with self._store.transaction() as db:
            for (agent_id, path), text in texts.items():
                digest, _ = keep(db, Content(text.encode(errors="replace")))
                row = agent_id, os.fsencode(path), time.time(), digest
                db.execute("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?)", row)

    def add_unknown(self, agent_id: str, digests: Mapping[Path, bytes | None]) -> None:
        rows = [(agent_id, os.fsencode(p), time.time(), digest) for p, digest in digests.items()]
        with self._store.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", rows)

    def blank(self, agent_id: str, heir_id: str) -> None:
        """The heir gets an empty text for each file of the agent."""
        with self._store.transaction() as db:
            db.execute(
                "INSERT OR REPLACE INTO seen SELECT ?, path, at, ? FROM seen WHERE agent = ?",
                (heir_id, keep(db, Content(b""))[0], agent_id),
            )
