"""One client, on any transport. Sending never waits, so no client can slow another."""

import asyncio
import contextlib
import logging
from collections import deque
from typing import Self

from agentls.daemon.link import Hello
from agentls.transport.channel import Channel
from agentls.transport.outbox import MERGE_FROM_BYTES, Delta, Outbox
from agentls_protocol.errors import AgentlsError
from agentls_protocol.framing import MAX_MESSAGE_BYTES, FramingError
from agentls_protocol.wire import Json

logger = logging.getLogger(__name__)

BEHIND_BYTES = 4 * 1024 * 1024
BEHIND_SECONDS = 5
"""A client that stays `BEHIND_BYTES` behind for this long is dropped."""
MAX_QUEUED_BYTES = 2 * MAX_MESSAGE_BYTES
WRITE_BYTES = 64 * 1024
FLUSH_SECONDS = 2
LINGER_SECONDS = 600
"""How long a dropped client has to read its cursors."""
DELTA_TYPES = frozenset({"text.delta", "reasoning.delta", "tool.output"})


class Connection:
    """Its owner enters it as a context manager, and closes the channel afterwards."""

    def __init__(self, channel: Channel, hello: Hello, *, sole_client: bool = False) -> None:
        """A sole client holds nobody up, so only `MAX_QUEUED_BYTES` drops it."""
        self.hello = hello
        self.dropped = False
        self._channel = channel
        self._sole_client = sole_client
        self._inbox: deque[bytes] = deque()
        self._arrived = asyncio.Event()
        self._taken = asyncio.Event()
        self._outbox = Outbox()
        self._has_mail = asyncio.Event()
        self._has_room = asyncio.Event()
        self._deadline: asyncio.TimerHandle | None = None
        self._closing = False
        self._ended = False

    async def __aenter__(self) -> Self:
        self._reader = asyncio.create_task(self._read())
        self._writer = asyncio.create_task(self._write())
        return self

    async def __aexit__(self, error_type: object, *_: object) -> None:
        self.end()
        try:
            if error_type is not asyncio.CancelledError:
                seconds = LINGER_SECONDS if self.dropped else FLUSH_SECONDS
                await asyncio.wait([self._writer], timeout=seconds)
        finally:
            self._writer.cancel()
            self._reader.cancel()
            await asyncio.wait([self._reader, self._writer])

    async def receive(self) -> bytes | None:
        """The next message's body; None at the end."""
        while not self._inbox and not self._ended:
            self._arrived.clear()
            await self._arrived.wait()
        self._taken.set()
        return self._inbox.popleft() if self._inbox else None

    def send(self, message: Json) -> None:
        """Queue one JSON-RPC message."""
        if message.get("method") != "agent/event":
            self._queue(message)
            return
        event = message["params"]
        if event["type"] not in DELTA_TYPES:
            self._queue(message, event["agentId"], event["seq"])
            return
        stream = (event["type"], event.get("turnId"), event.get("callId"))
        delta = Delta(
            stream, event["text"], lambda text: {**message, "params": {**event, "text": text}}
        )
        self.send_delta(event["agentId"], event["seq"], delta)

    def send_delta(self, agent_id: str, seq: int, delta: Delta) -> None:
        """Queue streamed text, in whatever shape the front end gives it."""
        self._queue(delta, agent_id, seq)

    async def drained(self) -> None:
        """Wait until the client has room for more, or is gone."""
        while self._outbox.size >= MERGE_FROM_BYTES // 2 and not self._closing:
            self._has_room.clear()
            await self._has_room.wait()

    def end(self, farewell: str | None = None) -> None:
        """Take nothing more in either direction. What is queued is still written."""
        if self._closing:
            return
        if farewell:
            self._outbox.put({"jsonrpc": "2.0", "method": farewell, "params": {}})
        self._closing = self._ended = True
        self._call_off_deadline()
        self._inbox.clear()
        for event in (self._arrived, self._taken, self._has_mail, self._has_room):
            event.set()

    async def close(self) -> None:
        self.end()

    def _queue(self, content: Json | Delta, agent_id: str = "", seq: int = 0) -> None:
        if self._closing:
            return
        try:
            if agent_id or isinstance(content, Delta):
                self._outbox.put_event(agent_id, seq, content)
            else:
                self._outbox.put(content)
        except AgentlsError as error:
            logger.error("Not sent: %s", error.message)
            if isinstance(content, dict) and "method" not in content:
                self._outbox.put({"jsonrpc": "2.0", "id": content["id"], "error": error.to_reply()})
        self._has_mail.set()
        if self._outbox.size > MAX_QUEUED_BYTES:
            self._drop()
        elif self._outbox.size > BEHIND_BYTES and not (self._deadline or self._sole_client):
            self._deadline = asyncio.get_running_loop().call_later(BEHIND_SECONDS, self._drop)

    def _drop(self) -> None:
        logger.warning("Dropped a client that is %d bytes behind", self._outbox.size)
        self.dropped = True
        params = {"cursors": self._outbox.discard()}
        self._outbox.put({"jsonrpc": "2.0", "method": "connection/dropped", "params": params})
        self.end()

    def _call_off_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    async def _read(self) -> None:
        try:
            # Reading goes on after the end: a client that is stuck writing would never read.
            while (body := await self._channel.read()) is not None:
                if self._closing:
                    await asyncio.sleep(0)
                    continue
                self._inbox.append(body)
                self._arrived.set()
                self._taken.clear()
                await self._taken.wait()
        except FramingError as error:
            logger.warning("Closing a connection: %s", error.message)
            self.send({"jsonrpc": "2.0", "id": None, "error": error.to_reply()})
        except OSError as error:
            logger.debug("Lost a client: %s", error)
        finally:
            self._ended = True
            self._arrived.set()

    async def _write(self) -> None:
        with contextlib.suppress(OSError):
            while self._outbox.size or not self._closing:
                await self._has_mail.wait()
                self._has_mail.clear()
                while bodies := self._outbox.take(WRITE_BYTES):
                    if self._outbox.size <= BEHIND_BYTES:
                        self._call_off_deadline()
                    await self._channel.write(bodies)
                    self._has_room.set()
        self.end()
