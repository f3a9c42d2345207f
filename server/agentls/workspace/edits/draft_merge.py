"""A draft as one diff to review, and the merge of some or all of it."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.carry import carry
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.edits.writer import Writer
from agentls.workspace.text.form import encode_like
from agentls.workspace.views.draft import Draft, Drafted
from agentls.workspace.views.view import Document
from agentls_protocol.changes import DraftDiff, FileProblem, MergeDraftResult
from agentls_protocol.errors import AgentlsError

Show = Callable[[Path], str]


def diff_of(draft: Draft, show: Show) -> DraftDiff:
    """Blocking."""
    proposals = _proposals(draft.changes(), show)
    return DraftDiff(diff="".join(p.diff for p in proposals), changes=[p.change for p in proposals])


async def merge_draft(
    draft: Draft, writer: Writer, hunks: Collection[int] | None, show: Show
) -> MergeDraftResult:
    """A file with a conflict is left as it is, and its changes stay in the draft."""
    drafted = await asyncio.to_thread(draft.changes)
    proposals = await asyncio.to_thread(_proposals, drafted, show)
    known = {id_ for proposal in proposals for id_ in proposal.hunk_ids}
    chosen = known if hunks is None else set(hunks)
    if unknown := chosen - known:
        message = f"The draft has no hunk {min(unknown)}. Get its hunks with draft/diff."
        raise AgentlsError("invalid_params", message)
    result = MergeDraftResult(changed=[], conflicts=[])
    # Deletions go first, since a folder may take the place of a file.
    for proposal in sorted(proposals, key=lambda proposal: proposal.new is not None):
        if chosen.isdisjoint(proposal.hunk_ids):
            continue
        wanted = proposal.new
        if proposal.old and proposal.old.is_folder:
            await _merge_folders(
                draft, writer, [d for d in drafted if proposal.path in d.path.parents]
            )
        if proposal.old and not chosen.issuperset(proposal.hunk_ids):
            text = proposal.text_with(chosen)
            wanted = Content(encode_like(proposal.old.data, text), proposal.old.mode)
        try:
            before, after = await writer.change(
                proposal.path, partial(_whole, proposal.old, wanted)
            )
        except FileError as error:
            result.conflicts.append(FileProblem(path=proposal.name, reason=str(error)))
            continue
        await asyncio.to_thread(draft.rebase, proposal.path, wanted)
        if before.content != after:
            result.changed.append(proposal.name)
    if chosen == known and not result.conflicts:
        await _merge_folders(draft, writer, drafted)
    result.changed.sort()
    return result


async def _merge_folders(draft: Draft, writer: Writer, drafted: Sequence[Drafted]) -> None:
    for path, old, new in reversed(drafted):
        if _only_folders(old, new):
            with suppress(FileError):  # A folder that the user has put something in stays.
                await writer.change(path, partial(_whole, old, new))
            await asyncio.to_thread(draft.rebase, path, new)


def _whole(old: Content | None, new: Content | None, document: Document) -> Content | None:
    content, problem = carry(old, document.content, new)
    if problem:
        raise FileError(problem)
    return content


def _proposals(drafted: Sequence[Drafted], show: Show) -> list[Proposal]:
    proposals: list[Proposal] = []
    for path, old, new in drafted:
        if not _only_folders(old, new):
            first = proposals[-1].hunk_ids.stop if proposals else 0
            proposals.append(Proposal(path, show(path), old, new, first))
    return proposals


def _only_folders(*sides: Content | None) -> bool:
    return all(side is None or side.is_folder for side in sides)
