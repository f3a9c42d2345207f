"""Letting a confined command use git, without letting it touch a real git folder."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from agentls.sandbox.sandbox import Confinement
from agentls.system.shell import find_git
from agentls.tools.base import ToolContext
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.disk.paths import relative, root_of
from agentls.workspace.disk.repository import borrowed_objects, git_folders, top_of
from agentls.workspace.git.layout import repositories
from agentls.workspace.git.session import Session
from agentls.workspace.git.settings import users_files
from agentls.workspace.git.shadow import Shown
from agentls.workspace.git.veil import Veil
from agentls.workspace.store.retention import SHADOWS_FOLDER

MAX_REPOSITORIES = 64
MAX_UNLESS_NAMED = 3
"""Each costs a command some milliseconds, so a line with no `git` in it gets only the first."""
_EXPOSED = "git can only read {} until the jobs that started before it was made have ended."


@asynccontextmanager
async def shadowing(
    line: str, confinement: Confinement, view: CommandView, context: ToolContext
) -> AsyncIterator[Confinement]:
    """Leave it only once the command's processes have ended."""
    writer = context.files.writer
    writable = confinement.writable and not context.files.draft
    session = Session(writer.writes.journal, writer.author, writable=writable)
    work = asyncio.to_thread(_prepare, session, confinement, view, context, line)
    preparing = asyncio.create_task(work)

    async def finish() -> None:
        await asyncio.wait([preparing])
        clones = [path for path in view.written or () if path.name == "alternates"]
        await asyncio.to_thread(session.finish, clones)
        view.notes += [*session.notes, *session.problems]
        for problem in session.problems:
            context.notify(problem)

    try:
        yield await asyncio.shield(preparing)
    finally:
        await writer.to_the_end(finish())


def _prepare(
    session: Session, c: Confinement, view: CommandView, context: ToolContext, line: str
) -> Confinement:
    if c.unconfined or not find_git():
        return c
    names_git = bool(re.search(r"\bgit\b", line))
    limit = MAX_REPOSITORIES if names_git else MAX_UNLESS_NAMED
    own = [top for root in c.roots if (top := top_of(root, c.home))]
    nested = sorted(marker.parent for marker in view.protected if marker.name == ".git")
    for repository in repositories(own, nested, c.roots)[:limit]:
        tops = [checkout.top for checkout in repository.checkouts]
        if any(top / ".git" in view.exposed for top in tops):
            session.notes += [_EXPOSED.format(tops[0])] * names_git
        elif not (
            root_of(repository.folder, [*c.hidden, *c.frozen]) or root_of(tops[0], c.protected)
        ):
            session.add(repository, [_veil(top, c, line) for top in tops])
    view.shadowed = [path for path, shown in session.shown.items() if shown.writable]

    scratch = c.scratch / SHADOWS_FOLDER
    personal = users_files([*own, *c.roots][0], c.home, c.roots, scratch)
    shown = {
        name: Shown(source)
        for name, source in personal.items()
        if not (root_of(name, c.roots) or root_of(source, c.write))
        and (source.parent == scratch or not root_of(source, c.hidden))
        and not context.files.is_secret(source)
    }
    shown |= session.shown
    lenders = [path for top in own for path in borrowed_objects(git_folders(top)[-1])]
    protected = [path for path in c.protected if not _is_replaced(path, view.shadowed, c.roots)]
    return replace(c, replaced=shown, read=[*c.read, *lenders], protected=protected)


def _veil(top: Path, c: Confinement, line: str) -> Veil:
    def within(paths: Sequence[Path]) -> dict[str, Path]:
        named = ((relative(path, top), path) for path in sorted(paths) if path != top)
        return {name: path for name, path in named if name and ".git" not in name.split("/")}

    return Veil(
        hidden={n: os.fsdecode(c.redacted.get(path, b"")) for n, path in within(c.hidden).items()},
        fixed=list(within(c.protected)),
        roots=None if root_of(top, c.roots) else list(within(c.roots)),
        # What is out of sight would seem deleted. A stash fails on a change that it cannot revert.
        whole=not root_of(top, [*c.roots, *c.read]) or bool(re.search(r"\bstash\b", line)),
    )


def _is_replaced(path: Path, shadowed: Sequence[Path], roots: Sequence[Path]) -> bool:
    folder, root = root_of(path.parent, shadowed), root_of(path, roots)
    return bool(folder) and not (root and folder in root.parents)
