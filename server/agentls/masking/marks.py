"""What stands in for a secret, and the way back from it."""

import hmac
import os
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentls.masking.shapes import Span
from agentls.system.bounded import drop_oldest

MARK = re.compile(r"\[masked:[0-9a-f]{8}\]")
MAX_REMEMBERED = 20_000
KEY_BYTES = 32
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class Marks:
    """The same text always gets the same mark, so prompt caches hold, also across restarts."""

    def __init__(self, key_file: Path) -> None:
        self._key_file = key_file
        self._lock = threading.Lock()
        self._originals: dict[str, str] = {}

    def put(self, text: str, spans: Iterable[Span]) -> str:
        """Line by line, so that the lines keep their numbers."""
        merged: list[list[int]] = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        pieces: list[str] = []
        done = 0
        for start, end in merged:
            pieces += text[done:start], _LINE.sub(self._mark, text[start:end])
            done = end
        return "".join([*pieces, text[done:]])

    def original(self, mark: str) -> str | None:
        return self._originals.get(mark)

    def _mark(self, secret: re.Match[str]) -> str:
        with self._lock:
            mark = f"[masked:{hmac.digest(self._key, secret[0].encode(), 'sha256')[:4].hex()}]"
            self._originals.pop(mark, None)
            self._originals[mark] = secret[0]
            drop_oldest(self._originals, MAX_REMEMBERED)
        return mark

    @cached_property
    def _key(self) -> bytes:
        """With a plain hash, whoever reads a mark could try passwords against it."""
        with suppress(OSError):
            if len(key := self._key_file.read_bytes()) == KEY_BYTES:
                return key
        key = os.urandom(KEY_BYTES)
        with suppress(OSError):
            self._key_file.touch(mode=0o600)
            self._key_file.write_bytes(key)
        return key
