"""Where guides and rules lie, and what they say. All of it blocks."""

import os
from collections import deque
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agentls.config.disk import Disk, Stamp, stamp
from agentls.config.foreign.files import File, find_files
from agentls.config.foreign.table import CLAUDE, OWN, PLACES, Place
from agentls.config.formats.front_matter import as_flag, as_line, as_list, split_front_matter
from agentls.workspace.text.form import decode, is_binary

NAME = "AGENTS.md"
MAX_FILE_BYTES = 64 * 1024
MAX_SEARCHED_FOLDERS = 300
MAX_CACHED = 512

_OURS = Place(OWN, "guide", NAME)
_THEIRS = [place for place in PLACES if place.kind in ("guide", "rule")]
_MARKS = {(place.in_project or NAME).partition("/")[0] for place in (_OURS, *_THEIRS)}
# Deeper down, an `agents.md` is more likely a page of documentation.
_TOP_NAMES = (NAME, "agents.md", "Agents.md", "AGENTS.MD")
_OTHERS_CODE = {"node_modules", "vendor", "third_party", "venv", "site-packages"}
_BUILT = {"build", "dist", "target", "__pycache__"}
_EVERYTHING = {"*", "**", "**/*"}


class Guide(NamedTuple):
    text: str = ""
    problem: str = ""
    always: bool = True
    globs: tuple[str, ...] = ()
    """Unless `always`, it applies once the agent touches one of these."""
    description: str = ""
    """With neither, this tells the model when to read it."""


def in_folder(folder: Path, *, is_top: bool) -> list[File]:
    theirs = find_files(Disk(), _THEIRS, folder, is_users=False)
    return [*_ours(folder, _TOP_NAMES if is_top else (NAME,), is_users=False), *theirs]


def of_user(config: Path, home: Path) -> list[File]:
    theirs = find_files(Disk(), _THEIRS, home, is_users=True)
    return [*_ours(config, _TOP_NAMES, is_users=True), *theirs]


def _ours(folder: Path, names: tuple[str, ...], *, is_users: bool) -> list[File]:
    return [File(folder / name, _OURS, is_users) for name in names if stamp(folder / name)][:1]


def read_guide(real: Path, place: Place | None) -> Guide:
    """With no `place`, it is an import, which is taken as it stands."""
    return _read(real, stamp(real), place)


@lru_cache(maxsize=MAX_CACHED)
def _read(real: Path, _version: Stamp, place: Place | None) -> Guide:
    try:
        # Opening a pipe could wait for ever.
        if not real.is_file():
            return Guide(problem="is not a regular file.")
        with real.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        return Guide(problem=f"cannot be read: {error.strerror}.")
    if is_binary(data):
        return Guide(problem="is not read: it is not text.")
    text, cut = decode(data[:MAX_FILE_BYTES]).strip(), ""
    if len(data) > MAX_FILE_BYTES:
        cut = f"is cut after its first {MAX_FILE_BYTES // 1024} KiB."
        text += f"\n[The file {cut}]"
    if not place or place.kind != "rule":
        return Guide(text, cut)
    fields, text = split_front_matter(text)
    globs = [glob for key in ("paths", "globs", "apply_to") for glob in as_list(fields.get(key))]
    always = as_flag(fields.get("always_apply")) or not _EVERYTHING.isdisjoint(globs)
    always = always or (place.tool == CLAUDE and not globs)
    return Guide(text, cut, always, tuple(globs), as_line(fields.get("description"))[:500])


def nested_folders(root: Path) -> list[Path]:
    """Those that may hold a guide. Breadth first, so that the nearest get the room."""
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
        found += [Path(one) for one in folders if any(stamp(f"{one}/{mark}") for mark in _MARKS)]
    return found


def _is_own_folder(entry: os.DirEntry[str]) -> bool:
    skipped = entry.name.startswith(".") or entry.name in _OTHERS_CODE or entry.name in _BUILT
    return not skipped and entry.is_dir(follow_symlinks=False)
