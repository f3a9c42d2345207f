"""The messages that one client has yet to read."""

import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from agentls.system.bounded import drop_oldest
from agentls_protocol.errors import AgentlsError
from agentls_protocol.framing import MAX_MESSAGE_BYTES
from agentls_protocol.wire import Json

MERGE_FROM_BYTES = 256 * 1024
"""A client that is this far behind gets its deltas merged."""
MAX_MERGED_CHARACTERS = 256 * 1024
MAX_CURSORS = 10_000

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


@dataclass(frozen=True, slots=True)
class Delta:
    """A piece of text that may be joined to the piece before it."""

    stream: tuple[str | None, ...]
    text: str
    render: Callable[[str], Json]
    """The message for a joined text that ends with this piece."""


@dataclass(slots=True)
class _Entry:
    body: bytes
    size: int
    agent_id: str | None = None
    seq: int = 0
    delta: Delta | None = None
    text: str = ""


class Outbox:
    def __init__(self) -> None:
        self.size = 0
        self._entries: deque[_Entry] = deque()
        self._last: dict[str, _Entry] = {}
        self._cursors: dict[str, int] = {}

    def put(self, message: Json) -> None:
        """Raises `AgentlsError` for a message that cannot be sent."""
        body = _serialise(message)
        # Text must not overtake a message that might describe it, such as a snapshot.
        self._last.clear()
        self._append(_Entry(body, len(body)))

    def put_event(self, agent_id: str, seq: int, content: Json | Delta) -> None:
        """Agents are independent, so a delta joins its agent's last one across the others'."""
        if not isinstance(content, Delta):
            body = _serialise(content)
            entry = _Entry(body, len(body), agent_id, seq)
        elif self._merge(agent_id, seq, content):
            return
        else:
            body = _serialise(content.render(content.text))
            entry = _Entry(body, len(body), agent_id, seq, content, content.text)
        self._last[agent_id] = entry
        self._append(entry)
        if agent_id not in self._cursors:
            self._cursors[agent_id] = max(seq - 1, 0)
            drop_oldest(self._cursors, MAX_CURSORS)

    def take(self, limit: int) -> list[bytes]:
        """The oldest messages, about `limit` bytes of them. They now count as written."""
        bodies = []
        while self._entries and limit > 0:
            entry = self._entries.popleft()
            self.size -= entry.size
            limit -= entry.size
            if entry.agent_id is not None:
                self._cursors.pop(entry.agent_id, None)  # The least recent one goes first.
                self._cursors[entry.agent_id] = entry.seq
                if self._last.get(entry.agent_id) is entry:
                    del self._last[entry.agent_id]
            if entry.delta and not entry.body:
                entry.body = _serialise(entry.delta.render(entry.text))
            bodies.append(entry.body)
        return bodies

    def discard(self) -> dict[str, int]:
        """Forget what is queued. Returns, by agent, the last `seq` that was written."""
        self._entries.clear()
        self._last.clear()
        self.size = 0
        return self._cursors

    def _append(self, entry: _Entry) -> None:
        self._entries.append(entry)
        self.size += entry.size

    def _merge(self, agent_id: str, seq: int, delta: Delta) -> bool:
        last = self._last.get(agent_id) if self.size >= MERGE_FROM_BYTES else None
        if last is None or last.delta is None or last.delta.stream != delta.stream:
            return False
        if seq <= last.seq or len(last.text) + len(delta.text) > MAX_MERGED_CHARACTERS:
            return False
        last.body, last.seq, last.delta = b"", seq, delta
        last.text += delta.text
        last.size += len(delta.text)
        self.size += len(delta.text)
        return True


def _serialise(message: Json) -> bytes:
    try:
        body = _encode(message).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise AgentlsError("internal", f"A message is not valid JSON: {error}") from None
    if len(body) > MAX_MESSAGE_BYTES:
        raise AgentlsError("too_large", f"A message would be over {MAX_MESSAGE_BYTES} bytes.")
    return body
