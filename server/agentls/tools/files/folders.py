"""All that a folder holds, for the tools that move or delete it file by file."""

import asyncio
import stat
from pathlib import Path

from agentls.tools.base import ToolContext, ToolError
from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Content, TooLarge
from agentls.workspace.disk.listing import Overrides, entries
from agentls.workspace.files import Files
from agentls.workspace.views.live import refuse_if_typed_in

MAX_ENTRIES = 1000
MAX_BYTES = 64 * 2**20


async def below(path: Path, context: ToolContext) -> list[Path]:
    """Parents first; nothing for a file or a link. Rules must judge each of these."""
    files, hidden = context.files, context.policy.hidden("list_dir")
    if path in files.roots or (hidden and hidden(path)):
        return []
    if any(path in root.parents for root in files.roots):
        raise ToolError(f"{files.show(path)} holds a root of the workspace.")
    if (status := disk.status_of(path)) and not stat.S_ISDIR(status.st_mode):
        return []
    content = (await files.view.read(path)).content
    if not content or not content.is_folder:
        return []
    found = await asyncio.to_thread(_walk, path, await files.view.overrides([path]))
    if len(found) > MAX_ENTRIES:
        raise ToolError(f"{files.show(path)} has over {MAX_ENTRIES:,} entries. Use a command.")
    if hidden and any(map(hidden, found)):
        raise ToolError(f"{files.show(path)} holds files that a rule denies, so it is untouched.")
    return found


def _walk(top: Path, overrides: Overrides) -> list[Path]:
    found, pending = list[Path](), [top]
    while pending and len(found) <= MAX_ENTRIES:
        folder = pending.pop()
        for name, kind in entries(folder, overrides).items():
            found.append(folder / name)
            pending += [folder / name] * (kind == "folder")
    return sorted(found)


async def contents(files: Files, paths: list[Path]) -> dict[Path, Content]:
    """Of those that still exist, if undo can keep them and nobody has typed in them."""
    found, size = {}, 0
    for path in paths:
        try:
            document = await files.view.read(path)
        except TooLarge:
            raise ToolError(f"{files.show(path)} is too large to undo. Use a command.") from None
        refuse_if_typed_in(document)
        if document.content:
            found[path], size = document.content, size + len(document.content.data)
        if size > MAX_BYTES:
            raise ToolError(f"The folder holds over {MAX_BYTES:,} bytes. Use a command.")
    return found
