"""A document's text, addressed as LSP does it."""

import re
from bisect import bisect_right
from itertools import accumulate

from lsprotocol.types import Position, Range, TextEdit

from agentls.workspace.text.form import plain

CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
# `str.splitlines`, which pygls uses, also breaks at a form feed and at U+2028.
_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]+")


class Text:
    def __init__(self, raw: str, encoding: str) -> None:
        self._lines: list[str] = _LINE.findall(raw)
        self._codec, self._unit = CODE_UNITS[encoding]
        self._raw: str | None = raw
        self._starts: list[int] = []

    @property
    def raw(self) -> str:
        if self._raw is None:
            self._raw = "".join(self._lines)
        return self._raw

    def replace(self, span: Range, new: str) -> None:
        start, end = sorted((span.start, span.end))
        # With a line to spare on each side, since an edit can join a CR and an LF into one break.
        first, last = max(min(start.line, len(self._lines)) - 1, 0), end.line + 2
        window = "".join(self._lines[first:last])
        before, after = window[: self._offset(start, first)], window[self._offset(end, first) :]
        self._lines[first:last] = _LINE.findall(before + new + after)
        self._raw, self._starts = None, []

    def position(self, offset: int) -> Position:
        starts = self._line_starts()
        line = bisect_right(starts, offset) - 1
        if line == len(self._lines) and line and self._lines[-1][-1] not in "\r\n":
            line -= 1
        before = self.raw[starts[line] : offset].encode(self._codec, "surrogatepass")
        return Position(line, len(before) // self._unit)

    def range(self, start: int, end: int) -> Range:
        return Range(self.position(start), self.position(end))

    def edit(self, start: int, end: int, new: str) -> TextEdit:
        """LSP has no position between a CR and its LF, so such an edit takes in both."""
        if start and self.raw.startswith("\r\n", start - 1):
            start, new = start - 1, "\r" + new
        if end and self.raw.startswith("\r\n", end - 1):
            end, new = end + 1, new + "\n"
        return TextEdit(self.range(start, end), new)

    def of_lines(self, first: int, last: int) -> Range:
        """The text of these lines (from 0), without the space around it."""
        starts = self._line_starts()
        first = max(min(first, len(self._lines) - 1), 0)
        covered = "".join(self._lines[first : max(first, last) + 1]).rstrip()
        indent = len(covered) - len(covered.lstrip())
        return self.range(starts[first] + indent, starts[first] + len(covered))

    def find(self, quote: str, line: int) -> tuple[int, int] | None:
        """Where `quote` starts on this line (from 0), with any line ends. None unless just once."""
        if not quote or not 0 <= line < len(self._lines):
            return None
        start = self._line_starts()[line]
        window = "".join(self._lines[line : line + quote.count("\n") + 1])
        pattern = r"\r?\n".join(map(re.escape, plain(quote).split("\n")))
        found = [m for m in re.finditer(pattern, window) if m.start() < len(self._lines[line])]
        return (start + found[0].start(), start + found[0].end()) if len(found) == 1 else None

    def line_end(self, line: int) -> str:
        """How this line ends, or else the one above."""
        near = self._lines[max(line - 1, 0) : line + 1]
        ended = [each for each in near if each.endswith("\n")]
        return "\r\n" if ended and ended[-1].endswith("\r\n") else "\n"

    def _line_starts(self) -> list[int]:
        if not self._starts:
            self._starts = list(accumulate(map(len, self._lines), initial=0))
        return self._starts

    def _offset(self, position: Position, first: int) -> int:
        """From the start of line `first`. A column past a line's end means its end."""
        before = sum(map(len, self._lines[first : position.line]))
        if position.line >= len(self._lines):
            return before
        units = self._lines[position.line].rstrip("\r\n").encode(self._codec, "surrogatepass")
        cut = position.character * self._unit
        while self._unit == 1 and 0 < cut < len(units) and units[cut] & 0xC0 == 0x80:
            cut -= 1  # Inside a character.
        return before + len(units[:cut].decode(self._codec, "surrogatepass"))
