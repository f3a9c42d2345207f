"""The one setting that crosses: which branch of a known remote a new branch follows. Blocking."""

import re
from collections.abc import Iterable
from pathlib import Path

from agentls.workspace.git.program import Git

_FOLLOWS = re.compile(r"branch\..+\.(remote|merge)")
_BRANCH = re.compile(r"refs/heads/\S+")

Settings = set[tuple[str, str]]


def read(git: Git, file: Path) -> Settings:
    rows = (
        git.fields("config", "--file", str(file), "--no-includes", "-lz") if file.exists() else []
    )
    return {(key, value) for key, _, value in (row.partition("\n") for row in rows)}


def has_more(before: Settings, after: Settings) -> bool:
    """Whether anything else has changed. A deleted branch takes its settings along."""
    added = (key for key, _ in after - before if not _FOLLOWS.fullmatch(key))
    return any(added) or any(not key.startswith("branch.") for key, _ in before - after)


def carry(git: Git, before: Settings, after: Settings, created: Iterable[str]) -> None:
    settings, known = dict(after), dict(before)
    for name in created:
        section = f"branch.{name.removeprefix('refs/heads/')}"
        remote, branch = (settings.get(f"{section}.{key}", "") for key in ("remote", "merge"))
        if (remote == "." or f"remote.{remote}.url" in known) and _BRANCH.fullmatch(branch):
            git("config", "--replace-all", "--", f"{section}.remote", remote)
            git("config", "--replace-all", "--", f"{section}.merge", branch)
