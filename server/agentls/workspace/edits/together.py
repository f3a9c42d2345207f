"""Changes to several files that land together or not at all."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.writer import Writer
from agentls.workspace.views.view import Document

Decide = Callable[[Document], Content | None]
Landed = tuple[Document, Content | None]


class Together:
    """Each step remembers its way back, which is taken if a later one fails."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._ways_back: list[tuple[Path, Callable[[], Awaitable[object]]]] = []

    async def run(self, steps: Callable[[], Awaitable[object]]) -> None:
        """A cancelled turn does not stop it halfway."""
        await self._writer.to_the_end(self._run(steps))

    async def change(self, path: Path, decide: Decide) -> Landed:
        await self._note_folders(path)
        before, after = await self._writer.change(path, decide)
        self._note(path, before.content, after)
        return before, after

    async def move(self, source: Path, target: Path) -> None:
        await self._note_folders(target)
        await self._writer.move(source, target)
        self._ways_back.append((source, partial(self._writer.move, target, source)))

    async def _note_folders(self, path: Path) -> None:
        for folder in await self._writer.view.missing_folders(path):
            self._ways_back.append((folder, partial(self._remove_if_empty, folder)))

    async def _remove_if_empty(self, folder: Path) -> None:
        with suppress(FileError):
            await self._writer.change(folder, remove_folder)

    def _note(self, path: Path, before: Content | None, after: Content | None) -> None:
        def restore(now: Document) -> Content | None:
            if (now.content and now.content.data) != (after and after.data):
                raise FileError("It has changed again.")
            return before

        self._ways_back.append((path, partial(self._writer.change, path, restore)))

    async def _run(self, steps: Callable[[], Awaitable[object]]) -> None:
        try:
            await steps()
        except Exception as error:
            if stuck := await self._go_back():
                names = ", ".join(path.name for path in stuck)
                raise FileError(f"{error} These were changed and stay so: {names}.") from error
            raise

    async def _go_back(self) -> Sequence[Path]:
        stuck = []
        for path, way_back in reversed(self._ways_back):
            try:
                await way_back()
            except FileError:
                stuck.append(path)
        return stuck


def remove_folder(now: Document) -> Content | None:
    return None if now.content and now.content.is_folder else now.content


def unless_taken(new: Content, now: Document) -> Content:
    return now.content or new


async def change_all(writer: Writer, decisions: Mapping[Path, Decide]) -> dict[Path, Landed]:
    together, landed = Together(writer), dict[Path, Landed]()

    async def steps() -> None:
        for path, decide in decisions.items():
            landed[path] = await together.change(path, decide)

    # Most failures show before anything is written.
    for path, decide in list(decisions.items())[1:]:
        await asyncio.to_thread(decide, await writer.view.read(path))
    await together.run(steps)
    return landed
