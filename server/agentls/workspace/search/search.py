"""Finding files and text with ripgrep, in an agent's view rather than on the bare disk."""

import asyncio
import codecs
import io
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk import disk
from agentls.workspace.disk.paths import FileError
from agentls.workspace.search.ripgrep import ripgrep
from agentls.workspace.search.scope import Scope, Stillness
from agentls.workspace.text.encoding import is_utf8
from agentls.workspace.text.form import decode, is_binary, plain
from agentls.workspace.text.window import window

MAX_MATCHES = 10_000
MAX_NAMES = 200_000
MAX_NAMES_WHEN_QUICK = 20_000
MAX_LINE_BYTES = 300
LEAD_CHARS = 100
"""Shown before a match that lies far into a long line."""
MAX_CONVERTED_BYTES = 64 * 2**20
"""Of files that are not UTF-8, for one search."""
_FORMAT = (
    *("--null", "--line-number", "--with-filename", "--no-heading", "--crlf", "--column"),
    *("--no-context-separator", f"--max-columns={MAX_LINE_BYTES}", "--max-columns-preview"),
)
# Its notice about a binary file has no NUL, and so stands before the next name.
_LINE = re.compile(
    rb"(?:[^\0]*: (?:binary file|WARNING)[^\n\0]*\n)?([^\0]*)\0(\d+)(?::(\d+):|-)(.*)\n"
)
# Bytes after an ASCII one that cannot start a UTF-8 character.
_NOT_UTF8 = r"(?-u:(?:^|[\x00-\x7f])(?:[\x80-\xc1\xf5-\xff]|[\xc2-\xf4](?:[^\x80-\xbf]|$)))"
_CUT = re.compile(r" \[\.\.\. [^]]*\]$")


class Line(NamedTuple):
    name: str
    """From the scope's root."""
    number: int
    text: str
    column: int
    """The byte, from 1, at which the first match starts; 0 for a line of context."""

    @property
    def matches(self) -> bool:
        return self.column > 0

    @property
    def is_off_the_match(self) -> bool:
        return self.column > MAX_LINE_BYTES - LEAD_CHARS and bool(_CUT.search(self.text))


async def list_files(
    scope: Scope, glob: str | None, *, quick: bool = False
) -> tuple[list[str], bool]:
    """The sorted names from the root, and whether they are all."""
    return await asyncio.to_thread(_list, scope, glob, MAX_NAMES_WHEN_QUICK if quick else MAX_NAMES)


async def search(
    scope: Scope, pattern: str, options: Sequence[str], glob: str | None
) -> tuple[list[Line], bool]:
    """The lines in order of name and number, and whether they are all."""
    arguments = [*_FORMAT, *options, f"--regexp={pattern}"]
    return await asyncio.to_thread(_search, scope, arguments, glob)


def _list(scope: Scope, glob: str | None, limit: int) -> tuple[list[str], bool]:
    wanted, stillness, complete = scope.filter(glob), Stillness(scope.root), True
    names: list[str] = []

    def take(data: bytes) -> int | None:
        whole, _, rest = data.rpartition(b"\0")
        found = (name.removeprefix("./") for name in os.fsdecode(whole).split("\0") if name)
        names.extend(name for name in found if name not in scope.replaced and wanted(name))
        return len(data) - len(rest) if len(names) < limit else None

    if start := scope.walk_start():
        arguments = ["--files", "--null", *scope.walk_options(), *_narrowing(glob), "--", start]
        complete = ripgrep(arguments, scope.root, scope.locations.home, take)
    names = [name for name in names if stillness.above(name) or disk.status_of(scope.root / name)]
    names += (name for name, _ in scope.added() if wanted(name))
    return sorted(names), complete


def _search(scope: Scope, arguments: list[str], glob: str | None) -> tuple[list[Line], bool]:
    wanted, stillness, home = scope.filter(glob), Stillness(scope.root), scope.locations.home

    def on_disk(name: str) -> str | None:
        return name if name not in scope.replaced and wanted(name) else None

    lines: list[Line] = []
    converted: dict[str, bytes] = {}
    complete = True
    if start := scope.walk_start():
        where = [*scope.walk_options(), *_narrowing(glob), "--", start]
        found, complete = _matches([*arguments, *where], scope.root, home, on_disk)
        # ripgrep reads only UTF-8 and UTF-16, so other files are searched again, as copies.
        foreign = [line for line in found if "\ufffd" in line.text]
        if not all(map(str.isascii, arguments)):
            probe = [*_FORMAT, "--max-count=1", f"--regexp={_NOT_UTF8}", *where]
            foreign += _matches(probe, scope.root, home, on_disk)[0]
        converted, whole = _converted(scope.root, {line.name for line in foreign})
        complete &= whole
        for name, group in groupby(found, key=lambda line: line.name):
            some = [] if name in converted else list(group)
            again = any(line.is_off_the_match for line in some) or not stillness.above(name)
            lines += _confirmed(scope.root / name, some) if some and again else some
    unsaved = [(n, c.data) for n, c in scope.added() if wanted(n) and not is_binary(c.data)]
    if added := [*converted.items(), *unsaved]:
        scope.locations.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="search-", dir=scope.locations.state) as folder:
            for index, (_, data) in enumerate(added):
                Path(folder, str(index)).write_bytes(decode(data).encode())
            walk = [*arguments, "--no-ignore", "."]
            found, whole = _matches(walk, Path(folder), home, lambda name: added[int(name)][0])
        for name, group in groupby(found, key=lambda line: line.name):
            some = list(group)
            if any(line.is_off_the_match for line in some):
                some = list(_centred(io.BytesIO(decode(dict(added)[name]).encode()), some))
            lines += some
        complete &= whole
    return sorted(lines), complete


def _matches(
    arguments: list[str], folder: Path, home: Path, name_of: Callable[[str], str | None]
) -> tuple[list[Line], bool]:
    lines: list[Line] = []
    names: dict[bytes, str | None] = {}

    def take(data: bytes) -> int | None:
        done = 0
        while match := _LINE.match(data, done):
            done = match.end()
            if match[1] not in names:
                names[match[1]] = name_of(os.fsdecode(match[1]).removeprefix("./"))
            if name := names[match[1]]:
                text = _line(match[4]).removesuffix("\r")
                lines.append(Line(name, int(match[2]), text, int(match[3] or 0)))
        return done if len(lines) < MAX_MATCHES else None

    return lines, ripgrep(arguments, folder, home, take)


def _line(data: bytes) -> str:
    return plain(data.decode(errors="replace"))


def _converted(root: Path, names: set[str]) -> tuple[dict[str, bytes], bool]:
    """Those of these files that are text but not UTF-8, and whether there was room for all."""
    found: dict[str, bytes] = {}
    room = MAX_CONVERTED_BYTES
    for name in sorted(names):
        with suppress(FileError):
            content = disk.read(root / name)
            if content and not is_utf8(content.data) and not is_binary(content.data):
                if (room := room - len(content.data)) < 0:
                    return found, False
                found[name] = content.data
    return found, True


def _confirmed(path: Path, lines: list[Line]) -> Iterator[Line]:
    """Those that the file really has, when it is opened without following a link."""
    with (
        suppress(OSError),
        disk.open_folder(path.parent) as folder,
        folder.open(path.name) as file,
    ):
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        file.seek(0)
        source = io.BytesIO(decode(file.read(disk.MAX_FILE_BYTES)).encode()) if wide else file
        yield from _centred(source, lines)


def _centred(source: Iterable[bytes], lines: list[Line]) -> Iterator[Line]:
    """Those that `source` has. A long one is shown around its match, not from its start."""
    found = {line.number: line for line in lines}
    for number, data in zip(range(1, max(found) + 1), source, strict=False):
        if (line := found.get(number)) and (text := _line(data)).startswith(
            _CUT.sub("", line.text)
        ):
            if line.is_off_the_match:
                start = max(0, len(_line(data[: line.column - 1])) - LEAD_CHARS)
                text = text.removesuffix("\n")
                start, end = window(text, start, start + MAX_LINE_BYTES)
                more = " […]" * (len(text) > end)
                line = line._replace(text=f"[from column {start + 1}] {text[start:end]}{more}")
            yield line


def _narrowing(glob: str | None) -> list[str]:
    """Only for speed. ripgrep's own `--glob` would also bring in ignored files."""
    if not glob or not (suffix := re.search(r"\*\.[a-z0-9]+$", glob, re.IGNORECASE)):
        return []
    either_case = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in suffix[0])
    return [f"--type-add=wanted:{either_case}", "--type=wanted"]
