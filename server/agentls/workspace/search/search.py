"""Finding files and text with ripgrep, in an agent's view rather than on the bare disk."""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk import disk
from agentls.workspace.search.ripgrep import ripgrep
from agentls.workspace.search.scope import Scope, Stillness
from agentls.workspace.text.form import decode, is_binary

MAX_MATCHES = 10_000
MAX_NAMES = 200_000
MAX_NAMES_WHEN_QUICK = 20_000
MAX_LINE_BYTES = 300
# Its notice about a binary file has no NUL, and so stands before the next name.
_LINE = re.compile(rb"(?:[^\0]*: (?:binary file|WARNING)[^\n\0]*\n)?([^\0]*)\0(\d+)([:-])(.*)\n")
_CUT = re.compile(r" \[\.\.\. [^]]*\]$")


class Line(NamedTuple):
    name: str
    """From the scope's root."""
    number: int
    text: str
    matches: bool


async def list_files(
    scope: Scope, glob: str | None, *, quick: bool = False
) -> tuple[list[str], bool]:
    """The sorted names from the root, and whether they are all."""
    return await asyncio.to_thread(_list, scope, glob, MAX_NAMES_WHEN_QUICK if quick else MAX_NAMES)


async def search(
    scope: Scope, pattern: str, options: Sequence[str], glob: str | None
) -> tuple[list[Line], bool]:
    """The lines in order of name and number, and whether they are all."""
    arguments = [
        *("--null", "--line-number", "--with-filename", "--no-heading", "--crlf"),
        *("--no-context-separator", f"--max-columns={MAX_LINE_BYTES}", "--max-columns-preview"),
        *(*options, f"--regexp={pattern}"),
    ]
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
    complete = True
    if start := scope.walk_start():
        walk = [*arguments, *scope.walk_options(), *_narrowing(glob), "--", start]
        found, complete = _matches(walk, scope.root, home, on_disk)
        for name, group in groupby(found, key=lambda line: line.name):
            some = list(group)
            lines += some if stillness.above(name) else _confirmed(scope.root / name, some)
    if added := [(n, c) for n, c in scope.added() if wanted(n) and not is_binary(c.data)]:
        scope.locations.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="search-", dir=scope.locations.state) as folder:
            for index, (_, content) in enumerate(added):
                Path(folder, str(index)).write_bytes(content.data)
            walk = [*arguments, "--no-ignore", "."]
            found, whole = _matches(walk, Path(folder), home, lambda name: added[int(name)][0])
        lines, complete = lines + found, complete and whole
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
                text = decode(match[4]).removesuffix("\r")
                lines.append(Line(name, int(match[2]), text, match[3] == b":"))
        return done if len(lines) < MAX_MATCHES else None

    return lines, ripgrep(arguments, folder, home, take)


def _confirmed(path: Path, lines: list[Line]) -> Iterator[Line]:
    """Those that the file really has, when it is opened without following a link."""
    found = {line.number: line for line in lines}
    with (
        suppress(OSError),
        disk.open_folder(path.parent) as folder,
        disk.open_file(folder, path.name) as file,
    ):
        for number, data in zip(range(1, max(found) + 1), file, strict=False):
            if (line := found.get(number)) and decode(data).startswith(_CUT.sub("", line.text)):
                yield line


def _narrowing(glob: str | None) -> list[str]:
    """Only for speed. ripgrep's own `--glob` would also bring in ignored files."""
    if not glob or not (suffix := re.search(r"\*\.[a-z0-9]+$", glob, re.IGNORECASE)):
        return []
    either_case = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in suffix[0])
    return [f"--type-add=wanted:{either_case}", "--type=wanted"]
