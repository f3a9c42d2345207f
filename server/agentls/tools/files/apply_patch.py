"""Changing several files with one patch, in the format that GPT models are trained on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import Field, PrivateAttr

from agentls.policy.access import Access
from agentls.tools.base import Args, Plan, ToolContext, ToolError, TypedTool
from agentls.tools.files.create_file import refuse_unseen, whole_file
from agentls.tools.files.editing import Reading, edited
from agentls.tools.files.review import Review, Wanted
from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.text import patch
from agentls.workspace.text.patch import Chunk, Section
from agentls.workspace.views.live import refuse_if_typed_in
from agentls_protocol.wire import Json

MAX_FILES = 200
MAX_CHUNKS = 1000
_VERBS = {"Add": "Write", "Update": "Edit", "Delete": "Delete"}
_TOOLS = {"Add": "create_file", "Update": "edit_file", "Delete": "delete_file"}


class PatchArgs(Args):
    input: str = Field(description="The whole patch")
    _judged: list[tuple[Section, Path, Path | None]] = PrivateAttr()


class ApplyPatch(TypedTool[PatchArgs]):
    name = "apply_patch"
    description = """Create, change, move and delete files: all of them or none. The format:
*** Begin Patch
*** Add File: new.txt
+every line starts with a plus
*** Update File: src/app.py
*** Move to: src/main.py (optional)
@@ def greet():
 unchanged line
-old line
+new line
*** Delete File: old.txt
*** End Patch
Start each change with @@, in the file's order, with 3 unchanged lines around it. If those are \
not unique, put the line of its class or function after the @@."""
    kind = "edit"
    args = PatchArgs

    def equivalents(self, arguments: Json) -> list[tuple[str, Json]]:
        try:
            return [call for one in _sections(self.parse(arguments)) for call in _as_calls(one)]
        except (ToolError, FileError):
            return []  # Such a patch does nothing.

    async def access(self, args: PatchArgs, context: ToolContext) -> Access:
        files, parts = context.files, list[Access]()
        args._judged = []
        for section in _sections(args):
            stays = section.action != "Delete" and not section.move_to
            path = files.resolve(section.path, follow=stays)
            target = files.resolve(section.move_to, follow=False) if section.move_to else None
            args._judged.append((section, path, target))
            title = f"{_VERBS[section.action]} {files.show(path)}"
            if section.chunks or not target:
                written = (path, target) if target else (path,)
                parts.append(Access(_TOOLS[section.action], self.kind, title, writes=written))
            if target:
                title = f"Move {files.show(path)} to {files.show(target)}"
                parts.append(Access("move_file", self.kind, title, writes=(path, target)))
                if target != path and (await files.view.read(target)).content:
                    title = f"Replace {files.show(target)}"
                    parts.append(Access("delete_file", self.kind, title, writes=(target,)))
        title = ", ".join(dict.fromkeys(part.title for part in parts))
        writes = tuple(dict.fromkeys(path for part in parts for path in part.writes))
        own = tuple(replace(part, part_of=self.name) for part in parts)
        return Access(self.name, self.kind, title, writes=writes, parts=own)

    async def plan(self, args: PatchArgs, context: ToolContext) -> Plan:
        staged = _Staged(context)
        try:
            for section, path, target in args._judged:
                await staged.take(section, path, target)
        except (ToolError, FileError) as error:
            raise ToolError(f"No file was changed. {error}") from None
        return await Review(context.files, list(staged.wanted.values())).plan()


class _Staged:
    """The files as the sections so far leave them."""

    def __init__(self, context: ToolContext) -> None:
        self.wanted: dict[Path, Wanted] = {}
        self._context = context
        self._files = context.files

    async def take(self, section: Section, path: Path, target: Path | None) -> None:
        if section.action == "Add":
            self.wanted[path] = await whole_file(self._files, section.path, path, section.content)
            return
        name, content = self._files.show(path), await self._current(path)
        if content is None:
            raise await self._files.missing(path, self._context.policy.hidden("find_file"))
        if content.is_folder:
            raise ToolError(f"{name} is a folder. Use delete_file or move_file.")
        if chunks := section.chunks:
            quoted = "\n".join(x for c in chunks for x in (*c.anchors, *c.side("-"), *c.side("+")))
            change = partial(_patched, name, chunks)
            content = await edited(self._context, path, content, quoted, change)
        if section.action == "Update" and target in (None, path):
            self._put(path, content)
            return
        refuse_if_typed_in(await self._files.view.read(path))
        if target:
            await self._make_room(target)
            self._put(target, content)
        self.wanted[path] = replace(self.wanted[path], new=None, moved_to=target)

    async def _make_room(self, target: Path) -> None:
        await self._files.view.missing_folders(target)
        if taken := await self._current(target):
            if taken.is_folder:
                raise ToolError(f"{self._files.show(target)} is a folder. Name the new file.")
            document = await self._files.view.read(target)
            refuse_if_typed_in(document)
            await refuse_unseen(self._files, document)

    async def _current(self, path: Path) -> Content | None:
        if path not in self.wanted:
            content = (await self._files.view.read(path)).content
            self.wanted[path] = Wanted(path, content, content)
        return self.wanted[path].new

    def _put(self, path: Path, content: Content) -> None:
        self.wanted[path] = replace(self.wanted[path], new=content, whole=None)


def _sections(args: PatchArgs) -> list[Section]:
    sections = patch.parse(args.input)
    if len(sections) > MAX_FILES or sum(len(one.chunks) for one in sections) > MAX_CHUNKS:
        raise ToolError(f"A patch takes up to {MAX_FILES} files and {MAX_CHUNKS:,} changes.")
    return sections


def _patched(name: str, chunks: list[Chunk], text: str, reading: Reading) -> str:
    try:
        return patch.apply(text, [chunk.mapped(reading) for chunk in chunks])
    except FileError as error:
        raise ToolError(f"In {name}, {error}") from None


def _as_calls(section: Section) -> Iterator[tuple[str, Json]]:
    if section.action == "Add":
        yield "create_file", {"path": section.path, "content": section.content}
    elif section.action == "Delete":
        yield "delete_file", {"path": section.path}
    else:
        if section.move_to:
            yield "move_file", {"path": section.path, "to": section.move_to}
        edits = [
            {"old": "\n".join(chunk.side("-")), "new": "\n".join(chunk.side("+"))}
            for chunk in section.chunks
        ]
        if edits:
            change = {"edits": edits} if edits[1:] else edits[0]
            yield "edit_file", {"path": section.move_to or section.path, **change}
