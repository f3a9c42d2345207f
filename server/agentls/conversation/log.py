"""An agent's events: numbered at once, stored, and only then told."""

import asyncio
import time
from collections.abc import Callable, Sequence

from agentls.conversation.store.events import append_events, read_page, stored_form
from agentls.store.database import Database, Write
from agentls_protocol.wire import Json

DELTA_SECONDS = 0.015
"""The first delta after a pause is stored at once; those that follow are merged for this long."""
MAX_DELTA_CHARS = 64 * 1024
MAX_UNPACKED_BYTES = 128 * 1024
"""Events are packed when a turn ends, or sooner if they pass this: packing delays every write."""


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
        self._unpacked = 0

    def delta(
        self, kind: str, turn_id: str, text: str, call_id: str | None = None
    ) -> asyncio.Future[object] | None:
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

    def append(self, events: Sequence[Json], *writes: Write) -> asyncio.Future[object]:
        """Store the events and `writes` as one."""
        events, self._deltas = [*self._deltas, *events], []
        now = round(time.time(), 3)
        for event in events:
            self.seq += 1
            event.update(agentId=self._agent_id, seq=self.seq, time=now)
        rows = [(event["seq"], stored_form(event)) for event in events]
        ends = [event for event in events if event["type"] in ("tool.ended", "turn.ended")]
        self._unpacked += sum(len(data) for _, data in rows)
        ended = [event.get("callId") for event in ends]
        if pack := None in ended or self._unpacked > MAX_UNPACKED_BYTES:
            self._unpacked = 0

        def tell(stored: asyncio.Future[object]) -> None:
            if error := stored.exception():
                self.failure = self.failure or error
            else:
                self._tell(events)

        stored = self._db.write(append_events(self._agent_id, rows, ended, writes, pack=pack))
        stored.add_done_callback(tell)
        return stored

    async def read(self, after: int) -> list[Json]:
        """The next page of stored events; empty at the end."""

        return await read_page(self._db, self._agent_id, after)

    async def catch_up(self, seq: int) -> None:
        """Tell what another process stored, up to `seq`, and forget a lost write."""
        while self.published < seq and (events := await self.read(self.published)):
            self._tell(events)
        self.seq, self.failure, self._deltas = max(seq, self.published), None, []

    def _tell(self, events: Sequence[Json]) -> None:
        for event in events:
            self.published = event["seq"]
            self._publish(event)

    def _flush(self) -> asyncio.Future[object] | None:
        self._resting = bool(self._deltas)
        if not self._resting:
            return None
        stored, rest = self.append([]), asyncio.get_running_loop().call_later
        stored.add_done_callback(lambda _: rest(DELTA_SECONDS, self._flush))
        return stored
