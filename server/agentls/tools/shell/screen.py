"""What a terminal would show of a stream: no colours, and of a redrawn line its last state."""

import re

ROWS = 100
"""How far up a program may move to redraw."""
COLUMNS = 2**16
_MAX_UNFINISHED_CHARS = 2000
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_MOVE = r"\r+|\x08|\x1b\[\d{0,4}[ABCDEFGJK]"
_MOVES = re.compile(f"({_MOVE})")
_ALL_CODES = re.compile(rf"{_ESCAPE}|{_CONTROL}|\r(?=\n)")
_OTHER_CODES = re.compile(
    rf"(?=[\x00-\x08\x0b-\x1f\x7f-\x9f])(?:\r(?=\n)|(?!{_MOVE})(?:{_ESCAPE}|.))"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")
_ORDINARY = bytes([9, 10, *range(32, 127)])


def plain(text: str) -> str:
    """For a stream that cannot take anything back: each redraw is a line of its own."""
    return _ALL_CODES.sub("", text).replace("\r", "\n")


def rendered(text: str) -> str:
    screen = Screen()
    return screen.feed(text) + screen.flush()


class Screen:
    def __init__(self) -> None:
        self._rows = [""]
        self._row = self._column = 0
        self._unfinished = ""

    def feed(self, text: str) -> str:
        """Returns what has scrolled out of reach."""
        text, self._unfinished = self._unfinished + text, ""
        if unfinished := _UNFINISHED.search(text, max(0, len(text) - _MAX_UNFINISHED_CHARS)):
            text, self._unfinished = text[: unfinished.start()], unfinished[0]
        is_ordinary = text.isascii() and not text.encode().translate(None, _ORDINARY)
        pieces = [text] if is_ordinary else _MOVES.split(_OTHER_CODES.sub("", text))
        gone = []
        for index, piece in enumerate(pieces):
            if index % 2:
                self._move(piece)
            elif piece:
                gone.append(self._print(piece))
        return "".join(gone)

    def flush(self) -> str:
        """All that is still in reach. The screen starts anew."""
        rows, self._rows, self._row, self._column = self._rows, [""], 0, 0
        return "\n".join(rows)

    def _print(self, text: str) -> str:
        # Below the last row nothing is overwritten, so many lines can go by as one.
        *over, text = text.split("\n", len(self._rows) - self._row)
        for line in over:
            self._write(line)
            self._row, self._column = self._row + 1, 0
        if self._row == len(self._rows):
            self._rows += text.rsplit("\n", ROWS)
            self._row, self._column = len(self._rows) - 1, len(self._rows[-1])
        else:
            self._write(text)
        if len(self._rows[self._row]) > COLUMNS:
            return self.flush()
        if (extra := len(self._rows) - ROWS) <= 0:
            return ""
        gone, self._rows, self._row = self._rows[:extra], self._rows[extra:], self._row - extra
        return "\n".join([*gone, ""])

    def _write(self, text: str) -> None:
        if text:
            old, end = self._rows[self._row], self._column + len(text)
            self._rows[self._row] = old[: self._column].ljust(self._column) + text + old[end:]
            self._column = end

    def _move(self, code: str) -> None:
        code = {"\r": "\x1b[G", "\b": "\x1b[D"}.get(code[0], code)
        letter, number = code[-1], int(code[2:-1] or 0)
        steps, line = max(number, 1), self._rows[self._row]
        if letter in "AF":
            self._row = max(0, self._row - steps)
        elif letter in "BE":
            self._row = min(len(self._rows) - 1, self._row + steps)
        elif letter in "CD":
            self._column += steps if letter == "C" else -steps
            self._column = max(0, min(self._column, COLUMNS))
        elif letter == "K" or (letter == "J" and not number):
            right = " " * self._column + line[self._column :] if number == 1 else ""
            self._rows[self._row] = right.rstrip() if number else line[: self._column]
            if letter == "J":
                del self._rows[self._row + 1 :]
        if letter in "EFG":
            self._column = steps - 1 if letter == "G" else 0
