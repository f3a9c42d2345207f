"""Where a search or a listing looks, and what it leaves out."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agentls.config.locations import Locations
from agentls.workspace.disk import disk
from agentls.workspace.disk.globs import compile_globs
from agentls.workspace.disk.ignore import ALWAYS_IGNORED, Ignores, repository_top
from agentls.workspace.disk.listing import Hidden, Overrides
from agentls.workspace.disk.paths import FileError, relative

CLOCK_SLACK_NS = 2 * 10**9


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

    def walk_start(self) -> str | None:
        """As ripgrep is told it; None if the disk has nothing there."""
        if (status := disk.status_of(self.path)) is None:
            return None
        if not stat.S_ISDIR(status.st_mode) and not stat.S_ISREG(status.st_mode):
            raise FileError(f"{self.path.name} is not a regular file or a folder.")
        return "." if self.start == "." else f"./{self.start}"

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
            pattern = compile_globs(_readings(glob), glob.islower()) if glob else None
        except ValueError as error:
            raise FileError(f"{error}.") from None
        prefix = f"{self.start}/"

        def wanted(name: str) -> bool:
            if pattern and not (pattern.match(name) or pattern.match(name.removeprefix(prefix))):
                return False
            return not (self.hidden and self.hidden(self.root / name))

        return wanted


def _readings(glob: str) -> tuple[str, ...]:
    """Brackets may also be part of a name, as in `app/[id]/page.tsx`."""
    if "[" not in glob:
        return (glob,)
    literal = re.sub(r"(?<!\\)[][]", r"\\\g<0>", glob)
    return (glob, literal, f"{literal}/") if glob.endswith("]") else (glob, literal)


class Stillness:
    """ripgrep opens paths by name, so a link swapped in during its walk could lead it outside.

    Any such swap moves a folder's change time. What is found below one must be checked again.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._since = time.time_ns() - CLOCK_SLACK_NS
        self._still: dict[str, bool] = {}

    def above(self, name: str) -> bool:
        """Ask once the walk has ended."""
        folder = name.rpartition("/")[0]
        if folder not in self._still:
            self._still[folder] = (not folder or self.above(folder)) and self._is_still(folder)
        return self._still[folder]

    def _is_still(self, folder: str) -> bool:
        try:
            status = os.lstat(os.path.join(self._root, folder or "."))
        except OSError:
            return False
        return stat.S_ISDIR(status.st_mode) and status.st_ctime_ns < self._since
