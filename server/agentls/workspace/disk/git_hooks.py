"""What a repository's settings make git run or read, which may lie in its work tree. Blocking."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from agentls.config.locations import expand_home
from agentls.system.shell import find_git
from agentls.workspace.disk.disk import signature
from agentls.workspace.disk.repository import git_folders

GIT_SECONDS = 5
_KEYS = r"^(core\.(hookspath|fsmonitor)|include(if\..*)?\.path)$"
HOOKS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit"),
    *("prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout"),
    *("post-merge", "pre-push", "post-rewrite", "pre-auto-gc", "post-index-change"),
    *("reference-transaction", "sendemail-validate", "pre-receive", "update", "post-receive"),
    *("post-update", "proc-receive", "push-to-checkout"),
)


def hook_paths(top: Path, home: Path) -> set[Path]:
    """Real paths, which need not exist: hooks, their folders, and included settings."""
    if not (folders := git_folders(top)):
        return set()
    files = [folder / name for folder in folders for name in ("config", "config.worktree")]
    files += [home / ".gitconfig", home / ".config/git/config"]
    named = _named(top, home, _stamps(files))
    if included := [path for key, path in named if key.startswith("include")]:
        named = _named(top, home, _stamps([*files, *included]))
    paths = {path for key, path in named if key != "core.hookspath"}
    for folder in (folders[-1] / "hooks", *(p for key, p in named if key == "core.hookspath")):
        if top.is_relative_to(os.path.realpath(folder)):
            paths.update(folder / name for name in HOOKS)
            continue
        paths.add(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            paths.update(Path(entry.path) for entry in entries if entry.is_symlink())
    return {Path(os.path.realpath(path)) for path in paths}


def _stamps(files: Iterable[Path]) -> tuple[int, ...]:
    return tuple(signature(os.stat(file)) for file in files if os.path.isfile(file))


@lru_cache(maxsize=256)
def _named(top: Path, home: Path, stamps: tuple[int, ...]) -> list[tuple[str, Path]]:
    """`stamps` only tell the cache when the settings have changed."""
    if not (git := find_git()):
        return []
    argv = [git, "-c", "safe.directory=*", "config", "-z", "--show-origin", "--get-regexp", _KEYS]
    try:
        listed = subprocess.run(
            argv, cwd=top, env={"HOME": str(home)}, capture_output=True, timeout=GIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise OSError(f"git cannot read the settings of {top}") from None
    fields, named = os.fsdecode(listed.stdout).split("\0"), []
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = setting.partition("\n")
        base = (top / origin.removeprefix("file:")).parent if key.startswith("include") else top
        if value not in ("", "true", "false"):
            named.append((key, base / expand_home(value, home)))
    return named
