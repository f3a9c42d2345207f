"""Tells when any of a few paths changes, appears or goes. For a whole tree, see `watcher`."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentls.config.disk import Stamp, stamp
from agentls.workspace.watch.folder_events import FolderEvents

POLL_SECONDS = 2.0
SETTLE_SECONDS = 0.05
"""A save is several steps, and the file may be empty or missing between them."""

logger = logging.getLogger(__name__)


async def wait_for_news(wake: asyncio.Event, descriptor: int | None, seconds: float | None) -> None:
    """Until `wake` is set, the descriptor can be read, or the time is up. Clears `wake`."""
    loop = asyncio.get_running_loop()
    if descriptor is not None:
        loop.add_reader(descriptor, wake.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await wake.wait()
    finally:
        if descriptor is not None:
            loop.remove_reader(descriptor)
    wake.clear()


class PathWatch:
    def __init__(self, changed: Callable[[set[Path]], Awaitable[None]]) -> None:
        """A path also counts as `changed` when it is new here: it was read before the watch."""
        self._changed = changed
        self._paths: frozenset[Path] = frozenset()
        self._stamps: dict[Path, Stamp] = {}
        self._entries: set[tuple[str, str]] = set()
        """The folders and names whose events matter. An empty name stands for all."""
        self._wake = asyncio.Event()

    def follow(self, paths: Collection[Path]) -> None:
        if self._paths != (paths := frozenset(paths)):
            self._paths = paths
            self._wake.set()

    async def run(self) -> None:
        await wait_for_news(self._wake, None, None)
        events = await asyncio.to_thread(FolderEvents)
        try:
            while True:
                await asyncio.sleep(SETTLE_SECONDS)
                paths = self._paths
                events.drain()
                if changed := await asyncio.to_thread(self._look, events, paths):
                    try:
                        await self._changed(changed)
                    except Exception:
                        logger.exception("Could not take in a changed file")
                await self._wait(events, paths)
        finally:
            events.close()

    async def _wait(self, events: FolderEvents, paths: frozenset[Path]) -> None:
        while paths is self._paths:
            polling = events.descriptor is None and bool(paths)
            await wait_for_news(self._wake, events.descriptor, POLL_SECONDS if polling else None)
            touched = events.drain()
            if touched is None or any({e, (e[0], "")} & self._entries for e in touched):
                return
            await asyncio.sleep(SETTLE_SECONDS)  # A busy neighbour must not keep us busy.

    def _look(self, events: FolderEvents, paths: frozenset[Path]) -> set[Path]:
        entries = {entry for path in paths for entry in _entries(path)}
        folders = {folder for folder, _ in entries}
        for folder in {folder for folder, _ in self._entries} - folders:
            events.unwatch(folder)
        for folder in folders:
            events.watch(folder, folder)
        before, self._entries = self._stamps, entries
        self._stamps = {path: stamp(path) for path in paths}
        return {path for path, now in self._stamps.items() if before.get(path, ()) != now}


def _entries(path: Path) -> set[tuple[str, str]]:
    real = Path(os.path.realpath(path))
    entries = {(str(real), "")} if os.path.isdir(real) else set()
    for start in {path, real}:
        # The folder that holds it may itself be moved, replaced or not there yet.
        existing = (step for step in (start, *start.parents) if os.path.isdir(step.parent))
        entries |= {(os.path.realpath(step.parent), step.name) for step in islice(existing, 2)}
    return entries
