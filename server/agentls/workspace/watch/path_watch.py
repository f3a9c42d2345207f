"""Tells when any of a few paths changes, appears or goes. For a whole tree, see `watcher`."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Collection
from contextlib import aclosing
from itertools import islice
from pathlib import Path

from watchfiles import awatch

from agentls.config.disk import Stamp, stamp

STEP_MILLISECONDS = 100
"""How long changes must pause: a file may be empty or missing between the steps of a save."""
RETRY_SECONDS = 2.0

Entries = set[tuple[str, str]]
"""The folders and names whose events matter. An empty name stands for all."""

logger = logging.getLogger(__name__)


class PathWatch:
    def __init__(self, changed: Callable[[set[Path]], Awaitable[None]]) -> None:
        """A path also counts as `changed` when it is new here: it was read before the watch."""
        self._changed = changed
        self._paths: frozenset[Path] = frozenset()
        self._stamps: dict[Path, Stamp] = {}
        self._wake = asyncio.Event()

    def follow(self, paths: Collection[Path]) -> None:
        if self._paths != (paths := frozenset(paths)):
            self._paths = paths
            self._wake.set()

    async def run(self) -> None:
        entries: Entries = set()
        while True:
            self._wake.clear()
            # Anew each time, since a watched folder may have been replaced.
            watch = asyncio.create_task(self._wake_on_event(entries))
            try:
                await asyncio.sleep(0)  # The watch begins before the look, so nothing is missed.
                watched = entries
                entries, changed = await asyncio.to_thread(self._look, self._paths)
                if changed:
                    await self._tell(changed)
                if entries == watched:
                    await self._wake.wait()
            finally:
                watch.cancel()

    async def _tell(self, changed: set[Path]) -> None:
        try:
            await self._changed(changed)
        except Exception:
            logger.exception("Could not take in a changed file")

    async def _wake_on_event(self, entries: Entries) -> None:
        def matters(_: object, path: str) -> bool:
            folder, name = os.path.split(path)
            return (folder, name) in entries or (folder, "") in entries

        if not entries:
            return
        events = awatch(
            *{folder for folder, _ in entries},
            watch_filter=matters,
            step=STEP_MILLISECONDS,
            recursive=False,
        )
        try:
            async with aclosing(events):
                await anext(events)
        except (
            OSError,
            RuntimeError,
        ) as error:  # A folder went, or the watches ran out.
            logger.debug("Cannot watch: %s", error)
            await asyncio.sleep(RETRY_SECONDS)
        self._wake.set()

    def _look(self, paths: frozenset[Path]) -> tuple[Entries, set[Path]]:
        entries = {entry for path in paths for entry in _entries(path)}
        before, self._stamps = self._stamps, {path: stamp(path) for path in paths}
        return entries, {path for path, now in self._stamps.items() if before.get(path, ()) != now}


def _entries(path: Path) -> Entries:
    real = Path(os.path.realpath(path))
    entries = {(str(real), "")} if os.path.isdir(real) else set()
    for start in {path, real}:
        # The folder that holds it may itself be moved, replaced or not there yet.
        existing = (step for step in (start, *start.parents) if os.path.isdir(step.parent))
        entries |= {(os.path.realpath(step.parent), step.name) for step in islice(existing, 2)}
    return entries
