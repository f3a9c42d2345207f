"""Writing a whole file."""

import asyncio

from agentls.policy.access import Access
from agentls.tools.base import Args, Plan, ToolContext, ToolError, TypedTool
from agentls.tools.review import Review, changed_meanwhile, editable_text, with_text
from agentls.workspace.diff import unified
from agentls.workspace.merge import merge
from agentls.workspace.text import plain


class CreateArgs(Args):
    path: str
    content: str


class CreateFile(TypedTool[CreateArgs]):
    name = "create_file"
    description = "Write a whole file, creating its folders. For a partial change use edit_file."
    kind = "edit"
    args = CreateArgs

    async def access(self, args: CreateArgs, context: ToolContext) -> Access:
        path = context.files.resolve(args.path)
        return Access(self.name, self.kind, f"Write {context.files.show(path)}", writes=(path,))

    async def plan(self, args: CreateArgs, context: ToolContext) -> Plan:
        files = context.files
        path = files.resolve(args.path)
        name, document = files.show(path), await files.view.read(path)
        old, text, notes = document.content, args.content, []
        if args.path.endswith("/") or (old and old.is_folder):
            raise ToolError(f"{name} names a folder. Give the path of a file.")
        if old:
            current, seen = editable_text(name, old), await files.last_seen(path)
            if seen is None and document.standing == "user":
                raise ToolError(
                    f"The user has unsaved changes in {name}. View it first, and keep them."
                )
            if seen is not None and seen != current:
                text, conflicts = await asyncio.to_thread(merge, seen, current, plain(text))
                if conflicts:
                    raise await asyncio.to_thread(changed_meanwhile, name, seen, current)
                theirs = await asyncio.to_thread(unified, name, seen, current)
                notes.append(
                    f"The file had changed since you last saw it. That was kept:\n{theirs}"
                )
        review = Review(files, path, old, await asyncio.to_thread(with_text, old, text))
        review.notes, review.whole = notes, plain(args.content)
        return await review.plan()
