"""The entries of a folder as an agent sees them, and the names nearest to a missing one."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Content

Kind = Literal["file", "folder", "link"]
Overrides = Mapping[Path, Content | None]
Hidden = Callable[[Path], bool] | None
MAX_SUGGESTIONS = 3
MIN_SIMILARITY = 70


def entries(folder: Path, overrides: Overrides) -> dict[str, Kind]:
    """Blocking."""
    found: dict[str, Kind] = {}
    with disk.explained(folder), suppress(FileNotFoundError), disk.scan(folder) as scanned:
        for entry in scanned:
            if not entry.name.startswith(disk.TEMPORARY_PREFIX):
                link = entry.is_symlink()
                found[entry.name] = "link" if link else "folder" if entry.is_dir() else "file"
    for path, content in overrides.items():
        if path.parent == folder and content is None:
            found.pop(path.name, None)
        elif path.parent == folder and content:
            found[path.name] = (
                "file" if content.is_file else "folder" if content.is_folder else "link"
            )
        elif content and folder in path.parents:
            found[path.relative_to(folder).parts[0]] = "folder"
    return found


def nearest_names(wanted: str, names: list[str]) -> list[str]:
    """Among relative paths: those with a like name, the likest path first."""
    from rapidfuzz import fuzz, process

    lasts = [name.rpartition("/")[2].casefold() for name in names]
    alike = process.extract(
        wanted.rpartition("/")[2].casefold(),
        lasts,
        scorer=fuzz.ratio,
        score_cutoff=MIN_SIMILARITY,
        limit=200,
    )
    ranked = sorted((-score - fuzz.ratio(wanted, names[i]), names[i]) for _, score, i in alike)
    return [name for _, name in ranked[:MAX_SUGGESTIONS]]
