"""Where the agent is: the machine, the roots, their branches, and a glance at the tree."""

import asyncio
from contextlib import suppress
from pathlib import Path

from agentls.system.machine import description
from agentls.system.shell import command_shell
from agentls.turn.step import Setup
from agentls.workspace.disk.ignore import Ignores
from agentls.workspace.disk.listing import entries
from agentls.workspace.disk.paths import FileError, printable
from agentls.workspace.disk.repository import git_folders, top_of
from agentls.workspace.search.scope import Scope

MAX_GLANCE_BYTES = 700
MAX_LOOKED_AT = 500
MAX_HEAD_BYTES = 200


def workspace(setup: Setup) -> str:
    roots = ", ".join(printable(str(root)) for root in setup.files.roots)
    return f"System: {description()}. Shell: {command_shell().name}.\nWorkspace: {roots}"


def branches(setup: Setup) -> str:
    home, roots = setup.config.locations.home, setup.files.roots
    return "\n".join(
        f"{printable(root.name)}: {_branch(root, home)}" if roots[1:] else _branch(root, home)
        for root in roots
    )


async def glance(setup: Setup) -> str:
    """The top of the first root, as far as list_dir would show it."""
    try:
        scope = await setup.files.scope(setup.files.roots[0], setup.policy.hidden("list_dir"))
        names = await asyncio.to_thread(_top_names, scope)
    except FileError:
        return ""
    listed = ", ".join(names).encode()
    if len(listed) > MAX_GLANCE_BYTES:
        listed = listed[:MAX_GLANCE_BYTES].rpartition(b", ")[0] + b", and more"
    return f"At the start, the workspace held: {listed.decode() or 'nothing'}"


def _top_names(scope: Scope) -> list[str]:
    ignores, found = Ignores(scope.root, scope.locations.home), entries(scope.path, scope.overrides)
    ordered = sorted(found, key=lambda name: (name.startswith("."), found[name] != "folder", name))
    return [
        printable(name) + "/" * (found[name] == "folder")
        for name in ordered[:MAX_LOOKED_AT]
        if name != ".git"
        and not (scope.hidden and scope.hidden(scope.path / name))
        and not ignores.ignores(name, folder=found[name] == "folder")
    ]


def _branch(root: Path, home: Path) -> str:
    with suppress(OSError, IndexError):
        if top := top_of(root, home):
            head = git_folders(top)[0] / "HEAD"
            with head.open("rb") as file:
                line = file.readline(MAX_HEAD_BYTES).decode(errors="replace").strip()
            branch = line.removeprefix("ref: refs/heads/")
            # A repository in the reftable format keeps only a placeholder here.
            if head.is_symlink() or branch == ".invalid":
                return "A git repository."
            return "Detached HEAD." if branch == line else f"On the branch {printable(branch)}."
    return "Not a git repository."
