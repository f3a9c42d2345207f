"""Output that is too long for a result, kept in the agent's /tmp for it to search."""

import os
from contextlib import suppress
from io import FileIO
from pathlib import Path

from agentls.workspace.files import Files

MAX_HELD_BYTES = 2**16
MAX_SAVED_BYTES = 32 * 2**20
MAX_FILES = 8
"""For each agent. The oldest goes first."""
_PATTERN = "output-????????.txt"


class SavedOutput:
    def __init__(self, files: Files, *, in_sandbox: bool) -> None:
        self._files = files
        self._in_sandbox = in_sandbox
        self._start()

    def add(self, data: bytes) -> None:
        room = MAX_SAVED_BYTES - self._written - len(self._held)
        self._whole &= len(data) <= room
        self._held += b"" if self._failed else data[:room]
        if len(self._held) > MAX_HELD_BYTES:
            self._write()

    def finish(self, *, needed: bool) -> str:
        """Where it is, as the end of a sentence. What is added next goes to another file."""
        if needed and not self._failed:
            self._write()
        if self._file:
            self._file.close()
        where = ""
        if needed and self._written:
            what = "All of it is" if self._whole else f"The first {self._written:,} bytes are"
            name = self._files.show(self._path) if self._in_sandbox else self._path
            where = f". {what} in {name}, for search_dir or view_file"
        self._start()
        return where

    def _start(self) -> None:
        self._path = self._files.tmp / f"output-{os.urandom(4).hex()}.txt"
        self._file: FileIO | None = None
        self._held = bytearray()
        self._written = 0
        self._whole, self._failed = True, False

    def _write(self) -> None:
        try:
            if not self._file:
                self._files.scratch.prepare()
                _remove_oldest(self._files.tmp)
                # Only as a new file, since a command can put links in this folder.
                self._file = FileIO(self._path, "x")
            written = self._file.write(self._held)
        except OSError:
            written = 0
        self._written += written
        if written < len(self._held):
            self._whole, self._failed = False, True
        self._held.clear()


def _remove_oldest(folder: Path) -> None:
    with suppress(OSError):
        found = sorted(folder.glob(_PATTERN), key=lambda path: -path.lstat().st_mtime_ns)
        for path in found[MAX_FILES - 1 :]:
            path.unlink()
