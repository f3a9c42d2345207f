"""Reading branches, tags, HEAD and the stash. Blocking."""

import re
from pathlib import Path

from agentls.workspace.git.layout import text_of
from agentls.workspace.git.program import Git, GitError

KEPT = "refs/agentls/kept/"
"""Holds each commit that would otherwise have lost its last name."""
STASH = "refs/stash"
CARRIED = ("refs/heads/", "refs/tags/", "refs/remotes/", "refs/notes/")
_NOT_SHARED = (KEPT, "refs/bisect/", "refs/rewritten/", "refs/worktree/")
_ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?"
_HEAD = re.compile(rf"ref: (refs/heads/[^\0- ]+)\n?|({_ID})\n?")
_LOGGED = re.compile(rf"^{_ID} ({_ID}) [^\t\n]*\t?([^\0\n]*)$", re.MULTILINE)


def listed(git: Git) -> tuple[dict[str, str], dict[str, str]]:
    """By name, the ids of the plain refs, and the targets of the symbolic ones."""
    lines = git("for-each-ref", "--format=%(refname) %(objectname) %(symref)").split("\n")[:-1]
    rows = [line.split(" ") for line in lines if not line.startswith(_NOT_SHARED)]
    plain = {name: id_ for name, id_, target in rows if not target}
    return plain, {name: target for name, _, target in rows if target}


def head(folder: Path) -> str:
    """A branch's full name, or an id."""
    if not (match := _HEAD.fullmatch(text_of(folder / "HEAD"))):
        raise GitError("HEAD is missing or damaged")
    return match[1] or match[2]


def heads(shared: Path) -> dict[Path, str]:
    """Of every checkout of a repository, by its folder."""
    folders = [*shared.glob("worktrees/*"), *([shared] if (shared / "index").exists() else [])]
    return {f: text_of(f / "HEAD").removeprefix("ref:").strip() for f in folders}


def is_branch(name: str) -> bool:
    return name.startswith("refs/")


def short(name: str) -> str:
    return name.split("/", 2)[-1] if is_branch(name) else name[:12]


def log(folder: Path, name: str) -> list[tuple[str, str]]:
    """The ids and messages of a reflog, oldest first."""
    return _LOGGED.findall(text_of(folder / "logs" / name))


def unnamed(git: Git, tips: list[str]) -> list[str]:
    """The commits up to these tips that no ref leads to, newest first."""
    feed = "".join(f"{tip}\n" for tip in tips)
    others = ("--not", f"--exclude={STASH}", "--glob=refs/*")
    return git("rev-list", "--topo-order", "--stdin", *others, feed=feed).split() if tips else []
