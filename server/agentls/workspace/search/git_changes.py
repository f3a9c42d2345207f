"""What a review reads: the changes since a commit, as one diff without the secret files."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.paths import printable
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.text.diff import unified
from agentls_protocol.errors import AgentlsError

MAX_DIFF_CHARS = 200_000
MAX_FILES = 1000
GIT = ("git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false")
DIFF = (
    *("-c", "core.quotePath=false", "diff", "--relative", "--no-color", "--no-renames"),
    *("--no-ext-diff", "--no-textconv", "--submodule=short"),
)
_SUBMODULE = "160000"
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Set inside a git hook."""


class GitChanges(NamedTuple):
    diff: str
    secret: list[str]
    """Changed, and left out as secret or `closed`."""
    over_limit: list[str]
    """Changed, with no room in the diff."""


def git_changes(
    root: Path,
    base: str | None,
    secrets: Sequence[str],
    closed: Callable[[Path], bool],
    env: Mapping[str, str],
) -> GitChanges:
    """Under `root`, since HEAD or since the branch left `base`; new files too. Blocks."""
    repository = _Repository(root, "", env)
    if base is not None:
        start = repository.git("merge-base", "--end-of-options", base, "HEAD").strip()
    else:
        start = repository.first_of("HEAD")
    prefix = repository.git("rev-parse", "--show-prefix").removesuffix("\n")
    match = Secrets.of(secrets).match

    def is_secret(change: _Change) -> bool:
        """A diff shows the old text too."""
        path, spellings = root / change.name, (change.name, prefix + change.name, change.own_name)
        if not (names := [known for known in spellings if match(known)]):
            return False
        if os.path.lexists(path) and any(match(known, path) for known in names):
            return True
        old = change.repository.output("cat-file", "blob", change.blob, check=False)
        return bool(old) and any(match(known, old) for known in names)

    secret, shown = list[str](), list[_Change]()
    for change in repository.changes(start):
        if is_secret(change) or closed(root / change.name):
            secret.append(change.name)
        else:
            shown.append(change)

    patches: dict[str, str] = {}
    tracked = (change for change in shown[:MAX_FILES] if not change.is_new)
    for (inner, since), group in groupby(tracked, lambda one: (one.repository, one.start)):
        patches |= inner.patches(since, [change.own_name for change in group])

    diff, over_limit = "", []
    for index, change in enumerate(shown):
        if index < MAX_FILES:
            part = _new_file(root, change.name) if change.is_new else patches.get(change.name, "")
            if len(diff) + len(part) <= MAX_DIFF_CHARS:
                diff += part
                continue
        over_limit.append(change.name)
    return GitChanges(printable(diff), [*map(printable, secret)], [*map(printable, over_limit)])


class _Change(NamedTuple):
    repository: "_Repository"
    start: str
    own_name: str
    is_new: bool

    @property
    def name(self) -> str:
        return self.repository.place + self.own_name

    @property
    def blob(self) -> str:
        return f"{self.start}:./{self.own_name}"


@dataclass(frozen=True, eq=False)
class _Repository:
    folder: Path
    place: str
    """From the root: empty, or a submodule's path and a slash."""
    env: Mapping[str, str]

    def output(self, *args: str, check: bool = True) -> bytes:
        try:
            done = subprocess.run(
                [*GIT, *args], cwd=self.folder, env=self.env, input=b"", capture_output=True
            )
        except OSError as error:
            raise AgentlsError("invalid_params", f"Cannot run git: {error.strerror}.") from None
        if check and done.returncode:
            reason = done.stderr.decode(errors="replace").strip() or "no common commit"
            raise AgentlsError("invalid_params", f"git cannot list the changes: {reason}")
        return done.stdout

    def git(self, *args: str, check: bool = True) -> str:
        return os.fsdecode(self.output(*args, check=check))

    def first_of(self, *commits: str) -> str:
        """The first that exists, or else the empty tree."""
        for commit in commits:
            if found := self.git(
                "rev-parse", "--verify", "-q", f"{commit}^{{commit}}", check=False
            ):
                return found.strip()
        return self.git("hash-object", "-t", "tree", "--stdin").strip()

    def changes(self, start: str) -> Iterator[_Change]:
        """Its own, then those inside its submodules."""
        listing = ("--raw", "--no-abbrev", "-z", "--ignore-submodules=none", start, "--")
        fields = self.git(*DIFF, *listing).split("\0")[:-1]
        submodules = {}
        for summary, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, mode, old, *_ = summary.removeprefix(":").split()
            if mode == _SUBMODULE and os.path.lexists(self.folder / name / ".git"):
                submodules[name] = (old, "HEAD") if old_mode == _SUBMODULE else ("HEAD",)
            yield _Change(self, start, name, is_new=False)
        for name in self.git("ls-files", "-zo", "--exclude-standard").split("\0")[:-1]:
            yield _Change(self, start, name, is_new=True)
        env = {key: value for key, value in self.env.items() if key not in _OF_ONE_REPOSITORY}
        for name, commits in submodules.items():
            inner = _Repository(self.folder / name, f"{self.place}{name}/", env)
            yield from inner.changes(inner.first_of(*commits))

    def patches(self, start: str, names: list[str]) -> dict[str, str]:
        sides = (f"--src-prefix=a/{self.place}", f"--dst-prefix=b/{self.place}")
        return _by_file(self.output(*DIFF, *sides, start, "--", *names))


def _by_file(diff: bytes) -> dict[str, str]:
    """A path also selects what is below it, so each patch is known by its own header."""
    patches: dict[str, str] = {}
    for patch in re.split(rb"(?m)^(?=diff --git )", diff)[1:]:
        both = patch.partition(b"\n")[0].removeprefix(b"diff --git ")
        side = both[: len(both) // 2]
        if side.startswith(b'"'):
            side = side[1:-1].decode("unicode_escape").encode("latin-1")
        name = os.fsdecode(side.removeprefix(b"a/"))
        patches[name] = patches.get(name, "") + patch.decode(errors="replace")
    return patches


def _new_file(root: Path, name: str) -> str:
    path = root / name
    if name.endswith("/"):
        return f"Folder {name} is new, and a git repository of its own\n"
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_DIFF_CHARS + 1)
    return f"Binary file {name} is new\n" if "\0" in text else unified(name, None, text)
