"""A command's output in bounded memory: its head, its tail, and a file with what lay between."""

import codecs

from agentls.tools.shell.saved_output import SavedOutput
from agentls.tools.shell.screen import Screen, plain
from agentls.tools.truncate import MAX_CHARS, MAX_LINES

# Under the common rule's limits, so that the gate does not cut the note of our own cut.
KEPT_BYTES = MAX_CHARS // 2 - 2500
KEPT_LINES = MAX_LINES // 2 - 50


class Output:
    def __init__(self, saved: SavedOutput | None) -> None:
        self._saved = saved
        self._screen = Screen()
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._latest = ""

    def add(self, data: bytes) -> None:
        """No data stands for the end, where half a character must show too."""
        self._latest = self._decoder.decode(data, final=not data)
        self._keep(self._screen.feed(self._latest).encode())

    @property
    def latest(self) -> str:
        """What was last added, for clients that watch."""
        return plain(self._latest)

    def take(self) -> str:
        """What was added since the last call, as a terminal would show it."""
        self._keep(self._screen.flush().encode())
        kept, size = bytes(self._head + self._tail), self._size
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        cut = 0
        if size > len(kept) or kept.count(b"\n") > 2 * KEPT_LINES:
            head = b"".join(kept[:KEPT_BYTES].splitlines(keepends=True)[:KEPT_LINES])
            rest = kept[len(head) :][-KEPT_BYTES:]
            tail = b"".join(rest.splitlines(keepends=True)[-KEPT_LINES:])
            cut = size - len(head) - len(tail)
        where = self._saved.finish(needed=cut > 0) if self._saved else ""
        if cut:
            kept = head + f"\n[… {cut:,} bytes of output cut{where} …]\n".encode() + tail
        return kept.decode(errors="replace")

    def _keep(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._size += len(data)
        self._head += data[:room]
        self._tail += data[max(room, len(data) - KEPT_BYTES) :]
        del self._tail[:-KEPT_BYTES]
        if self._saved:
            self._saved.add(data)
