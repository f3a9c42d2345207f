"""The database of file copies, apart from the agents' so that copying a tree delays no event."""

import hashlib
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError

FILE_NAME = "undo.sqlite"
BUSY_SECONDS = 30
# Paths are BLOBs, since a name need not be UTF-8.
SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 8388608;
CREATE TABLE IF NOT EXISTS copies (digest BLOB PRIMARY KEY, used_at REAL, data BLOB);
CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT, turn TEXT, draft TEXT, at REAL, path BLOB,
    state TEXT, reason TEXT, old BLOB, old_mode INTEGER, new BLOB, new_mode INTEGER);
CREATE INDEX IF NOT EXISTS changes_by_turn ON changes (turn);
CREATE INDEX IF NOT EXISTS changes_by_draft ON changes (draft) WHERE draft NOT NULL;
CREATE INDEX IF NOT EXISTS merges_by_draft ON changes (reason) WHERE state = 'merged';
CREATE TABLE IF NOT EXISTS reverts (
    change INTEGER PRIMARY KEY, standing TEXT, passed INTEGER, at REAL);
CREATE TRIGGER IF NOT EXISTS reverts_go_with_changes AFTER DELETE ON changes
    BEGIN DELETE FROM reverts WHERE change = old.id; END;
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT, verdict TEXT, at REAL);
CREATE TABLE IF NOT EXISTS decided_files (
    decision INTEGER, reviewed TEXT, path BLOB, covers TEXT,
    old BLOB, old_mode INTEGER, new BLOB, new_mode INTEGER);
CREATE INDEX IF NOT EXISTS files_by_decision ON decided_files (decision, path);
CREATE TRIGGER IF NOT EXISTS files_go_with_decisions AFTER DELETE ON decisions
    BEGIN DELETE FROM decided_files WHERE decision = old.id; END;
CREATE TABLE IF NOT EXISTS seen (
    agent TEXT, path BLOB, at REAL, digest BLOB, PRIMARY KEY (agent, path));
CREATE TABLE IF NOT EXISTS snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT, root BLOB UNIQUE, used_at REAL);
CREATE TABLE IF NOT EXISTS snapshot_files (
    snapshot INTEGER, name BLOB, signature INTEGER, mode INTEGER, size INTEGER, digest BLOB,
    PRIMARY KEY (snapshot, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS draft_files (
    draft TEXT, path BLOB, old BLOB, old_mode INTEGER, new BLOB, new_mode INTEGER,
    PRIMARY KEY (draft, path));
CREATE TABLE IF NOT EXISTS draft_reviews (draft TEXT PRIMARY KEY, revision TEXT);
"""

Reference = tuple[bytes | None, int | None]
"""A copy's digest and its file's mode. No mode stands for no file."""


class Expired(FileError):
    pass


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


_EMPTY = digest_of(b"")


class UndoStore:
    """Blocking, and safe across threads and processes. Opened on first use."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._closed = False

    @property
    def exists(self) -> bool:
        return self._connection is not None or self.path.exists()

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connect() as connection:
                connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise FileError(f"Cannot use the undo store {self.path}: {error}.") from None

    def rows(self, select: str, *values: object) -> list[Any]:
        """Reading does not make the file."""
        if not self.exists:
            return []
        with self.transaction(writing=False) as db:
            return db.execute(select, values).fetchall()

    def shrink(self) -> None:
        with self._lock:
            self._connect().executescript("PRAGMA incremental_vacuum;")

    def close(self) -> None:
        """Also ends the copying of a tree, at its next batch."""
        self._closed = True
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise FileError("agentls is stopping.")
        deadline = time.monotonic() + BUSY_SECONDS
        while self._connection is None:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            connection = sqlite3.connect(
                self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                connection.executescript(SCHEMA)
                self._connection = connection
            except sqlite3.Error as error:
                connection.close()
                # Two processes that switch to WAL together do not wait for each other.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        return self._connection


def reference_to(content: Content | None) -> Reference:
    return (digest_of(content.data), content.mode) if content else (None, None)


def keep_all(db: sqlite3.Connection, contents: Iterable[Content]) -> None:
    insert = "INSERT INTO copies VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET used_at = ?2"
    now, distinct = time.time(), {content.data for content in contents}
    db.executemany(insert, [(digest_of(data), now, zlib.compress(data, 1)) for data in distinct])


def keep(db: sqlite3.Connection, content: Content | None) -> Reference:
    if content is None:
        return None, None
    digest, now = digest_of(content.data), time.time()
    if not db.execute("UPDATE copies SET used_at = ? WHERE digest = ?", (now, digest)).rowcount:
        packed = zlib.compress(content.data, 1)
        db.execute("INSERT INTO copies VALUES (?, ?, ?)", (digest, now, packed))
    return digest, content.mode


def fetch(db: sqlite3.Connection, digest: bytes | None, mode: int | None) -> Content | None:
    if mode is None:
        return None
    if digest == _EMPTY:
        return Content(b"", mode)
    if row := db.execute("SELECT data FROM copies WHERE digest = ?", (digest,)).fetchone():
        return Content(zlib.decompress(row[0]), mode)
    raise Expired("Its copy is no longer in the undo store.")
