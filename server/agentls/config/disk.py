"""Reads configuration files, and remembers enough to tell cheaply when one has changed."""

import json
import os
import stat
from pathlib import Path

MAX_FILE_BYTES = 256 * 1024
MAX_FOLDER_ENTRIES = 1000

Stamp = tuple[int, int, int, int] | None


class BadFile(Exception):
    """A file that cannot be used, with the line at fault, counted from 1."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


def stamp(path: str | Path) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_text(path: Path) -> str:
    """With LF line ends and no BOM."""
    try:
        # Opening a pipe or a device could wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadFile("This is not a regular file.")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadFile(f"The file cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BadFile(f"The file is larger than {MAX_FILE_BYTES // 1024} KiB.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile("The file is not UTF-8. Save it as UTF-8.", line) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Disk:
    """Stamps each path before it is read, so that a change during a load is seen by the next."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp] = {}

    def watch(self, path: Path) -> bool:
        """Whether the path exists."""
        return self._stamps.setdefault(str(path), stamp(path)) is not None

    def read(self, path: Path) -> str:
        self.watch(path)
        return read_text(path)

    def entries(self, folder: Path) -> list[Path]:
        """Without hidden entries, which are editors' locks and swap files."""
        if not self.watch(folder):
            return []
        try:
            names = os.listdir(folder)
        except NotADirectoryError:
            return []
        except OSError as error:
            raise BadFile(f"The folder cannot be read: {error.strerror}.") from None
        if len(names) > MAX_FOLDER_ENTRIES:
            raise BadFile(f"The folder has more than {MAX_FOLDER_ENTRIES} entries.")
        return [folder / name for name in sorted(names) if not name.startswith(".")]

    @property
    def paths(self) -> list[Path]:
        return list(map(Path, self._stamps))

    def unchanged(self) -> bool:
        return all(stamp(path) == before for path, before in self._stamps.items())
