"""The live workspace: the editors' buffers over the disk."""

import asyncio
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Changed, Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.form import encode_like, exact_text, same
from agentls.workspace.text.merge import merge
from agentls.workspace.views.buffer_edits import edit_buffer, save_buffer
from agentls.workspace.views.buffers import Buffer, Buffers, text_of
from agentls.workspace.views.view import Document

INLINE_BYTES = 2**16
"""Reading a smaller file costs less than handing it to a thread."""
ATTEMPTS = 8


class LiveFiles:
    def __init__(self, buffers: Buffers) -> None:
        self.buffers = buffers

    def without_buffers(self) -> "LiveFiles":
        return LiveFiles(Buffers())

    async def read(self, path: Path) -> Document:
        await self.buffers.settled(path)
        saved = await read_disk(path)
        buffer = self.buffers.get(path)
        if buffer is None or (saved and not saved.is_file):
            return Document(path, saved, saved)
        standing = buffer.standing(text_of(saved))
        content = saved
        if standing == "clean":
            buffer.rebase(buffer.text)
        elif standing != "stale":
            like = saved or Content(b"")
            content = Content(encode_like(like.data, buffer.text), like.mode)
        return Document(path, content, saved, buffer, buffer.version, standing)

    async def write(self, document: Document, new: Content | None, agent_id: str) -> None:
        path, buffer = document.path, document.buffer
        self._check_current(document)
        like = document.content.data if document.content else b""
        text = exact_text(new.data, like) if new and new.is_file else None
        faithful = buffer and (buffer.modified or not buffer.misread)
        editable = buffer and faithful and buffer.editor.can_edit and document.content
        if buffer and editable and new and text is not None:
            await self._edit(document, buffer, text, agent_id)
            if (saved := document.saved) and stat.S_IMODE(new.mode) and new.mode != saved.mode:
                await asyncio.to_thread(disk.set_mode, path, new.mode)
            return
        refuse_if_typed_in(document)
        if new or document.saved:
            await self._write_disk(path, document.saved, new)
        if buffer and document.unsaved:
            # It holds only agents' edits, which this write replaces.
            buffer.rebase(buffer.text)
        await self.follow(path, text_of(document.saved), text)

    async def move(self, document: Document, target: Path) -> None:
        self._check_current(document)
        refuse_if_typed_in(document)
        if document.unsaved:
            await self._write_disk(document.path, document.saved, document.content)
        if document.buffer and document.unsaved:
            document.buffer.rebase(text_of(document.content))
        if document.content:
            await asyncio.to_thread(disk.rename, document.path, target, document.content)
        await self.follow(target, None, text_of(document.content))

    async def overrides(self, roots: Sequence[Path]) -> dict[Path, Content | None]:
        found: dict[Path, Content | None] = {}
        for buffer in await self.buffers.modified(roots):
            with suppress(FileError):
                if (document := await self.read(buffer.path)).unsaved:
                    found[buffer.path] = document.content
        return found

    async def missing_folders(self, path: Path) -> list[Path]:
        return disk.missing_folders(path)

    async def write_through(self, document: Document) -> bool:
        """Put the agents' unsaved edits on disk, and none of the user's, if they can be parted."""
        buffer, saved = document.buffer, document.saved
        if not buffer or (without_user := buffer.without_user) is None or not saved:
            return False
        if (on_disk := exact_text(saved.data)) is None:
            return False
        # What the user has taken back in the editor is no longer the agents' edit.
        reapplied = merge(buffer.base or "", buffer.text, without_user).text
        without_user = merge(reapplied, without_user, buffer.text).text
        text, conflicts = merge(buffer.base or "", on_disk, without_user)
        if conflicts:
            return False
        new = Content(encode_like(saved.data, text), saved.mode)
        if new != saved:
            await self._write_disk(document.path, saved, new)
        buffer.rebase(without_user)
        buffer.without_user = None
        buffer.agents.clear()
        return True

    async def follow(self, path: Path, old: str | None, new: str | None) -> bool:
        """Bring a change on disk to the file's buffers. False if unsaved text stood in its way."""
        if new is None:
            return True
        await self.buffers.settled(path)
        results = [await _follow(buffer, old, new) for buffer in self.buffers.all(path)]
        return all(results)

    async def _write_disk(self, path: Path, old: Content | None, new: Content | None) -> None:
        await asyncio.to_thread(disk.write, path, old, new)

    def _check_current(self, document: Document) -> None:
        buffer = self.buffers.get(document.path)
        if document.saved and not document.saved.is_file:
            return
        if buffer is not document.buffer or (buffer and buffer.version != document.version):
            raise Changed

    async def _edit(self, document: Document, buffer: Buffer, text: str, agent_id: str) -> None:
        old, base = buffer.text, buffer.base
        await edit_buffer(buffer, text)
        # Worked out only now, since the user may have saved while the editor had the edit.
        if document.standing != "user" and buffer.base is base:
            buffer.base, buffer.without_user = text_of(document.saved), text
        else:
            buffer.without_user = _without_user(buffer, old, text)
        buffer.agents.add(agent_id)
        now_saved = text_of(await read_disk(document.path))
        if same(buffer.text, now_saved):
            buffer.rebase(now_saved)
        elif same(buffer.without_user, buffer.base):
            buffer.without_user = None
            buffer.agents.clear()
        # Saving an unchanged text too lets the editor drop its mark for unsaved changes.
        if buffer.editor.can_save and buffer.standing(now_saved) in ("agent", "clean"):
            await save_buffer(buffer)


async def read_disk(path: Path) -> Content | None:
    with suppress(OSError):
        if os.lstat(path).st_size > INLINE_BYTES:
            return await asyncio.to_thread(disk.read, path)
    return disk.read(path)


def _without_user(buffer: Buffer, old: str, new: str) -> str | None:
    earlier = buffer.without_user if buffer.agents else buffer.base
    if earlier is None:
        return None
    merged = merge(old, earlier, new)
    return None if merged.conflicts else merged.text


async def _follow(buffer: Buffer, old: str | None, new: str) -> bool:
    for _ in range(ATTEMPTS):
        if buffer.closed or same(buffer.text, new):
            buffer.rebase(new)
            return True
        base = old if buffer.base is None else buffer.base
        text, conflicts = merge(base or "", buffer.text, new) if buffer.modified else (new, 0)
        if conflicts or buffer.misread or not buffer.editor.can_edit:
            return not buffer.modified
        try:
            await edit_buffer(buffer, text)
        except Changed:
            if buffer.checking:
                await asyncio.wait([buffer.checking])
            continue
        except FileError:
            return not buffer.modified
        if buffer.without_user is not None:
            merged = merge(base or "", buffer.without_user, new)
            buffer.without_user = None if merged.conflicts else merged.text
        buffer.rebase(new)
        if buffer.editor.can_save and same(buffer.text, text_of(await read_disk(buffer.path))):
            await save_buffer(buffer)
        return True
    return False


def refuse_if_typed_in(document: Document) -> None:
    if document.standing == "user":
        raise FileError(
            f"{document.path.name} has unsaved changes in the user's editor, which this would "
            "lose. Ask the user to save it."
        )
