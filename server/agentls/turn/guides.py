"""AGENTS.md files, as they are saved: the user's, a project's, and those of its folders."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from agentls.config.configuration import Configuration
from agentls.config.disk import Stamp, stamp
from agentls.system.bounded import drop_oldest
from agentls.workspace.disk.paths import printable, root_of
from agentls.workspace.files import Files
from agentls.workspace.text.form import decode, is_binary

NAME = "AGENTS.md"
MAX_FILE_BYTES = 64 * 1024
MAX_NESTED_BYTES = 16 * 1024
"""For the system prompt. Further guides arrive when the agent touches their folders."""
MAX_SEARCHED_FOLDERS = 300
SEARCH_AGAIN_SECONDS = 120
MAX_CACHED = 256

# Deeper down, an `agents.md` is more likely a page of documentation.
_TOP_NAMES = (NAME, "agents.md", "Agents.md", "AGENTS.MD")
_FOREIGN = {"node_modules", "vendor", "third_party", "venv", "site-packages"}
_BUILT = {"build", "dist", "target", "__pycache__"}

K = TypeVar("K")
V = TypeVar("V")
Hidden = Callable[[Path], bool] | None


class Found(NamedTuple):
    text: str
    names: Sequence[str]
    warnings: Sequence[str]


class _Guide(NamedTuple):
    stamp: Stamp
    real: Path
    text: str = ""
    problem: str = ""


class Guides:
    def __init__(self) -> None:
        self._guides: dict[Path, _Guide] = {}
        self._nested: dict[Path, tuple[Stamp, float, list[Path]]] = {}

    async def at_start(self, files: Files, config: Configuration, hidden: Hidden = None) -> Found:
        """`hidden` says which files the policy keeps from the agent."""
        tops = [config.workspace, *files.roots]
        folders = [config.locations.config]
        for root in files.roots:
            folders += _down_to(root, root_of(root, tops) or root)
        paths = [path for path in map(_top_guide, folders) if path]
        room = MAX_NESTED_BYTES
        for root in files.roots:
            for path in await self._search(root):
                if (now := stamp(path)) and now[1] <= room:
                    room -= now[1]
                    paths.append(path)
        return await self._gather(paths, files, tops, hidden, config.locations.config)

    async def for_paths(
        self, files: Files, paths: Sequence[Path], known: Collection[str], hidden: Hidden = None
    ) -> Found:
        """The guides above these real paths whose names are not in `known`."""
        folders: dict[Path, None] = {}
        for path in paths:
            if root := root_of(path, files.roots):
                folders |= dict.fromkeys(_down_to(path, root))
        guides = [folder / NAME for folder in folders]
        fresh = [path for path in guides if printable(str(path)) not in known and stamp(path)]
        return await self._gather(fresh, files, files.roots, hidden, None)

    async def _gather(
        self,
        paths: Iterable[Path],
        files: Files,
        tops: Sequence[Path],
        hidden: Hidden,
        users: Path | None,
    ) -> Found:
        sections, names, warnings = [], [], []
        for path in dict.fromkeys(paths):
            guide, own = await self._guide(path), path.parent == users
            if hidden and not own and hidden(guide.real):
                continue
            names.append(printable(str(path)))
            shown = "the user's AGENTS.md" if own else files.show(path)
            if not own and (not root_of(guide.real, tops) or files.is_secret(guide.real)):
                warnings.append(f"{shown} is not read: it is a secret, or outside the workspace.")
                continue
            if guide.problem:
                warnings.append(f"{shown} {guide.problem}")
            if guide.text:
                scope = "" if own or path.parent in tops else ", for the files in that folder"
                sections.append(f"Instructions from {shown}{scope}:\n\n{guide.text}")
        return Found("\n\n".join(sections), names, warnings)

    async def _guide(self, path: Path) -> _Guide:
        guide, now = self._guides.get(path), stamp(path)
        if guide is None or guide.stamp != now:
            guide = _keep(self._guides, path, await asyncio.to_thread(_read, path, now))
        return guide

    async def _search(self, root: Path) -> list[Path]:
        last, now = self._nested.get(root), stamp(root)
        if last is None or last[0] != now or time.monotonic() > last[1]:
            found = await asyncio.to_thread(_find_nested, root)
            last = _keep(self._nested, root, (now, time.monotonic() + SEARCH_AGAIN_SECONDS, found))
        return last[2]


def _keep(cache: dict[K, V], key: K, value: V) -> V:
    cache[key] = value
    drop_oldest(cache, MAX_CACHED)
    return value


def _down_to(path: Path, top: Path) -> list[Path]:
    return [*reversed(path.parents), path][len(top.parts) - 1 :]


def _top_guide(folder: Path) -> Path | None:
    return next((folder / name for name in _TOP_NAMES if stamp(f"{folder}/{name}")), None)


def _read(path: Path, now: Stamp) -> _Guide:
    real = Path(os.path.realpath(path))
    try:
        # Opening a pipe could wait for ever.
        if not real.is_file():
            return _Guide(now, real, problem="is not a regular file.")
        with real.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        return _Guide(now, real, problem=f"cannot be read: {error.strerror}.")
    if is_binary(data):
        return _Guide(now, real, problem="is not read: it is not text.")
    if len(data) <= MAX_FILE_BYTES:
        return _Guide(now, real, decode(data).strip())
    cut = f"is cut after its first {MAX_FILE_BYTES // 1024} KiB."
    return _Guide(now, real, f"{decode(data[:MAX_FILE_BYTES])}\n[The file {cut}]", cut)


def _find_nested(root: Path) -> list[Path]:
    """Breadth first, so that the guides nearest the top get the room."""
    found: list[Path] = []
    queue, room = deque([str(root)]), MAX_SEARCHED_FOLDERS
    while queue and room:
        try:
            with os.scandir(queue.popleft()) as entries:
                folders = sorted(entry.path for entry in entries if _is_own_folder(entry))[:room]
        except OSError:
            continue
        room -= len(folders)
        queue += folders
        found += [Path(folder, NAME) for folder in folders if stamp(f"{folder}/{NAME}")]
    return found


def _is_own_folder(entry: os.DirEntry[str]) -> bool:
    skipped = entry.name.startswith(".") or entry.name in _FOREIGN or entry.name in _BUILT
    return not skipped and entry.is_dir(follow_symlinks=False)
