"""The one connection that writes, on a thread of its own. Jobs run in the order of their calls."""

import asyncio
import json
import queue
import sqlite3
import threading
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from agentls.store.schema import connect, open_database
from agentls_protocol.errors import AgentlsError

T = TypeVar("T")
Write = Callable[[sqlite3.Connection], object]
MAX_BATCH = 512

encode = json.JSONEncoder(separators=(",", ":")).encode
"""ASCII only, since SQLite refuses the lone surrogates that JSON can carry."""
decode = json.loads


def statement(sql: str, *values: object) -> Write:
    return lambda connection: connection.execute(sql, values)


def id_list(ids: Collection[str]) -> str:
    """For `IN (SELECT value FROM json_each(?))`, which takes any number of values."""
    return encode(list(ids))


class _Job(NamedTuple):
    run: Write
    writes: bool
    future: asyncio.Future[Any]


_Outcome = tuple[Any, Exception | None]


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="store", daemon=True)
        self._closed = False

    async def open(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._opened: asyncio.Future[None] = self._loop.create_future()
        self._thread.start()
        await self._opened

    def write(self, run: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        """Atomic, and not stopped by a cancel. `run` may be rolled back and called again."""
        return self._submit(run, writes=True)

    def read(self, run: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        """Sees every earlier write. It delays later ones, so keep it short."""
        return self._submit(run, writes=False)

    async def rows(self, sql: str, *values: object) -> list[Any]:
        return await self.read(lambda connection: connection.execute(sql, values).fetchall())

    async def scan(self, run: Callable[[sqlite3.Connection], T]) -> T:
        """A long read, on a connection of its own that sees one moment and delays nothing."""

        def scan() -> T:
            try:
                with closing(connect(self.path)) as connection:
                    connection.execute("BEGIN")
                    return run(connection)
            except sqlite3.Error as error:
                raise self._explained(error) from error

        return await asyncio.to_thread(scan)

    async def aclose(self) -> None:
        self._closed = True
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)

    def _submit(self, run: Write, *, writes: bool) -> asyncio.Future[Any]:
        if self._closed:
            raise AgentlsError("storage", "The daemon is stopping.")
        future = self._loop.create_future()
        self._jobs.put(_Job(run, writes, future))
        return future

    def _serve(self) -> None:
        try:
            connection = open_database(self.path)
        except Exception as error:
            self._report([self._opened], [(None, self._explained(error, opening=True))])
            return
        self._report([self._opened], [(None, None)])
        with closing(connection):
            while True:
                taken = [self._jobs.get()]
                while len(taken) < MAX_BATCH and not self._jobs.empty():
                    taken.append(self._jobs.get())
                jobs = [job for job in taken if job]
                self._report([job.future for job in jobs], self._run(connection, jobs))
                if len(jobs) < len(taken):
                    return

    def _run(self, connection: sqlite3.Connection, jobs: list[_Job]) -> list[_Outcome]:
        """All in one transaction; if that fails, each in its own, so only the guilty one fails."""
        writes = any(job.writes for job in jobs)
        try:
            if writes:
                connection.execute("BEGIN IMMEDIATE")
            outcomes: list[_Outcome] = [(job.run(connection), None) for job in jobs]
            if writes:
                connection.execute("COMMIT")
            return outcomes
        except Exception as error:
            with suppress(sqlite3.Error):
                connection.rollback()
            if len(jobs) == 1:
                return [(None, self._explained(error))]
        return [self._run(connection, [job])[0] for job in jobs]

    def _report(self, futures: list[asyncio.Future[Any]], outcomes: list[_Outcome]) -> None:
        def settle() -> None:
            for future, (result, error) in zip(futures, outcomes, strict=True):
                if future.cancelled():
                    continue
                if error:
                    future.set_exception(error)
                else:
                    future.set_result(result)

        self._loop.call_soon_threadsafe(settle)

    def _explained(self, error: Exception, *, opening: bool = False) -> Exception:
        if not (isinstance(error, sqlite3.Error) or (opening and isinstance(error, OSError))):
            return error
        advice = {
            sqlite3.SQLITE_FULL: "Free some disk space; what was stored is safe.",
            sqlite3.SQLITE_IOERR: "The disk may be full; what was stored is safe.",
            sqlite3.SQLITE_BUSY: "Another program keeps it locked.",
            **dict.fromkeys(
                (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB),
                "It is damaged, and was left as it is. Restore it, or move it away to start anew.",
            ),
        }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
        return AgentlsError("storage", f"Cannot use {self.path}: {error}. {advice}".strip())
