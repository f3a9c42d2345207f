"""All the SQL of findings."""

import sqlite3
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from agentls.conversation.records import stored_path
from agentls.findings.anchor import Place
from agentls.findings.records import Record, Report
from agentls.store.database import Database, Write, decode, encode, statement

MAX_OPEN = 2000
"""In a workspace. Past this, the oldest go."""


async def read_file(db: Database, path: Path) -> list[Record]:
    rows = await db.rows(
        "SELECT id, workspace, data, place, dismissed FROM findings WHERE uri = ? ORDER BY rowid",
        path.as_uri(),
    )
    return [
        Record(key, stored_path(home), path, Report(**decode(data)), Place(*decode(at)), bool(off))
        for key, home, data, at, off in rows
    ]


async def files_with_findings(db: Database, workspace: Path) -> set[Path]:
    select = "SELECT DISTINCT uri FROM findings WHERE workspace = ? AND dismissed = 0"
    return {stored_path(uri) for (uri,) in await db.rows(select, workspace.as_uri())}


async def locate(db: Database, finding_id: str) -> tuple[Path, Path] | None:
    """Its workspace and its file."""
    rows = await db.rows("SELECT workspace, uri FROM findings WHERE id = ?", finding_id)
    return (stored_path(rows[0][0]), stored_path(rows[0][1])) if rows else None


def dismiss(finding_id: str) -> Write:
    return statement("UPDATE findings SET dismissed = 1 WHERE id = ?", finding_id)


def replace(outdated: Collection[str], records: Sequence[Record]) -> Write:
    def write(connection: sqlite3.Connection) -> None:
        _drop(connection, outdated)
        _put(connection, records)

    return write


def move(places: Mapping[str, Place], expired: Collection[str]) -> Write:
    rows = [(encode(place), key) for key, place in places.items()]

    def write(connection: sqlite3.Connection) -> None:
        connection.executemany("UPDATE findings SET place = ? WHERE id = ?", rows)
        _drop(connection, expired)

    return write


def _put(connection: sqlite3.Connection, records: Sequence[Record]) -> None:
    for record in records:
        connection.execute(
            "INSERT INTO findings VALUES (?, ?, ?, 0, ?, ?)"
            " ON CONFLICT DO UPDATE SET data = excluded.data, place = excluded.place",
            (
                *(record.id, record.workspace.as_uri(), record.path.as_uri()),
                *(encode(asdict(record.report)), encode(record.place)),
            ),
        )
    for workspace in {record.workspace for record in records}:
        connection.execute(
            "DELETE FROM findings WHERE rowid IN (SELECT rowid FROM findings"
            " WHERE workspace = ? AND dismissed = 0 ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            (workspace.as_uri(), MAX_OPEN),
        )


def _drop(connection: sqlite3.Connection, ids: Collection[str]) -> None:
    rows = [(key,) for key in ids]
    connection.executemany("DELETE FROM findings WHERE id = ? AND dismissed = 0", rows)
