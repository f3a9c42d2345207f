"""Reading and changing an index by its entries, which git checks one by one. Blocking."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from agentls.workspace.git.program import Git, GitError, zero_ended

LOCK_SECONDS = 10
ORDINARY, SKIPPED, INTENDED = "H", "S", "N"

Entries = dict[str, str]
"""By path: a letter for its kind, then one line of mode, id and stage for each stage."""


def entries(git: Git, hidden: Callable[[str], bool] = lambda name: False) -> Entries:
    """The mark that a shadow puts on `hidden` files is left out."""
    found: Entries = {}
    for row in git.fields("ls-files", "-z", "--stage", "-t"):
        about, _, name = row.partition("\t")
        kind = SKIPPED if about[0] == SKIPPED and not hidden(name) else ORDINARY
        found[name] = f"{found.get(name, kind)}\n{about[2:]}"
    if found:
        nothing = git.id_of(b"", "tree")
        options = ("--cached", "--ita-invisible-in-index", "--name-only", "-z", "--no-renames")
        for name in found.keys() - git.fields("diff-index", *options, nothing):
            found[name] = INTENDED + found[name][1:]
    return found


def stages(entry: str | None) -> list[str]:
    return entry.split("\n")[1:] if entry else []


def blobs(entry: str | None) -> list[str]:
    """A submodule's commit is in another repository."""
    return [stage.split()[1] for stage in stages(entry) if not stage.startswith("160000")]


def change(git: Git, wanted: Mapping[str, str | None]) -> None:
    git, no_id = git.without_filters(), "0" * len(git.id_of(b""))
    rows = [f"0 {no_id} 0\t{name}" for name in wanted]
    kinds = {name: entry[0] for name, entry in wanted.items() if entry}
    for name in (name for name, kind in kinds.items() if kind != INTENDED):
        rows += (f"{stage}\t{name}" for stage in stages(wanted[name]))
    git("update-index", "-z", "--index-info", feed=zero_ended(rows))
    skip(git, [name for name, kind in kinds.items() if kind == SKIPPED])
    intended = [n for n, kind in kinds.items() if kind == INTENDED and (git.top / n).is_file()]
    with suppress(GitError):  # The entries are right without these two.
        git("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
    with suppress(GitError):
        if intended:
            options = ("--intent-to-add", "--force", "--pathspec-file-nul")
            git("add", *options, "--pathspec-from-file=-", feed=zero_ended(intended))


def skip(git: Git, names: Collection[str]) -> None:
    """Have git take these entries for their files, whatever the work tree holds."""
    if names:
        options = ("--skip-worktree", "-z", "--stdin")
        git.without_filters()("update-index", *options, feed=zero_ended(names))


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Takes git's own lock, and yields a copy of the index that replaces it if it was changed."""
    lock, copy = folder / "index.lock", folder / "index.agentls"
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise GitError(f"another git process holds {lock}") from None
            time.sleep(0.02)
    try:
        with suppress(FileNotFoundError):
            shutil.copy2(folder / "index", copy)
        before = _identity(copy)
        yield copy
        if _identity(copy) != before:
            os.replace(copy, folder / "index")
    finally:
        copy.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def _identity(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_ino, file.stat().st_mtime_ns) if file.exists() else None
