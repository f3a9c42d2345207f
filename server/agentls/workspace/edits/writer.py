"""Every change by an agent: one at a time for a file, recorded first, and retried if overtaken."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from agentls.workspace.disk.disk import FOLDER_MODE, Changed, Content, exactly
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.seen import Seen
from agentls.workspace.store.authors import Authors, mark_of
from agentls.workspace.store.journal import Author, Journal
from agentls.workspace.views.buffer_edits import Unanswered
from agentls.workspace.views.buffers import Buffers
from agentls.workspace.views.live import ATTEMPTS
from agentls.workspace.views.view import Document, View

T = TypeVar("T")
Step = tuple[Path, Content | None, Content | None]
FOLDER = Content(b"", FOLDER_MODE)


class Writes:
    """What all writers share. One for the daemon."""

    def __init__(self, buffers: Buffers, journal: Journal) -> None:
        self.buffers = buffers
        self.journal = journal
        self.authors = Authors()
        self.seen = Seen(journal.store)
        self._running: dict[asyncio.Task[Any], str | None] = {}

    async def to_the_end(self, work: Coroutine[Any, Any, T], turn_id: str | None = None) -> T:
        """A cancelled turn must not part a write from its record."""
        task = asyncio.create_task(work)
        self._running[task] = turn_id
        task.add_done_callback(self._running.pop)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def finish(self, timeout: float, recording: Sequence[str] | None = None) -> None:
        """Wait for the work that outlives its caller: all, or that of some turns."""
        tasks = [t for t, turn in self._running.items() if recording is None or turn in recording]
        if tasks:
            await asyncio.wait(tasks, timeout=timeout)


@dataclass(frozen=True, slots=True)
class Writer:
    writes: Writes
    view: View
    author: Author
    recorded: bool = True
    merged_from: str | None = None
    """The draft whose work is written, and gets it back on an undo."""

    async def change(
        self, path: Path, decide: Callable[[Document], Content | None]
    ) -> tuple[Document, Content | None]:
        """Write what `decide` makes of the file as it is now. It runs in a thread, maybe again."""
        return await self.to_the_end(self._change(path, decide))

    async def move(self, source: Path, target: Path) -> None:
        await self.to_the_end(self._move(source, target))

    async def to_the_end(self, work: Coroutine[Any, Any, T]) -> T:
        return await self.writes.to_the_end(work, self.author.turn_id)

    async def _change(
        self, path: Path, decide: Callable[[Document], Content | None]
    ) -> tuple[Document, Content | None]:
        async with self.writes.buffers.lock(path):
            for _ in range(ATTEMPTS):
                document = await self.view.read(path)
                new = await asyncio.to_thread(decide, document)
                if new == document.content:
                    return document, new
                steps = [*await self._folders(path, new), (path, document.content, new)]
                try:
                    async with self._recording(steps, alone=document.standing != "user"):
                        await self.view.write(document, new, self.author.agent_id)
                except Changed:
                    continue
                return document, new
        raise FileError(f"{path.name} keeps changing, so it was left alone. Try again.")

    async def _move(self, source: Path, target: Path) -> None:
        async with AsyncExitStack() as locks:
            for path in sorted({source, target}):
                await locks.enter_async_context(self.writes.buffers.lock(path))
            document = await self.view.read(source)
            content = document.content
            try:
                if content is None or (await self.view.read(target)).content:
                    raise Changed
                steps = await self._folders(target, content)
                async with self._recording(
                    [*steps, (target, None, content), (source, content, None)]
                ):
                    await self.view.move(document, target)
            except Changed:
                raise FileError("One of the two files has just changed. Nothing moved.") from None

    async def _folders(self, path: Path, new: Content | None) -> list[Step]:
        missing = await self.view.missing_folders(path) if new else []
        return [(folder, None, FOLDER) for folder in missing]

    @asynccontextmanager
    async def _recording(self, steps: Sequence[Step], *, alone: bool = True) -> AsyncIterator[None]:
        journal = self.writes.journal

        def record() -> list[int]:
            changes = [
                journal.keep(path, old and exactly(path, old), new) for path, old, new in steps
            ]
            if self.merged_from:
                changes = [c._replace(state="merged", reason=self.merged_from) for c in changes]
            return journal.add(self.author, changes)

        ids = await asyncio.to_thread(record) if self.recorded else []
        if alone and self.author.draft is None:
            for path, _, new in steps:
                self.writes.authors.note(path, self.author, mark_of(new))
        try:
            yield
        except (Changed, FileError) as error:
            if ids and not isinstance(error, Unanswered):
                await asyncio.to_thread(journal.retract, ids)
            raise
