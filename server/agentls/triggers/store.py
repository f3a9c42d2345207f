"""What is stored of a trigger: whether it is paused, and its runs."""

import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from agentls.store.database import Database, Write

KEEP_RUNS_SECONDS = 30 * 86400
_OF_TRIGGER = "FROM trigger_runs WHERE workspace = ? AND trigger_id = ?"


class StoredRun(NamedTuple):
    turn_id: str
    agent_id: str
    started_at: float
    cause: str
    status: str | None


class Records:
    def __init__(self, db: Database, workspace: Path, trigger_id: str) -> None:
        self.db = db
        self.key = workspace.as_uri(), trigger_id

    async def first_seen(self) -> float:
        def write(connection: sqlite3.Connection) -> float:
            insert = "INSERT OR IGNORE INTO triggers VALUES (?, ?, ?, 0)"
            connection.execute(insert, (*self.key, time.time()))
            select = "SELECT first_seen FROM triggers WHERE workspace = ? AND id = ?"
            return float(connection.execute(select, self.key).fetchone()[0])

        return await self.db.write(write)

    async def paused(self) -> bool:
        select = "SELECT 1 FROM triggers WHERE workspace = ? AND id = ? AND paused"
        return bool(await self.db.rows(select, *self.key))

    async def set_paused(self, paused: bool) -> None:
        upsert = "INSERT INTO triggers VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET paused = ?"
        row = (*self.key, time.time(), paused, paused)
        await self.db.write(lambda connection: connection.execute(upsert, row))

    async def last_runs(self, count: int) -> list[StoredRun]:
        select = f"SELECT {', '.join(StoredRun._fields)} {_OF_TRIGGER} ORDER BY started_at DESC"
        return list(map(StoredRun._make, await self.db.rows(f"{select} LIMIT ?", *self.key, count)))

    async def starts_since(self, moment: float) -> list[float]:
        select = f"SELECT started_at {_OF_TRIGGER} AND started_at > ? ORDER BY started_at"
        return [start for (start,) in await self.db.rows(select, *self.key, moment)]

    def add_run(self, turn_id: str, agent_id: str, cause: str) -> Write:
        now = time.time()

        def write(connection: sqlite3.Connection) -> None:
            old = (*self.key, now - KEEP_RUNS_SECONDS)
            connection.execute(f"DELETE {_OF_TRIGGER} AND started_at < ?", old)
            row = (turn_id, *self.key, agent_id, now, cause)
            connection.execute("INSERT INTO trigger_runs VALUES (?, ?, ?, ?, ?, ?, NULL)", row)

        return write


def end_run(turn_id: str, status: str) -> Write:
    update = "UPDATE trigger_runs SET status = ? WHERE turn_id = ?"
    return lambda connection: connection.execute(update, (status, turn_id))
