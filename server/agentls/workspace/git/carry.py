"""Taking what a command did in its shadow over to the real repository. Blocking.

Only objects, refs, staged entries and the harmless files of an operation cross.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from agentls.workspace.git import index, objects, operations, refs, upstreams
from agentls.workspace.git.apply import apply, keep
from agentls.workspace.git.delta import CheckoutDelta, Delta, Moves, moves
from agentls.workspace.git.layout import Checkout
from agentls.workspace.git.program import Git, GitError
from agentls.workspace.git.shadow import Base, Shadow

MAX_NAMED = 10
MAX_REMEMBERED_COMMITS = 200
_SETTINGS = re.compile(r"(worktrees/[^/]+/)?(config\.worktree|commondir|info/(?!refs$).+)")
SETTINGS_DROPPED = (
    "git's settings changed for this command only. Use `git -c`, or set unsandboxed to ask the "
    "user for a lasting change."
)


@dataclass
class Outcome:
    delta: Delta | None = None
    """What the real repository got."""
    notes: list[str] = field(default_factory=list)
    problem: str | None = None


def carry(shadow: Shadow) -> Outcome:
    """Call it once the command's processes have ended."""
    outcome = Outcome()
    try:
        if not (touched := shadow.touched()):
            return outcome
        if _only_refreshed(shadow, touched):
            shadow.settle()
            return outcome
        shadow.remove_oddities()
        git, folders = shadow.repository.git, (shadow.home, shadow.folder)
        before, after = (upstreams.read(git, folder / "config") for folder in folders)
        _carry(shadow, outcome)
        if upstreams.has_more(before, after) or any(map(_SETTINGS.fullmatch, touched)):
            outcome.notes.append(SETTINGS_DROPPED)
        if outcome.delta:
            created = [name for name, (old, _) in outcome.delta.refs.items() if not old]
            with suppress(GitError):  # The user's git may hold the lock, and the rest has crossed.
                upstreams.carry(git, before, after, created)
                outcome.problem = _left_behind(shadow, outcome.delta)
    except OSError as error:
        top = shadow.repository.checkouts[0].top
        outcome.problem = f"What the command did in git was not applied to {top}: {error}."
    shadow.discard()
    return outcome


def _only_refreshed(shadow: Shadow, touched: set[str]) -> bool:
    """As by `git status`, which is too common to make a new shadow after."""
    checkouts = shadow.repository.checkouts
    files = [shadow.inside(checkout.folder) / "index" for checkout in checkouts]
    if not {shadow.folder / name for name in touched}.issubset(files):
        return False
    listing = ("ls-files", "-z", "--stage", "-v")
    return all(
        file.is_file()
        and not file.is_symlink()
        and checkout.git.with_index(file)(*listing)
        == checkout.git.with_index(shadow.base_index(number))(*listing)
        for number, (checkout, file) in enumerate(zip(checkouts, files, strict=True))
    )


def _carry(shadow: Shadow, outcome: Outcome) -> None:
    repository, base = shadow.repository, shadow.base()
    git, inside = repository.git, shadow.git(repository.checkouts[0])
    shadow.restore_settings()
    if not all((shadow.folder / name).exists() for name in ("HEAD", "packed-refs", "objects")):
        raise GitError("it removed parts of .git, which is as it was before")
    objects.bring(inside, shadow.folder, git, repository.folder)

    moved = moves(base.refs, refs.listed(inside)[0])
    stashes = dict(refs.log(shadow.folder, refs.STASH))
    stashed = moves(base.stashes, stashes)
    delta = Delta(
        folder=str(repository.folder),
        checkouts=[_of_checkout(shadow, base, *each) for each in enumerate(repository.checkouts)],
        refs={name: move for name, move in moved.items() if name.startswith(refs.CARRIED)},
        stashes={id_: stashed[id_] for id_ in (*base.stashes, *stashes) if id_ in stashed},
    )
    if others := sorted(moved.keys() - delta.refs.keys() - {refs.STASH}):
        outcome.notes.append(f"{others[0]} changed for this command only.")
    deleted = {name for name, (_, new) in moved.items() if not new}
    if any(checkout.head[1] in deleted for checkout in delta.checkouts):
        raise GitError("it removed the branch that is checked out")
    if not delta.is_empty:
        staged = (index.blobs(new) for c in delta.checkouts for _, new in c.index.values())
        objects.require(git, [*delta.tips, *(blob for blobs in staged for blob in blobs)])
        made = refs.unnamed(git, delta.tips)
        _refuse_stand_ins(shadow, base, made)
        try:
            apply(delta, _reason(shadow, delta))
        except OSError as error:
            kept = ", ".join(map(refs.short, keep(git, delta.tips)))
            where = f". The files are as it left them, and its commits are kept as {kept}"
            raise GitError(f"{error}{where if kept else ''}") from None
        outcome.delta = _for_undo(delta, made, git)
    for number, checkout in enumerate(repository.checkouts):
        files = operations.read(shadow.inside(checkout.folder))
        shadow.hold_back(number, operations.harmless(files, base.files[number]), files)


def _of_checkout(shadow: Shadow, base: Base, number: int, checkout: Checkout) -> CheckoutDelta:
    folder, veil, files = shadow.inside(checkout.folder), base.veils[number], base.files[number]
    staged: Moves = {}
    if (folder / "index").exists():
        before = index.entries(checkout.git.with_index(shadow.base_index(number)), veil.covers)
        staged = moves(
            before, index.entries(checkout.git.with_index(folder / "index"), veil.covers)
        )
    return CheckoutDelta(
        top=str(checkout.top),
        folder=str(checkout.folder),
        head=(base.heads[number], refs.head(folder)),
        index={
            name: (old, new)
            for name, (old, new) in staged.items()
            if not any(veil.is_stand_in(checkout.git, name, blob) for blob in index.blobs(new))
        },
        files=moves(files, operations.harmless(operations.read(folder), files)),
    )


def _refuse_stand_ins(shadow: Shadow, base: Base, commits: list[str]) -> None:
    options = ("--stdin", "--root", "-r", "-c", "-z", "--no-commit-id", "--no-renames")
    for checkout, veil in zip(shadow.repository.checkouts, base.veils, strict=True):
        if commits and veil.hidden:
            feed = "".join(f"{commit}\n" for commit in commits)
            fields = checkout.git("diff-tree", *options, "--", *veil.hidden, feed=feed).split("\0")
            for about, name in zip(fields[::2], fields[1::2], strict=False):
                if veil.is_stand_in(checkout.git, name, about.split()[-2]):
                    raise GitError(
                        f"it committed {name} without its content, which the sandbox hides. "
                        "Commit again, and leave that file out"
                    )


def _left_behind(shadow: Shadow, delta: Delta) -> str | None:
    """git goes on to another commit even if it cannot write some of its files."""
    stale = []
    each = zip(shadow.repository.checkouts, shadow.base().veils, delta.checkouts, strict=True)
    for checkout, veil, moved in each:
        if closed := {
            name for name, (_, new) in moved.index.items() if new and veil.is_closed(name)
        }:
            listing = ("diff-files", "-z", "--name-only", "--ignore-submodules")
            stale += sorted(closed.intersection(checkout.git.without_filters().fields(*listing)))
    if not stale:
        return None
    names = ", ".join(stale[:MAX_NAMED]) + (" and more" if len(stale) > MAX_NAMED else "")
    return (
        f"git could not update {names}, which commands may not write. The old text now shows as "
        "a change: do not commit it. `git restore` outside the sandbox brings the new text."
    )


def _reason(shadow: Shadow, delta: Delta) -> str:
    head = shadow.inside(shadow.repository.checkouts[0].folder)
    logs = [refs.log(shadow.folder, name) for name in list(delta.refs)[:1]] or [
        refs.log(head, "HEAD")
    ]
    message = logs[0][-1][1][:200] if logs[0] else "a command"
    return os.fsencode(f"agentls: {message}").decode(errors="replace")


def _for_undo(delta: Delta, made: list[str], git: Git) -> Delta | None:
    """What was fetched stays, and so does git's note of where things were."""
    own = delta.model_copy(deep=True)
    own.refs = {n: move for n, move in own.refs.items() if not n.startswith("refs/remotes/")}
    if made and own.refs != delta.refs:
        feed = "".join(f"{commit}\n" for commit in made)
        local = set(git("rev-list", "--stdin", "--not", "--remotes", feed=feed).split())
        made = [commit for commit in made if commit in local]
    own.made = made[-MAX_REMEMBERED_COMMITS:]
    for checkout in own.checkouts:
        for name in ("FETCH_HEAD", "ORIG_HEAD"):
            checkout.files.pop(name, None)
    return None if own.is_empty else own
