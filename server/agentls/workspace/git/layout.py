"""The repositories that a command can work in. Blocking."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.workspace.disk.paths import root_of
from agentls.workspace.disk.repository import git_folders
from agentls.workspace.git.program import Git, GitError

_WORK_TREE = re.compile(r'^\s*worktree\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Checkout:
    top: Path
    folder: Path
    """Holds its HEAD and its index."""

    @property
    def git(self) -> Git:
        return Git(self.folder, self.top)


@dataclass(frozen=True, slots=True)
class Repository:
    folder: Path
    """Holds what its checkouts share: objects, branches and settings."""
    checkouts: tuple[Checkout, ...]

    @property
    def git(self) -> Git:
        return self.checkouts[0].git

    @property
    def folders(self) -> list[Path]:
        return list(dict.fromkeys([self.folder, *(one.folder for one in self.checkouts)]))


def repositories(
    own: Sequence[Path], nested: Iterable[Path], roots: Sequence[Path]
) -> list[Repository]:
    """`own` are the work trees that hold the roots, and `nested` those inside them."""
    found: dict[Path, dict[Path, Checkout]] = {}
    for top in dict.fromkeys([*own, *nested]):
        if not (folders := git_folders(top)):
            continue
        checkout, shared = Checkout(top, folders[0]), folders[-1]
        is_ours = top in own or root_of(shared, [*roots, *found])
        is_usual = checkout.folder == shared or checkout.folder.parent == shared / "worktrees"
        if is_ours and is_usual and _belongs(checkout, roots) and _has_plain_files(shared):
            found.setdefault(shared, {}).setdefault(checkout.folder, checkout)
    return [Repository(folder, tuple(each.values())) for folder, each in found.items()]


def require_own_files(repository: Repository) -> None:
    """A command may have made it, and a link in it would lead the daemon anywhere."""
    pending = [str(repository.folder)]
    unread = {f"{folder}/{name}" for folder in repository.folders for name in ("hooks", "modules")}
    for folder in pending:
        with os.scandir(folder) as entries:
            for entry in (entry for entry in entries if entry.path not in unread):
                if entry.is_symlink():
                    raise GitError(f"{entry.path} is a link")
                if entry.is_dir() and not (
                    folder == f"{repository.folder}/objects" and len(entry.name) == 2
                ):
                    pending.append(entry.path)


def text_of(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if file.is_file() else ""


def _belongs(checkout: Checkout, roots: Sequence[Path]) -> bool:
    """Anybody can write a `.git` file. A folder outside the roots must name the work tree too."""
    top, folder = checkout.top, checkout.folder
    if folder == top / ".git" or root_of(folder, roots):
        return True
    names = [text_of(folder / "gitdir").strip().removesuffix(".git")]
    for settings in ("config", "config.worktree"):
        names += _WORK_TREE.findall(text_of(folder / settings))
    return any(name and os.path.realpath(folder / name) == str(top) for name in names)


def _has_plain_files(folder: Path) -> bool:
    return (folder / "objects").is_dir() and not (folder / "reftable").exists()
