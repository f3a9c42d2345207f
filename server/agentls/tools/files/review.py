"""From a proposed text to what lands: the approver's choice, merged with what changed meanwhile."""

import asyncio
import stat
from pathlib import Path

from agentls.tools.base import Plan, ToolError, ToolResult
from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.change_set import ChangeSet, with_text
from agentls.workspace.edits.proposal import Proposal, reviewable
from agentls.workspace.files import Files
from agentls.workspace.text.diff import unified
from agentls.workspace.text.merge import merge
from agentls.workspace.views.view import Document
from agentls_protocol.approvals import Answer


def editable_text(name: str, content: Content) -> str:
    if (text := reviewable(content)) is None:
        raise ToolError(
            f"{name} is not valid text, so it cannot be edited exactly. It is untouched; "
            "use a command that knows its encoding."
        )
    # A draft's new file has no permission bits yet.
    if stat.S_IMODE(content.mode) and not content.mode & 0o222:
        raise ToolError(f"{name} is read-only, so it is untouched. Ask the user.")
    return text


def changed_meanwhile(name: str, old: str | None, new: str | None) -> ToolError:
    return ToolError(
        f"Nothing was written: {name} has changed, and your change conflicts with that. "
        f"View it again, and keep this:\n{unified(name, old, new)}"
    )


class Review:
    def __init__(self, files: Files, path: Path, old: Content | None, new: Content) -> None:
        self._files = files
        self._proposal = Proposal(path, files.show(path), old, new)
        self.notes: list[str] = []
        self.whole: str | None = None
        """The text as the model wrote it, if it wrote all of it."""

    async def plan(self) -> Plan:
        proposal = self._proposal
        if proposal.old == proposal.new:
            return Plan(self._land)
        change, diff = await asyncio.to_thread(lambda: (proposal.change, proposal.diff))
        return Plan(self._land, [change], diff)

    async def _land(self, answer: Answer) -> ToolResult:
        proposal, name = self._proposal, self._proposal.name
        accepted = ChangeSet((proposal,)).accepted(answer.hunks, answer.amended)
        if not accepted or (chosen := accepted[0].content) is None:
            raise ToolError(f"The user accepted none of the change. {name} is untouched.")

        def decide(now: Document) -> Content | None:
            if now.content == proposal.old:
                return chosen
            text = reviewable(now.content)
            if now.content and text is not None and text == reviewable(chosen):
                return now.content
            if text is None or proposal.old_text is None:
                raise changed_meanwhile(name, proposal.old_text, text)
            merged = merge(proposal.old_text, text, reviewable(chosen) or "")
            if merged.conflicts:
                raise changed_meanwhile(name, proposal.old_text, text)
            return with_text(now.content, merged.text)

        await self._files.note_touched(proposal.path)
        before, after = await self._files.writer.change(proposal.path, decide)
        await self._remember()
        return await asyncio.to_thread(self._report, before, after, chosen)

    async def _remember(self) -> None:
        """The model knows only its own version, so others' lines are safe from its next write."""
        files, proposal = self._files, self._proposal
        if self.whole is not None:
            files.note_seen(proposal.path, self.whole)
        elif (seen := await files.last_seen(proposal.path) or "") or not proposal.old_text:
            merged = await asyncio.to_thread(
                merge, proposal.old_text or "", seen, proposal.new_text or ""
            )
            files.note_seen(proposal.path, merged.text)

    def _report(self, before: Document, after: Content | None, chosen: Content) -> ToolResult:
        proposal, name = self._proposal, self._proposal.name
        landed = Proposal(proposal.path, name, before.content, after)
        lines = [f"{'Edited' if before.content else 'Created'} {name}."]
        if before.content == after:
            lines = [f"Nothing to write: {name} stays as it is."]
        if chosen != proposal.new:
            lines.append(
                f"The user changed or refused part of your edit. Only this landed:\n{landed.diff}"
            )
        if proposal.old and landed.old_text != proposal.old_text:
            theirs = unified(name, proposal.old_text, landed.old_text)
            lines.append(f"The file had changed meanwhile. That was kept:\n{theirs}")
        return ToolResult("\n".join([*lines, *self.notes]), diff=landed.diff or None)


def accept_whole(answer: Answer, name: str) -> None:
    """For a change that is one hunk and has no text to amend."""
    if answer.amended or (answer.hunks is not None and set(answer.hunks) != {0}):
        raise ToolError(f"The user did not accept the change as it is. {name} is untouched.")
