"""Changing a real repository, beside a user who may be at work in it. Blocking.

Nothing moves that somebody else has moved meanwhile, and no commit loses its last name.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from agentls.workspace.git import index, operations, refs
from agentls.workspace.git.delta import CheckoutDelta, Delta, Moves
from agentls.workspace.git.program import Git, GitError


def git_of(delta: Delta) -> Git:
    return _git(delta.checkouts[0])


def apply(delta: Delta, reason: str) -> None:
    """All of its refs move, or none does and this raises. `reason` goes into the reflogs."""
    git = git_of(delta)
    with ExitStack() as locks:
        folders = sorted(checkout.folder for checkout in delta.checkouts)
        copies = {folder: locks.enter_context(index.locked(Path(folder))) for folder in folders}
        if problem := obstacle(delta):
            raise GitError(problem)
        # One that the user has switched to another branch has an index for that branch.
        current = [c for c in delta.checkouts if refs.head(Path(c.folder)) == c.head[0]]
        for checkout in current:
            _stage(_git(checkout).with_index(copies[checkout.folder]), checkout.index)
        try:
            _move(git, delta.refs, reason)
            for checkout in current:
                _switch(checkout, reason)
                present = operations.read(folder := Path(checkout.folder))
                operations.write(folder, _still_wanted(checkout.files, present))
        finally:
            keep(git, delta.reversed().tips)
        _restash(git, Path(delta.folder), delta.stashes)


def obstacle(delta: Delta) -> str | None:
    """What somebody else has done that this would overwrite."""
    now, _ = refs.listed(git_of(delta))
    heads = refs.heads(Path(delta.folder))
    for name, (old, _) in delta.refs.items():
        if now.get(name) != old:
            return f"{refs.short(name)} has moved since"
    for checkout in delta.checkouts:
        old, new = checkout.head
        if refs.head(Path(checkout.folder)) == old:
            heads.pop(Path(checkout.folder), None)
        elif old != new:
            return "HEAD has moved since"
    if taken := sorted(delta.refs.keys() & heads.values()):
        return f"{refs.short(taken[0])} is checked out"
    return None


def keep(git: Git, tips: Iterable[str]) -> list[str]:
    """Name those of these commits that have no name, so that no `gc` removes them."""
    if not (tips := list(tips)):
        return []
    commits = git("cat-file", "--batch-check", feed="".join(f"{tip}^{{commit}}\n" for tip in tips))
    ids = [row[0] for row in map(str.split, commits.splitlines()) if row[1] == "commit"]
    lost = sorted(set(ids).intersection(refs.unnamed(git, ids)))
    if lost:
        git("update-ref", "--stdin", feed="".join(f"update {refs.KEPT}{c} {c}\n" for c in lost))
    return lost


def _git(checkout: CheckoutDelta) -> Git:
    return Git(Path(checkout.folder), Path(checkout.top))


def _still_wanted(moved: Moves, now: dict[str, str]) -> dict[str, str | None]:
    return {name: new for name, (old, new) in moved.items() if now.get(name) == old}


def _stage(git: Git, moved: Moves) -> None:
    """What the user has staged meanwhile stays."""
    now = index.entries(git) if moved else {}
    if wanted := {
        name: new
        for name, (old, new) in moved.items()
        if index.stages(now.get(name)) == index.stages(old)
    }:
        index.change(git, wanted)


def _move(git: Git, moved: Moves, reason: str) -> None:
    gone = {name: f"delete {name}\0{old}\0" for name, (old, new) in moved.items() if not new}
    rest = {
        name: f"update {name}\0{new}\0{old}\0" if old else f"create {name}\0{new}\0"
        for name, (old, new) in moved.items()
        if new
    }
    options = ("--no-deref", "--create-reflog", "-m", reason, "-z", "--stdin")
    # One transaction cannot put `a/b` in the place of `a`.
    nested = any(a.startswith(f"{b}/") or b.startswith(f"{a}/") for a in gone for b in rest)
    for step in filter(None, (gone, rest) if nested else (gone | rest,)):
        git("update-ref", *options, feed="".join(step.values()))


def _switch(checkout: CheckoutDelta, reason: str) -> None:
    old, new = checkout.head
    # `git switch -` looks for these words.
    moving = f"checkout: moving from {refs.short(old)} to {refs.short(new)}"
    if old != new and refs.is_branch(new):
        _git(checkout)("symbolic-ref", "-m", moving if refs.is_branch(old) else reason, "HEAD", new)
    elif old != new:
        _git(checkout)("update-ref", "--no-deref", "-m", reason, "HEAD", new)


def _restash(git: Git, folder: Path, moved: Moves) -> None:
    for id_, (_, message) in moved.items():
        stashed = [one for one, _ in reversed(refs.log(folder, refs.STASH))]
        if message is None and id_ in stashed:
            git("stash", "drop", "--quiet", f"stash@{{{stashed.index(id_)}}}")
        elif message is not None and id_ not in stashed:
            git("update-ref", "--create-reflog", "-m", message or "stash", refs.STASH, id_)
