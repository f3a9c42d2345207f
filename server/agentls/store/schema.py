"""Opens the database and brings it to this release's schema.

Each folder of `migrations/` is one schema version. A released folder never changes.
"""

import os
import sqlite3
import time
from pathlib import Path

from agentls_protocol.errors import AgentlsError

MIGRATIONS = Path(__file__).with_name("migrations")
APPLICATION_ID = 0x41474C53
BUSY_SECONDS = 10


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
    outdated = _version(connection, path, len(folders)) < len(folders)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
    if not outdated:
        return
    connection.execute("BEGIN IMMEDIATE")
    for folder in folders[_version(connection, path, len(folders)) :]:
        for script in sorted(folder.glob("*.sql")):
            _run(connection, script.read_text())
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(folders)}")
    connection.execute("COMMIT")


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
