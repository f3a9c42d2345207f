"""The lines that a person types while output goes on."""

import re

MAX_CHARS = 100_000
_KEY_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.)?")
_LAST_WORD = re.compile(r"\S*\s*\Z")


class LineInput:
    def __init__(self) -> None:
        self.unsent = ""

    def feed(self, keys: str) -> str:
        """What Enter has ended, if anything. Lines that are pasted together stay together."""
        lines = []
        for key in _KEY_SEQUENCE.sub("", keys):
            if key in "\r\n":
                lines.append(self.unsent)
                self.unsent = ""
            elif key in "\x7f\b":
                self.unsent = self.unsent[:-1]
            elif key == "\x15":  # Ctrl-U
                self.unsent = ""
            elif key == "\x17":  # Ctrl-W
                self.unsent = _LAST_WORD.sub("", self.unsent, count=1)
            elif (key >= " " or key == "\t") and len(self.unsent) < MAX_CHARS:
                self.unsent += key
        return "\n".join(lines).strip()
