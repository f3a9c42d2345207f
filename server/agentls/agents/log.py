"""An agent's events: numbered at once, stored, and only then told."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence

from agentls.store.database import Database, Write, decode, encode
from agentls_protocol.wire import Json

DELTA_SECONDS = 0.015
"""The first delta after a pause is stored at once; those that follow are merged for this long."""
MAX_DELTA_CHARS = 64 * 1024
PAGE_EVENTS = 200
PAGE_BYTES = 1024 * 1024


class Log:
    def __init__(
        self, db: Database, agent_id: str, seq: int, publish: Callable[[Json], None]
    ) -> None:
        self.seq = seq
        """The last number given out."""
        self.published = seq
        self.failure: BaseException | None = None
        """Why a write was lost. What is in memory is then ahead of the store."""
        self._db = db
        self._agent_id = agent_id
        self._publish = publish
        self._deltas: list[Json] = []
        self._resting = False

    def delta(
        self, kind: str, turn_id: str, text: str, call_id: str | None = None
    ) -> asyncio.Future[None] | None:
        """Returns its write, unless it waits to be merged."""
        last = self._deltas[-1] if self._deltas else None
        if (
            last
            and (last["type"], last.get("callId")) == (kind, call_id)
            and len(last["text"]) < MAX_DELTA_CHARS
        ):
            last["text"] += text
        else:
            call = {"callId": call_id} if call_id else {}
            self._deltas.append({"type": kind, "turnId": turn_id, **call, "text": text})
        return None if self._resting else self._flush()

    def next_seq(self, count: int) -> int:
        """The number that the last of `count` events would get."""
        return self.seq + len(self._deltas) + count

    def append(self, events: Sequence[Json], write: Write | None = None) -> asyncio.Future[None]:
        """Store the events and `write` as one."""
        events, self._deltas = [*self._deltas, *events], []
        now = round(time.time(), 3)
        for event in events:
            self.seq += 1
            event.update(agentId=self._agent_id, seq=self.seq, time=now)
        rows = [(self._agent_id, event["seq"], encode(event)) for event in events]

        def store(connection: sqlite3.Connection) -> None:
            if write:
                write(connection)
            connection.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)

        def tell(stored: asyncio.Future[None]) -> None:
            if error := stored.exception():
                self.failure = self.failure or error
            else:
                self._tell(events)

        stored = self._db.write(store)
        stored.add_done_callback(tell)
        return stored

    async def read(self, after: int) -> list[Json]:
        """The next page of stored events; empty at the end."""

        def page(connection: sqlite3.Connection) -> list[str]:
            select = "SELECT data FROM events WHERE agent_id = ? AND seq > ? ORDER BY seq LIMIT ?"
            cursor = connection.execute(select, (self._agent_id, after, PAGE_EVENTS))
            found, size = [], 0
            while size < PAGE_BYTES and (row := cursor.fetchone()):
                found.append(row[0])
                size += len(row[0])
            cursor.close()
            return found

        return [decode(data) for data in await self._db.read(page)]

    async def catch_up(self, seq: int) -> None:
        """Tell what another process stored, up to `seq`, and forget a lost write."""
        while self.published < seq and (events := await self.read(self.published)):
            self._tell(events)
        self.seq, self.failure, self._deltas = max(seq, self.published), None, []

    def _tell(self, events: Sequence[Json]) -> None:
        for event in events:
            self.published = event["seq"]
            self._publish(event)

    def _flush(self) -> asyncio.Future[None] | None:
        self._resting = bool(self._deltas)
        if not self._resting:
            return None
        stored, rest = self.append([]), asyncio.get_running_loop().call_later
        stored.add_done_callback(lambda _: rest(DELTA_SECONDS, self._flush))
        return stored
