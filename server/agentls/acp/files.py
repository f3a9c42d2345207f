"""An ACP client's files as an editor's buffers.

Such a client reports no changes. While its turn runs, it is asked for each file that is about to
be read or written, and when the turn ends, all that it said is forgotten.
"""

import asyncio
import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from acp import schema

from agentls.acp.peer import REFUSALS, Peer
from agentls.acp.roots import Roots
from agentls.workspace.disk import disk
from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.encoding import is_utf8
from agentls.workspace.text.form import decode, plain, same
from agentls.workspace.views.buffers import Buffer, Buffers, saved_text
from agentls.workspace.views.editor import TextEdit

logger = logging.getLogger(__name__)

READ_SECONDS = 10
MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_HELD_FILES = 32

_prompter: ContextVar[object] = ContextVar("prompter", default=None)
"""Whose prompt a task descends from. Other agents' work must not wait for this client."""


class ClientFiles:
    can_save = False  # ACP has no such request. Its clients save what they are given.

    def __init__(self, peer: Peer, buffers: Buffers, session_id: str, roots: Roots) -> None:
        self._peer, self._buffers, self._session_id, self._roots = peer, buffers, session_id, roots
        self._held: dict[Path, None] = {}
        self._versions = itertools.count(1)

    @property
    def can_edit(self) -> bool:
        return self._peer.writes_files

    @contextmanager
    def in_use(self) -> Iterator[None]:
        if not self._peer.reads_files:
            yield
            return
        self._buffers.sources.append(self._refresh)
        token = _prompter.set(self)
        try:
            yield
        finally:
            _prompter.reset(token)
            self._buffers.sources.remove(self._refresh)
            for path in list(self._held):
                self._forget(path)

    async def apply_edit(
        self, path: Path, version: int, text: str, edits: Sequence[TextEdit]
    ) -> bool:
        for edit in reversed(edits):
            text = text[: edit.start] + edit.new + text[edit.end :]
        params = {"sessionId": self._session_id, "path": self._roots.show(path), "content": text}
        try:
            await self._peer.rpc.send_request("fs/write_text_file", params)
        except REFUSALS as error:
            logger.debug("The client did not write %s: %s", path, error)
            return False
        saved = await asyncio.to_thread(saved_text, path)
        self._buffers.change(self, path, text, next(self._versions))
        if same(plain(text), saved):
            self._buffers.saved(self, path)
        return True

    async def save(self, path: Path, version: int) -> bool:
        return False

    async def _refresh(self, path: Path) -> None:
        if path not in self._held and not (_prompter.get() is self and self._roots.hold(path)):
            return
        saved = await asyncio.to_thread(_exact_text, path)
        text = None if saved is None else await self._read(path)
        if self._refresh not in self._buffers.sources:
            return  # The turn ended meanwhile.
        if text is None or (not self.can_edit and same(plain(text), saved)):
            self._forget(path)
            return
        if (buffer := self._buffer(path)) is None or buffer.raw != text:
            self._buffers.open(self, path, text, next(self._versions))
        if buffer and same(plain(text), saved):
            buffer.rebase(saved)
        self._held.pop(path, None)
        self._held[path] = None
        if len(self._held) > MAX_HELD_FILES:
            self._forget(next(iter(self._held)))

    async def _read(self, path: Path) -> str | None:
        params = {"sessionId": self._session_id, "path": self._roots.show(path)}
        try:
            async with asyncio.timeout(READ_SECONDS):
                reply = await self._peer.rpc.send_request("fs/read_text_file", params)
            return schema.ReadTextFileResponse.model_validate(reply).content
        except (*REFUSALS, TimeoutError) as error:
            logger.debug("Using the saved %s: %r", path, error)
            return None

    def _buffer(self, path: Path) -> Buffer | None:
        return next((buffer for buffer in self._buffers.all(path) if buffer.editor is self), None)

    def _forget(self, path: Path) -> None:
        self._held.pop(path, None)
        if buffer := self._buffer(path):
            buffer.agents.clear()  # The client still has their edits: nothing was discarded.
            self._buffers.close(self, path)


def _exact_text(path: Path) -> str | None:
    """None for a file that a trip through JSON text would damage, or that is not there."""
    try:
        content = disk.read(path) if path.stat().st_size <= MAX_FILE_BYTES else None
    except (FileError, OSError):
        return None
    return decode(content.data) if content and content.is_file and is_utf8(content.data) else None
