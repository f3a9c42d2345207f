"""Which guides an agent starts with, and which arrive as it reaches further files."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from agentls.config.configuration import Configuration
from agentls.config.disk import Stamp, stamp
from agentls.config.foreign.files import File
from agentls.config.foreign.table import OWN
from agentls.policy.policy import Policy
from agentls.system.bounded import drop_oldest
from agentls.turn.guides.finding import in_folder, nested_folders, of_user
from agentls.turn.guides.gathering import Found, Gathering, Sent
from agentls.workspace.disk.paths import root_of
from agentls.workspace.files import Files

MAX_NESTED_BYTES = 16 * 1024
"""For the system prompt. Further guides arrive when the agent touches their folders."""
SEARCH_AGAIN_SECONDS = 120
MAX_CACHED = 256


class Guides:
    def __init__(self) -> None:
        self._nested: dict[Path, tuple[Stamp, float, list[Path]]] = {}

    async def at_start(self, files: Files, config: Configuration, policy: Policy) -> Found:
        gathering = Gathering(files, config, policy, {})
        for folder, file in await asyncio.to_thread(_standing, files, config):
            await gathering.add(file, folder)
        room = MAX_NESTED_BYTES
        for root in files.roots:
            for folder, file in await asyncio.to_thread(_below, await self._search(root)):
                now = stamp(file.path) if file.place.tool == OWN else None
                fits = now is not None and now[1] <= room
                room -= now[1] if now and fits else 0
                await gathering.add(file, folder, later=not fits)
        return gathering.found()

    async def for_paths(
        self,
        files: Files,
        config: Configuration,
        policy: Policy,
        paths: Sequence[Path],
        standing: Sent,
        told: Sent,
    ) -> Found:
        """What applies to these real paths, and is new or was edited since it was `told`."""
        folders: dict[Path, None] = {}
        for path in paths:
            if root := root_of(path, files.roots):
                folders |= dict.fromkeys(_down_to(path, root)[1:])
        found = await asyncio.to_thread(lambda: [*_standing(files, config), *_below([*folders])])
        gathering = Gathering(files, config, policy, {**standing, **told})
        for folder, file in found:
            # Edits to the standing guides reach the model with the next turn.
            if str(file.path) not in standing and (file.place.kind == "rule" or folder in folders):
                await gathering.add(file, folder, paths)
        return gathering.found()

    async def _search(self, root: Path) -> list[Path]:
        last, now = self._nested.get(root), stamp(root)
        if last is None or last[0] != now or time.monotonic() > last[1]:
            found = await asyncio.to_thread(nested_folders, root)
            last = self._nested[root] = now, time.monotonic() + SEARCH_AGAIN_SECONDS, found
            drop_oldest(self._nested, MAX_CACHED)
        return last[2]


def _standing(files: Files, config: Configuration) -> list[tuple[Path, File]]:
    """The user's, and those from the workspace down to each root, with their folders."""
    tops, locations = [config.workspace, *files.roots], config.locations
    found = [(config.workspace, file) for file in of_user(locations.config, locations.home)]
    for root in files.roots:
        for folder in _down_to(root, root_of(root, tops) or root):
            found += [(folder, file) for file in in_folder(folder, is_top=True)]
    return found


def _below(folders: Sequence[Path]) -> list[tuple[Path, File]]:
    return [(folder, file) for folder in folders for file in in_folder(folder, is_top=False)]


def _down_to(path: Path, top: Path) -> list[Path]:
    return [*reversed(path.parents), path][len(top.parts) - 1 :]
