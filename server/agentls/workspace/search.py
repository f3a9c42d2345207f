"""Finding files and text with ripgrep, in an agent's view rather than on the bare disk."""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agentls.config.locations import Locations
from agentls.workspace import disk
from agentls.workspace.globs import compile_globs
from agentls.workspace.ignore import ALWAYS_IGNORED, Ignores, repository_top
from agentls.workspace.listing import Hidden, Overrides
from agentls.workspace.paths import FileError, relative
from agentls.workspace.ripgrep import ripgrep
from agentls.workspace.text import decode, is_binary

MAX_MATCHES = 10_000
MAX_NAMES = 200_000
MAX_NAMES_WHEN_QUICK = 20_000
MAX_LINE_BYTES = 300
_LINE = re.compile(rb"([^\0]*)\0(\d+)([:-])([^\n]*)\n")
_BINARY_NOTICE = re.compile(rb"[^\0]*(?:binary file|WARNING: stopped searching)[^\n]*\n")


class Line(NamedTuple):
    name: str
    """From the scope's root."""
    number: int
    text: str
    matches: bool


@dataclass(frozen=True)
class Scope:
    root: Path
    path: Path
    """The file or folder to look in."""
    overrides: Overrides
    hidden: Hidden
    locations: Locations
    ignored_too: bool = False

    @cached_property
    def start(self) -> str:
        return relative(self.path, self.root) or "."

    @property
    def exists(self) -> bool:
        return bool(self.overrides.get(self.path, self.path.exists() or self.overrides))

    @property
    def is_folder(self) -> bool:
        own = self.overrides.get(self.path)
        return own.is_folder if own else not self.path.exists() or self.path.is_dir()

    @cached_property
    def replaced(self) -> dict[str, disk.Content | None]:
        names = {relative(path, self.root) or "": new for path, new in self.overrides.items()}
        return {name: new for name, new in names.items() if not (new and new.is_folder)}

    def added(self) -> Iterator[tuple[str, disk.Content]]:
        """Blocking. The overrides that a walk would have come to."""
        ignores = Ignores(self.root, self.locations.home)
        anyway = self.ignored_too or (self.replaced and ignores.covers(self.start, folder=True))
        for name, content in self.replaced.items():
            reached = anyway or name == self.start or not ignores.covers(name, folder=False)
            if reached and content and content.is_file:
                yield name, content

    def walk_options(self) -> list[str]:
        options = ["--hidden", "--no-ignore-dot", "--glob=!.git"]
        options.append(f"--glob=!{disk.TEMPORARY_PREFIX}*")
        if self.ignored_too:
            return [*options, "--no-ignore"]
        options += [f"--glob=!{name}/" for name in ALWAYS_IGNORED]
        if repository_top(self.root, self.locations.home) is None:
            # Rules above the root would be those of an unrelated repository.
            options += ["--no-require-git", "--no-ignore-parent"]
            if (rules := self.root / ".gitignore").is_file():
                options.append(f"--ignore-file={rules}")
        return options

    def filter(self, glob: str | None) -> Callable[[str], bool]:
        """A glob may be written from the root, or from the folder that is searched."""
        try:
            pattern = compile_globs((glob,), glob.islower()) if glob else None
        except ValueError as error:
            raise FileError(f"{error}.") from None
        prefix = f"{self.start}/"

        def wanted(name: str) -> bool:
            if pattern and not (pattern.match(name) or pattern.match(name.removeprefix(prefix))):
                return False
            return not (self.hidden and self.hidden(self.root / name))

        return wanted


async def list_files(
    scope: Scope, glob: str | None, *, quick: bool = False
) -> tuple[list[str], bool]:
    """The sorted names from the root, and whether they are all."""
    wanted, limit = scope.filter(glob), MAX_NAMES_WHEN_QUICK if quick else MAX_NAMES
    names: list[str] = []

    def take(data: bytes) -> int | None:
        whole, _, rest = data.rpartition(b"\0")
        found = (name.removeprefix("./") for name in os.fsdecode(whole).split("\0") if name)
        names.extend(name for name in found if name not in scope.replaced and wanted(name))
        return len(data) - len(rest) if len(names) < limit else None

    def run() -> tuple[list[str], bool]:
        complete = True
        if scope.path.exists():
            options = ["--files", "--null", *scope.walk_options(), *_narrowing(glob)]
            complete = ripgrep(
                [*options, "--", f"./{scope.start}".removesuffix("/.")],
                scope.root,
                scope.locations.home,
                take,
            )
        names.extend(name for name, _ in scope.added() if wanted(name))
        return sorted(names), complete

    return await asyncio.to_thread(run)


async def search(
    scope: Scope, pattern: str, options: Sequence[str], glob: str | None
) -> tuple[list[Line], bool]:
    """The lines in order of name and number, and whether they are all."""
    return await asyncio.to_thread(_search, scope, pattern, options, glob)


def _search(
    scope: Scope, pattern: str, options: Sequence[str], glob: str | None
) -> tuple[list[Line], bool]:
    wanted = scope.filter(glob)
    lines: list[Line] = []
    common = [
        *("--null", "--line-number", "--with-filename", "--no-heading", "--crlf"),
        *("--no-context-separator", f"--max-columns={MAX_LINE_BYTES}", "--max-columns-preview"),
        *(*options, f"--regexp={pattern}"),
    ]

    def run(arguments: list[str], folder: Path, name_of: Callable[[str], str | None]) -> bool:
        names: dict[bytes, str | None] = {}

        def take(data: bytes) -> int | None:
            done = 0
            while match := _LINE.match(data, done):
                done = match.end()
                if (raw := _without_notices(match[1])) not in names:
                    names[raw] = name_of(os.fsdecode(raw).removeprefix("./"))
                if name := names[raw]:
                    text = decode(match[4]).removesuffix("\r")
                    lines.append(Line(name, int(match[2]), text, match[3] == b":"))
            return done if len(lines) < MAX_MATCHES else None

        return ripgrep([*common, *arguments], folder, scope.locations.home, take)

    def on_disk(name: str) -> str | None:
        return name if name not in scope.replaced and wanted(name) else None

    added = [(n, c) for n, c in scope.added() if wanted(n) and not is_binary(c.data)]
    complete = True
    if added:
        scope.locations.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="search-", dir=scope.locations.state) as folder:
            for index, (_, content) in enumerate(added):
                Path(folder, str(index)).write_bytes(content.data)
            complete = run(["--no-ignore", "."], Path(folder), lambda n: added[int(n)][0])
    if scope.path.exists():
        start = f"./{scope.start}".removesuffix("/.")
        complete &= run(
            [*scope.walk_options(), *_narrowing(glob), "--", start], scope.root, on_disk
        )
    return sorted(lines), complete


def _without_notices(name: bytes) -> bytes:
    """ripgrep's notices about binary files have no NUL, so they end up before the next name."""
    notice = _BINARY_NOTICE.match(name) if b"\n" in name else None
    return name[notice.end() :] if notice else name


def _narrowing(glob: str | None) -> list[str]:
    """Only for speed. ripgrep's own `--glob` would also bring in ignored files."""
    if not glob or not (suffix := re.search(r"\*\.[a-z0-9]+$", glob, re.IGNORECASE)):
        return []
    either_case = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in suffix[0])
    return [f"--type-add=wanted:{either_case}", "--type=wanted"]
