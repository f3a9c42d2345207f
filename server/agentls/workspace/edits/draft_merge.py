"""A draft as a change set, and the way of what was accepted into the files that it came from."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.carry import carry
from agentls.workspace.edits.change_set import Accepted, ChangeSet, Show
from agentls.workspace.edits.writer import Writer
from agentls.workspace.store.drafts import Drafted
from agentls.workspace.text.conflicts import OPENING
from agentls.workspace.views.draft import Draft
from agentls.workspace.views.view import Document
from agentls_protocol.changes import FileProblem, MergeDraftResult

_MARKER = OPENING.rstrip().encode()


def change_set_of(drafted: Sequence[Drafted], show: Show) -> ChangeSet:
    """Blocking. A folder is a change of its own only if no change inside it says as much."""
    implied = _implied_folders(drafted)
    return ChangeSet.of((one for one in drafted if one.path not in implied), show)


def carried(old: Content | None, now: Content | None, new: Content | None) -> Content | None:
    """The whole change, or a `FileError` that says what is in its way."""
    content, problem = carry(old, now, new)
    if problem:
        raise FileError(problem)
    if _markers(content) > _markers(now):
        raise FileError("Its conflict is still marked in the draft.")
    return content


async def land(draft: Draft, writer: Writer, accepted: Sequence[Accepted]) -> MergeDraftResult:
    """A file with a conflict is left as it is, and its changes stay in the draft."""
    result = MergeDraftResult(changed=[], conflicts=[])
    implied = _implied_folders(drafted := await asyncio.to_thread(draft.changes))
    unmade = {path: new for path, old, new in drafted if path in implied and not old}
    # Deletions go first, since a folder may take the place of a file.
    for proposal, content, settled in sorted(accepted, key=lambda one: one.content is not None):
        if proposal.old and proposal.old.is_folder:
            await _land_folders(draft, writer, implied)
        try:
            # Before their files, which would make them with default permissions.
            for folder in reversed(proposal.path.parents) if content else ():
                if made := unmade.pop(folder, None):
                    await writer.change(folder, partial(_onto, None, made))
            before, after = await writer.change(
                proposal.path, partial(_onto, proposal.old, content)
            )
        except FileError as error:
            result.conflicts.append(FileProblem(path=proposal.name, reason=str(error)))
            continue
        await asyncio.to_thread(draft.rebase, proposal.path, settled)
        if before.content != after:
            result.changed.append(proposal.name)
    await _land_folders(draft, writer, implied)
    result.changed.sort()
    return result


async def _land_folders(draft: Draft, writer: Writer, implied: set[Path]) -> None:
    """Each of these follows once nothing inside it is left in the draft."""
    if not implied:
        return
    drafted = await asyncio.to_thread(draft.changes)
    waiting = {folder for one in drafted if one.path not in implied for folder in one.path.parents}
    for path, old, new in reversed(drafted):
        if path in implied and path not in waiting:
            with suppress(FileError):  # A folder that the user has put something in stays.
                await writer.change(path, partial(_onto, old, new))
            await asyncio.to_thread(draft.rebase, path, new)


def _onto(old: Content | None, new: Content | None, document: Document) -> Content | None:
    return carried(old, document.content, new)


def _markers(content: Content | None) -> int:
    return (b"\n" + content.data).count(b"\n" + _MARKER) if content else 0


def _implied_folders(drafted: Sequence[Drafted]) -> set[Path]:
    parents = {folder for one in drafted for folder in one.path.parents}
    return {
        path
        for path, *sides in drafted
        if path in parents and all(side is None or side.is_folder for side in sides)
    }
