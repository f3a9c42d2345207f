"""Deleting a file, a link or an empty folder."""

import asyncio
from functools import partial
from pathlib import Path

from agentls.tools.base import Plan, ToolContext, ToolError, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.review import accept_whole
from agentls.workspace.disk.listing import entries
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.files import Files
from agentls.workspace.views.live import refuse_if_typed_in
from agentls.workspace.views.view import Document
from agentls_protocol.approvals import Answer


class DeleteArgs(FileArgs):
    path: str


class DeleteFile(FileTool[DeleteArgs]):
    name = "delete_file"
    description = "Delete a file or an empty folder."
    kind = "edit"
    args = DeleteArgs

    def locate(self, args: DeleteArgs, files: Files) -> tuple[Path, ...]:
        return (files.resolve(args.path, follow=False),)

    def title(self, args: DeleteArgs, names: list[str]) -> str:
        return f"Delete {names[0]}"

    async def plan(self, args: DeleteArgs, context: ToolContext) -> Plan:
        files = context.files
        [path] = self.judged(args)
        name, document = files.show(path), await files.view.read(path)
        if path in files.roots:
            raise ToolError("A root of the workspace cannot be deleted.")
        if document.content is None:
            raise await files.missing(path, context.policy.hidden("find_file"))
        refuse_if_typed_in(document)
        if document.content.is_folder:
            overrides = await files.view.overrides([path])
            if await asyncio.to_thread(entries, path, overrides):
                raise ToolError(f"{name} is not empty. Delete its files first, or use a command.")
        proposal = Proposal(path, name, document.content, None)
        change, diff = await asyncio.to_thread(lambda: (proposal.change, proposal.diff))
        return Plan(partial(_delete, files, proposal), [change], diff or None)


async def _delete(files: Files, proposal: Proposal, answer: Answer) -> ToolResult:
    accept_whole(answer, proposal.name)

    def decide(now: Document) -> None:
        if now.content not in (proposal.old, None):
            raise ToolError(
                f"{proposal.name} has changed meanwhile, so it was not deleted. View it again."
            )

    await files.writer.change(proposal.path, decide)
    return ToolResult(f"Deleted {proposal.name}.", diff=proposal.diff or None)
