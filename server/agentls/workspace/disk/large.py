"""Reading the files that are too large to edit. Blocking."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from agentls.workspace.disk import disk

CHUNK_BYTES = 2**20


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    with (
        disk.explained(path),
        disk.open_folder(path.parent) as folder,
        folder.open(path.name) as file,
    ):
        yield file


def count_lines(file: BinaryIO) -> int:
    file.seek(0)
    count, last = 0, b"\n"
    for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
        count, last = count + chunk.count(b"\n"), chunk[-1:]
    return count + (last != b"\n")


def seek_line(file: BinaryIO, index: int) -> None:
    file.seek(0)
    while index and (chunk := file.read(CHUNK_BYTES)):
        if (found := chunk.count(b"\n")) >= index:
            file.seek(-len(chunk.split(b"\n", index)[-1]), 1)
            return
        index -= found


def read_line(file: BinaryIO, limit: int) -> bytes:
    """Up to `limit` bytes of the next line, whose rest is passed over."""
    line = rest = file.readline(limit)
    while rest and not rest.endswith(b"\n"):
        rest = file.readline(CHUNK_BYTES)
    return line.removesuffix(b"\n").removesuffix(b"\r")
