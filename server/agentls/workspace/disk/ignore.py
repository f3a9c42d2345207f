"""Which files a project ignores: git's rules, with or without a repository. Blocking."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentls.config.locations import expand_home
from agentls.workspace.disk import disk
from agentls.workspace.disk.paths import FileError, relative

ALWAYS_IGNORED = (
    *("node_modules", "__pycache__", ".venv", ".tox", ".hg", ".svn", ".jj"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache"),
)
"""Names of folders."""
RULES_FILE = ".gitignore"


class _Rule(NamedTuple):
    pattern: re.Pattern[bytes]
    ignores: bool
    folders_only: bool


class _Rules:
    """One file's rules, for the names below `prefix`."""

    def __init__(self, prefix: str, data: bytes) -> None:
        self._skip = len(prefix)
        self._rules = list(_parse(data))[::-1]
        sources = (rule.pattern.pattern.removeprefix(b"(?ms)") for rule in self._rules)
        self._any = re.compile(b"|".join(sources) or b"(?!)", re.DOTALL)

    def decide(self, name: str, folder: bool) -> bool | None:
        encoded = os.fsencode(name[self._skip :])
        for rule in self._rules if self._any.match(encoded) else ():
            if (folder or not rule.folders_only) and rule.pattern.match(encoded):
                return rule.ignores
        return None


class Ignores:
    """Names are relative to `root`. Rules are read once: make another when they change."""

    def __init__(self, root: Path, home: Path) -> None:
        self._root, self._home = root, home
        top = repository_top(root, home)
        self._top = top or root
        self._prefix = "" if self._top == root else f"{relative(root, self._top)}/"
        self._rules: dict[str, list[_Rules]] = {}
        self._covered: dict[str, bool] = {"": False, ".": False}

    def ignores(self, name: str, *, folder: bool) -> bool:
        """By a rule for this entry itself. Enough for a walk that enters no ignored folder."""
        last = name.rpartition("/")[2]
        if last == ".git" or last.startswith(disk.TEMPORARY_PREFIX):
            return True
        if folder and last in ALWAYS_IGNORED:
            return True
        name = self._prefix + name
        for rules in self._rules_in(name.rpartition("/")[0]):
            if (decision := rules.decide(name, folder)) is not None:
                return decision
        return False

    def covers(self, name: str, *, folder: bool) -> bool:
        """Whether the entry or a folder above it is ignored."""
        if folder and name in self._covered:
            return self._covered[name]
        covered = self.covers(name.rpartition("/")[0], folder=True) or self.ignores(
            name, folder=folder
        )
        if folder:
            self._covered[name] = covered
        return covered

    def topmost(self, name: str) -> str:
        """The outermost ignored folder above an entry, or else the entry."""
        while self.covers(above := name.rpartition("/")[0], folder=True):
            name = above
        return name

    def _rules_in(self, folder: str) -> list[_Rules]:
        """Those that rank highest come first."""
        if folder not in self._rules:
            above = self._rules_in(folder.rpartition("/")[0]) if folder else self._general()
            data = _read(self._top / folder / RULES_FILE)
            own = [_Rules(f"{folder}/" if folder else "", data)] if data else []
            self._rules[folder] = own + above
        return self._rules[folder]

    def _general(self) -> list[_Rules]:
        files = [self._top / ".git/info/exclude", Path(os.path.realpath(_global_rules(self._home)))]
        return [_Rules("", data) for path in files if (data := _read(path))]


def repository_top(root: Path, home: Path) -> Path | None:
    """A repository in the user's home holds their dotfiles, and no project."""
    for folder in (root, *root.parents):
        if folder == home and root != home:
            break
        if os.path.lexists(folder / ".git"):
            return folder
    return None


def _global_rules(home: Path) -> Path:
    for settings in (home / ".gitconfig", home / ".config/git/config"):
        if settings.is_file():
            from dulwich.config import ConfigFile

            with suppress(OSError, ValueError, KeyError):
                named = ConfigFile.from_path(settings).get((b"core",), b"excludesfile")
                return expand_home(os.fsdecode(named), home)
    return home / ".config/git/ignore"


def _read(path: Path) -> bytes:
    try:
        content = disk.read(path) if os.path.lexists(path) else None
    except FileError:
        return b""
    return content.data.removeprefix(b"\xef\xbb\xbf") if content and content.is_file else b""


def _parse(data: bytes) -> Iterator[_Rule]:
    from dulwich.ignore import read_ignore_patterns, translate
    from dulwich.wildmatch import MalformedPattern

    for line in read_ignore_patterns(io.BytesIO(data)):
        # As in git, a malformed pattern matches nothing.
        with suppress(MalformedPattern):
            if body := line.removeprefix(b"!").rstrip(b"/"):
                yield _Rule(re.compile(translate(body)), line[:1] != b"!", line.endswith(b"/"))
