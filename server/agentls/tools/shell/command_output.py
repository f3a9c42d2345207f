"""A command's output in bounded memory: its head, its tail, and how much lay between."""

import codecs
import re

from agentls.tools.truncate import MAX_CHARS, MAX_LINES

# Under the common rule's limits, so that the gate does not cut the note of our own cut.
KEPT_BYTES = MAX_CHARS // 2 - 2500
KEPT_LINES = MAX_LINES // 2 - 50

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?=\n)"
)


def plain(text: str) -> str:
    """Without the colours and control characters that a terminal would act on."""
    return _ESCAPES.sub("", text).replace("\r", "\n")


class Output:
    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def add(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._size += len(data)
        self._head += data[:room]
        self._tail += data[max(room, len(data) - KEPT_BYTES) :]
        del self._tail[:-KEPT_BYTES]

    def decode(self, data: bytes) -> str:
        """The next piece of the stream as text; a character may be split between pieces."""
        return plain(self._decoder.decode(data))

    def take(self) -> str:
        """What was added since the last call."""
        kept, size = bytes(self._head + self._tail), self._size
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        if size > len(kept) or kept.count(b"\n") + kept.count(b"\r") > 2 * KEPT_LINES:
            head = b"".join(kept[:KEPT_BYTES].splitlines(keepends=True)[:KEPT_LINES])
            rest = kept[len(head) :][-KEPT_BYTES:]
            tail = b"".join(rest.splitlines(keepends=True)[-KEPT_LINES:])
            if cut := size - len(head) - len(tail):
                kept = head + f"\n[… {cut:,} bytes of output cut …]\n".encode() + tail
        return plain(kept.decode(errors="replace"))
