"""The open documents of every attached editor. One for the daemon, used on its loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from agentls.system.bounded import drop_oldest
from agentls.workspace.disk import disk
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.text.diff import text_spans
from agentls.workspace.text.form import decode, is_misreading, plain, same
from agentls.workspace.views.editor import Editor

BufferEvent = Literal["open", "change", "save", "close"]
Standing = Literal["clean", "stale", "agent", "user"]
MAX_DISCARDED = 1000
MAX_RECORDED_STATES = 20


@dataclass(eq=False, slots=True)
class Buffer:
    editor: Editor
    path: Path
    raw: str
    """As the editor sent it."""
    version: int
    base: str | None = None
    """The saved text that the buffer descends from."""
    without_user: str | None = None
    """`base` with only the agents' unsaved edits, if it has any and they can be told apart."""
    agents: set[str] = field(default_factory=set)
    """The agents whose edits are not saved yet."""
    mountable: bool = True
    """False once a command has failed because a copy of this buffer was mounted."""
    changed_at: int = field(default_factory=time.time_ns)
    closed: bool = False
    misread: bool = False
    """The editor took the file for another encoding, so saving it there may change its bytes."""
    checking: asyncio.Task[None] | None = None
    moved: asyncio.Event = field(default_factory=asyncio.Event)
    """Set at each change and on closing."""
    states: list[str] | None = None

    @contextmanager
    def recording(self) -> Iterator[list[str]]:
        """Collect the texts that the buffer passes through."""
        self.states = []
        try:
            yield self.states
        finally:
            self.states = None

    @property
    def text(self) -> str:
        return plain(self.raw)

    @property
    def modified(self) -> bool:
        return not same(self.text, self.base or "")

    def standing(self, saved: str | None) -> Standing:
        """Why the buffer differs from the text on disk: it is behind, or whose edits it holds."""
        if same(self.text, saved):
            return "clean"
        if not self.modified:
            return "stale"
        alone = same(self.text, self.without_user) and same(self.base, saved)
        return "agent" if alone else "user"

    def drops_typing(self, old: str, new: str) -> bool:
        """Whether a change loses, other than white space, a line that the user has not saved."""
        kept = "".join(new.split())
        earlier = self.without_user or self.base or ""
        typed = (line for span in text_spans(earlier, old) for line in span.lines)
        return any("".join(line.split()) not in kept for line in typed)

    def rebase(self, saved: str | None) -> None:
        """Note that the disk now holds `saved`, and that the buffer has taken it in."""
        self.base = saved
        if same(self.text, saved):
            self.without_user = None
            self.agents.clear()


class Buffers:
    def __init__(self) -> None:
        self._open: dict[Path, dict[Editor, Buffer]] = {}
        self._listeners: list[Callable[[Path, BufferEvent], None]] = []
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
        self._discarded: dict[tuple[str, Path], None] = {}
        self.sources: list[Callable[[Path], Awaitable[None]]] = []
        """Editors that report a buffer only when they are asked for it."""

    def open(self, editor: Editor, path: Path, text: str, version: int) -> None:
        if editor in self._open.get(path, {}):
            self.change(editor, path, text, version)
            return
        buffer = self._open.setdefault(path, {})[editor] = Buffer(editor, path, text, version)
        buffer.checking = asyncio.create_task(self._find_base(buffer))
        self._tell(path, "open")

    def change(self, editor: Editor, path: Path, text: str, version: int) -> None:
        if not (buffer := self._open.get(path, {}).get(editor)):
            return
        may_be_reload = not buffer.modified
        buffer.raw, buffer.version, buffer.changed_at = text, version, time.time_ns()
        if buffer.states is not None and len(buffer.states) < MAX_RECORDED_STATES:
            buffer.states.append(text)
        if may_be_reload:
            check = self._notice_reload(buffer, buffer.text, buffer.checking)
            buffer.checking = asyncio.create_task(check)
        buffer.moved.set()
        self._tell(path, "change")

    def saved(self, editor: Editor, path: Path) -> None:
        if buffer := self._open.get(path, {}).get(editor):
            buffer.rebase(buffer.text)
            buffer.mountable = True
            self._tell(path, "save")

    def close(self, editor: Editor, path: Path) -> None:
        if not (buffer := self._open.get(path, {}).pop(editor, None)):
            return
        if not self._open[path]:
            del self._open[path]
        buffer.closed = True
        buffer.moved.set()
        if buffer.modified:
            self._discarded.update({(agent, path): None for agent in buffer.agents})
            drop_oldest(self._discarded, MAX_DISCARDED)
        self._tell(path, "close")

    def detach(self, editor: Editor) -> None:
        for path in [path for path, held in self._open.items() if editor in held]:
            self.close(editor, path)

    def text(self, path: Path) -> str | None:
        buffer = self.get(path)
        return buffer.raw if buffer else None

    def listen(self, callback: Callable[[Path, BufferEvent], None]) -> Callable[[], None]:
        self._listeners.append(callback)
        return lambda: self._listeners.remove(callback)

    def get(self, path: Path) -> Buffer | None:
        """The buffer that counts: one with unsaved changes first, then the last one touched."""
        held = self.all(path)
        if len(held) < 2:
            return held[0] if held else None
        return max(held, key=lambda buffer: (buffer.modified, buffer.changed_at))

    def all(self, path: Path) -> list[Buffer]:
        return list(self._open.get(path, {}).values())

    async def settled(self, path: Path) -> Buffer | None:
        """As `get`, once each buffer has been compared with the disk."""
        for refresh in list(self.sources):
            await refresh(path)
        if checks := [b.checking for b in self.all(path) if b.checking and not b.checking.done()]:
            await asyncio.wait(checks)
        return self.get(path)

    async def modified(self, roots: Sequence[Path]) -> list[Buffer]:
        """The buffers that count and may differ from their files."""
        found = [await self.settled(path) for path in list(self._open) if root_of(path, roots)]
        return [buffer for buffer in found if buffer and buffer.modified]

    def lock(self, path: Path) -> asyncio.Lock:
        """Held by whoever changes the file, across all agents and workspaces."""
        return self._locks.setdefault(path, asyncio.Lock())

    def in_use(self) -> set[Path]:
        """The files that are open, or being changed."""
        return {*self._open, *self._locks}

    def take_discarded(self, agent_id: str) -> list[Path]:
        """The files that were closed with this agent's edits unsaved, each told once."""
        paths = [path for agent, path in self._discarded if agent == agent_id]
        for path in paths:
            del self._discarded[agent_id, path]
        return paths

    async def _find_base(self, buffer: Buffer) -> None:
        saved = await _saved_as_read(buffer, buffer.text)
        if buffer.base is None:
            buffer.base = saved

    async def _notice_reload(
        self, buffer: Buffer, text: str, earlier: asyncio.Task[None] | None
    ) -> None:
        """LSP reports a reload like typing. Only the disk tells them apart."""
        if earlier:
            await asyncio.wait([earlier])
        base = buffer.base
        saved = await _saved_as_read(buffer, text)
        if same(text, saved) and buffer.base is base:
            buffer.rebase(text)

    def _tell(self, path: Path, event: BufferEvent) -> None:
        for listener in list(self._listeners):
            listener(path, event)


async def _saved_as_read(buffer: Buffer, text: str) -> str | None:
    """The text on disk, or `text` if that is what the editor has made of it."""

    def read() -> str | None:
        with suppress(FileError):
            content = disk.read(buffer.path)
            if content and content.is_file and is_misreading(text, content.data):
                buffer.misread = True
                return text
            if same(text, saved := text_of(content)):
                buffer.misread = False
            return saved
        return None

    return await asyncio.to_thread(read)


def saved_text(path: Path) -> str | None:
    try:
        return text_of(disk.read(path))
    except FileError:
        return None


def text_of(content: disk.Content | None) -> str | None:
    return decode(content.data) if content and content.is_file else None
