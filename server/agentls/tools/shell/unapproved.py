"""Keeping a command from leaving behind a file that runs by itself.

Those that exist are mounted read-only, and a write to a new one is refused as it happens. That
misses what a new repository's files come to hold, so the outcome is checked too.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from agentls.tools.base import ToolContext
from agentls.tools.shell.withheld import listing
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.disk.new_repositories import live_among
from agentls.workspace.disk.paths import root_of
from agentls.workspace.disk.repository import git_folders
from agentls.workspace.disk.set_aside import SUFFIX, set_aside

_WHY = "which other programs run or a rule protects"
_HOW = "Use a file tool, or set unsandboxed, to ask the user."


@asynccontextmanager
async def guarding(view: CommandView, context: ToolContext) -> AsyncIterator[None]:
    barred = await asyncio.to_thread(context.policy.barred, view)
    view.refuses, view.refuses_link = barred.covers, barred.covers_link
    before = await asyncio.to_thread(_marks, [*view.self_running, *barred.absent])
    # No command can write in these, so what is new there is the user's.
    repositories = await asyncio.to_thread(_git_folders, view)
    if git_writes := view.git_writes:
        # A link is never read-only, so only its target is safe.
        safe = [path for path in view.protected if not path.is_symlink()]
        view.announce = partial(git_writes.note, [*safe, *repositories])

    async def check() -> None:
        live = await asyncio.to_thread(live_among, list(view.written or ()), context.files.roots)
        planted = [path for path in live if _is_the_commands(path, view, context)]
        after = await asyncio.to_thread(
            _marks, [*await view.look_again(), *barred.absent, *planted]
        )
        new = sorted(path for path, mark in after.items() if before.get(path) != mark)
        new = [path for path in new if not root_of(path, repositories)]
        ours = [path for path in new if _is_the_commands(path, view, context)]
        moved = await asyncio.to_thread(set_aside, ours) if ours else []
        if git_writes:
            git_writes.checked()
        left = await asyncio.to_thread(_marks, new) if new else ()
        _report(view, context, moved, left)

    try:
        yield
    finally:
        await context.files.writer.to_the_end(check())


def _git_folders(view: CommandView) -> list[Path]:
    tops = (marker.parent for marker in view.protected if marker.name == ".git")
    return [folder for top in tops for folder in git_folders(top)]


def _marks(paths: Iterable[Path]) -> dict[Path, str]:
    """For those that exist, where they lead: a link is never read-only, and can be turned."""
    return {path: os.path.realpath(path) for path in paths if os.path.lexists(path)}


def _is_the_commands(path: Path, view: CommandView, context: ToolContext) -> bool:
    files, written = context.files, view.written
    if written and path in written:
        return True
    if files.writer.writes.buffers.get(path):
        return False
    if written is None:
        return not files.writer.writes.authors.of(path)
    below_a_root = (p for p in path.parents if p not in files.roots and root_of(p, files.roots))
    return not written.isdisjoint(below_a_root)


def _report(
    view: CommandView, context: ToolContext, moved: Collection[Path], left: Collection[Path]
) -> None:
    show = context.files.show
    facts = []
    if view.refused:
        facts.append(f"The sandbox refused to write {listing(map(show, view.refused))}, {_WHY}.")
    if moved:
        names = listing(map(show, moved))
        facts.append(f"The command made {names}, {_WHY}. The name now ends in {SUFFIX}.")
    for fact in facts:
        context.notify(fact)
        view.notes.append(f"{fact} {_HOW}")
    if left:
        names = listing(map(show, left))
        context.notify(f"{names} appeared while a command ran. Other programs run it: is it yours?")
