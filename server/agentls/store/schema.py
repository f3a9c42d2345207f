"""Opens the database and brings it to this release's schema.

Each folder of `migrations/` is one schema version: its SQL scripts, then the `migrate` function
of each Python file, all in one transaction. A released folder never changes.
"""

import logging
import os
import runpy
import sqlite3
import time
from pathlib import Path

from agentls_protocol.errors import AgentlsError

MIGRATIONS = Path(__file__).with_name("migrations")
APPLICATION_ID = 0x41474C53
BUSY_SECONDS = 10
KEPT_WAL_BYTES = 4 * 2**20

logger = logging.getLogger(__name__)


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)


def open_database(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        connection = connect(path)
        try:
            _prepare(connection, path)
            return connection
        except BaseException as error:
            connection.close()
            # Two processes that turn on WAL together fail at once, whatever the timeout.
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not busy or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    folders = sorted(MIGRATIONS.glob("[0-9]*"))
    version = _version(connection, path, len(folders))
    if not version:
        connection.execute("PRAGMA auto_vacuum = FULL")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute(f"PRAGMA journal_size_limit = {KEPT_WAL_BYTES}")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
    if version < len(folders):
        _migrate(connection, path, folders)
    if connection.execute("PRAGMA auto_vacuum").fetchone() == (0,):
        _give_space_back(connection, path)


def _migrate(connection: sqlite3.Connection, path: Path, folders: list[Path]) -> None:
    connection.execute("BEGIN IMMEDIATE")
    for folder in folders[_version(connection, path, len(folders)) :]:
        for script in sorted(folder.glob("*.sql")):
            _run(connection, script.read_text())
        for script in sorted(folder.glob("*.py")):
            runpy.run_path(str(script))["migrate"](connection)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(folders)}")
    connection.execute("COMMIT")


def _give_space_back(connection: sqlite3.Connection, path: Path) -> None:
    """Rebuild an older file so that it shrinks now, and whenever rows go."""
    try:
        connection.execute("PRAGMA auto_vacuum = FULL")
        connection.execute("VACUUM")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.OperationalError as error:  # Such as no room for the copy.
        logger.warning("%s keeps its size until the next start: %s", path, error)


def _version(connection: sqlite3.Connection, path: Path, newest: int) -> int:
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise AgentlsError("storage", f"{path} is another program's database. Move it away.")
    if version > newest:
        raise AgentlsError("storage", f"A newer agentls wrote {path}. Upgrade to open it.")
    return int(version)


def _run(connection: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit first, and a migration must be all or nothing."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""
