"""Findings as they are stored, and when two of them are the same."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from agentls.agents.records import stored_path
from agentls.findings.anchor import Anchor, Place
from agentls.store.database import Database, decode, encode
from agentls.workspace.disk.paths import shown
from agentls_protocol.editor import Severity
from agentls_protocol.findings import Finding

MAX_OPEN = 2000
"""In a workspace. Past this, the oldest go."""


@dataclass(frozen=True, slots=True)
class Report:
    """What a reviewer said. This shape is a storage format."""

    agent_id: str
    profile: str
    reported_at: float
    severity: Severity
    message: str
    quote: str
    quoted: bool
    """The reviewer gave the quote; otherwise it is the line that was named."""
    fix: str | None
    line_text: str
    """The whole line on which the quote started."""

    def repeats(self, other: "Report") -> bool:
        """Of a dismissed one. A model seldom says or quotes the same thing in the same way."""
        one, two = _words(self.quote), _words(other.quote)
        overlap = one in two or two in one
        same_line = _words(self.line_text) == _words(other.line_text)
        if _words(self.message) == _words(other.message):
            return overlap or same_line
        return overlap and same_line and self.profile == other.profile


@dataclass(slots=True)
class Record:
    id: str
    workspace: Path
    path: Path
    report: Report
    place: Place
    dismissed: bool = False

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.report.quote, self.report.fix, self.place)

    def finding(self) -> Finding:
        report = self.report
        return Finding(
            finding_id=self.id,
            agent_id=report.agent_id,
            profile=report.profile,
            path=shown([self.workspace], self.path),
            uri=self.path.as_uri(),
            line=self.place.line,
            end_line=self.place.line + report.quote.rstrip("\n").count("\n"),
            severity=report.severity,
            message=report.message,
            old=report.quote if report.quoted else None,
            new=report.fix,
        )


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


def store(connection: sqlite3.Connection, records: Sequence[Record]) -> None:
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


def store_places(connection: sqlite3.Connection, places: dict[str, Place]) -> None:
    rows = [(encode(place), key) for key, place in places.items()]
    connection.executemany("UPDATE findings SET place = ? WHERE id = ?", rows)


def drop(connection: sqlite3.Connection, ids: Collection[str]) -> None:
    rows = [(key,) for key in ids]
    connection.executemany("DELETE FROM findings WHERE id = ? AND dismissed = 0", rows)


def _words(text: str) -> str:
    return " ".join(text.casefold().split())
