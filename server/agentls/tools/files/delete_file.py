"""Deleting a file, a link, or a folder with all that it holds."""

import asyncio
from functools import partial
from pathlib import Path

from agentls.tools.base import Plan, ToolContext, ToolError, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.folders import below, contents
from agentls.tools.files.review import accept_whole, decide
from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.change_set import Accepted, ChangeSet
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.edits.together import Decide, change_all, remove_folder
from agentls.workspace.edits.writer import FOLDER
from agentls.workspace.files import Files
from agentls_protocol.approvals import Answer

MAX_SHOWN_BYTES = 2**20
"""A larger folder is reviewed as a whole, without its files' text."""


class DeleteArgs(FileArgs):
    path: str


class DeleteFile(FileTool[DeleteArgs]):
    name = "delete_file"
    description = "Delete a file, or a folder with all that it holds."
    kind = "edit"
    args = DeleteArgs

    def locate(self, args: DeleteArgs, files: Files) -> tuple[Path, ...]:
        return (files.resolve(args.path, follow=False),)

    def title(self, args: DeleteArgs, names: list[str]) -> str:
        return f"Delete {names[0]}"

    async def inside(self, paths: tuple[Path, ...], context: ToolContext) -> list[Path]:
        return await below(paths[0], context)

    async def plan(self, args: DeleteArgs, context: ToolContext) -> Plan:
        files = context.files
        path, *inside = self.judged(args)
        if path in files.roots:
            raise ToolError("A root of the workspace cannot be deleted.")
        if not (found := await contents(files, [path, *inside])):
            raise await files.missing(path, context.policy.hidden("find_file"))
        return await asyncio.to_thread(lambda: _Deletion(files, path, found).plan())


class _Deletion:
    def __init__(self, files: Files, top: Path, found: dict[Path, Content]) -> None:
        self._files, self._top, self._name = files, top, files.show(top)
        self._parents = {path.parent for path in found} & found.keys()
        leaves = [(path, old, None) for path, old in found.items() if path not in self._parents]
        self._proposed = ChangeSet.of(leaves, files.show)
        size = sum(len(old.data) for old in found.values())
        self._summarised = bool(self._parents) and size > MAX_SHOWN_BYTES

    def plan(self) -> Plan:
        if not self._summarised:
            return Plan(self._run, self._proposed.changes, self._proposed.diff or None)
        note = f"Deletes a folder of {len(self._proposed.proposals):,} files"
        whole = Proposal(self._top, self._name, FOLDER, None).change
        return Plan(self._run, [whole.model_copy(update={"note": note})], self._diff([]))

    async def _run(self, answer: Answer) -> ToolResult:
        if self._summarised or answer.amended or not self._parents:
            accept_whole(answer, self._name)
        accepted = self._proposed.accepted(None if self._summarised else answer.hunks, None)
        if not accepted:
            raise ToolError(f"The user accepted none of the change. {self._name} is untouched.")
        decisions: dict[Path, Decide] = {a.proposal.path: partial(decide, a) for a in accepted}
        kept = [one for one in self._proposed.proposals if one.path not in decisions]
        emptied = self._parents - {folder for one in kept for folder in one.path.parents}
        decisions |= dict.fromkeys(sorted(emptied, reverse=True), remove_folder)
        await change_all(self._files.writer, decisions)
        but = f", except what the user kept: {', '.join(one.name for one in kept)}" * bool(kept)
        return ToolResult(f"Deleted {self._name}{but}.", diff=self._diff(accepted) or None)

    def _diff(self, accepted: list[Accepted]) -> str:
        if self._summarised:
            return Proposal(self._top, self._name, FOLDER, None).diff
        return "".join(one.proposal.diff for one in accepted)
