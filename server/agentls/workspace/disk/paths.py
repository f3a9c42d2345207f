"""Workspace keys, file URIs, and the rule that keeps a path inside the roots."""

import errno
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from agentls.system.paths import RULES

MARKERS = (".agentls", ".git")
MAX_PATH_CHARS = 4096


class FileError(Exception):
    """A file cannot be used as asked. The message is for the model, and names the likely fix."""


class OutsideRoots(FileError):
    pass


def real(path: Path | str) -> Path:
    """With no link in it, and spelt as the disk spells it."""
    return Path(RULES.real(path))


def workspace_key(root: Path, home: Path) -> Path:
    root, home = real(root), real(home)
    for folder in (root, *root.parents):
        if folder == home:
            break
        if any(os.path.lexists(folder / marker) for marker in MARKERS):
            return folder
    return root


def uri_to_path(uri: str) -> Path | None:
    """The real path, or None for anything but a local `file:` URI."""
    try:
        parts = urlsplit(uri)
        path = RULES.from_uri(parts.netloc, os.fsdecode(unquote_to_bytes(parts.path)))
        return real(path) if path and parts.scheme == "file" else None
    except ValueError:
        return None


def root_of(path: Path, roots: Sequence[Path]) -> Path | None:
    parts = path.parts  # `is_relative_to` takes ten times as long.
    return next((root for root in roots if parts[: len(root.parts)] == root.parts), None)


def falls_under(path: Path, closed: Sequence[Path]) -> bool:
    """Like `root_of`, for a restriction: by any spelling that may be the same file."""
    name = RULES.fold(f"{RULES.slashes(path)}/")
    return any(name.startswith(RULES.fold(prefix_of(folder))) for folder in closed)


def prefix_of(folder: Path) -> str:
    """What the paths below it start with, in forward slashes."""
    return RULES.slashes(folder).rstrip("/") + "/"


def outermost(roots: Sequence[Path]) -> list[Path]:
    return [r for r in dict.fromkeys(roots) if not any(other in r.parents for other in roots)]


def printable(name: str) -> str:
    """A file's name need not be UTF-8, but what goes on the wire must be."""
    return name.encode(errors="replace").decode()


def resolve(name: str, roots: Sequence[Path], *, follow: bool, unconfined: bool) -> Path:
    """The real path of `name`, which need not exist. Unless `follow`, a last link stays a link."""
    if "\0" in name or len(name) > MAX_PATH_CHARS or printable(name) != name:
        raise FileError("That is not a valid path.")
    try:
        joined = _as_meant(name, roots)
        folder, last = RULES.split(joined)
        if follow or last in ("", ".", ".."):
            found = _real(joined)
        else:
            found = str(Path(_real(folder), last))
        RULES.check_volume(found, roots)
        path = Path(RULES.stored(found))
    except ValueError as error:
        raise OutsideRoots(f"Denied: {name} cannot be used, since {error}.") from None
    except OSError as error:
        raise OutsideRoots(f"Denied: {name} cannot be resolved ({error.strerror}).") from None
    if not unconfined and root_of(path, roots) is None:
        allowed = printable(", ".join(map(str, roots)))
        raise OutsideRoots(
            f"Denied: {name} is outside the workspace. Use a path in {allowed}, or a command for "
            "/tmp. The user can open another folder with --add-dir."
        )
    return path


def _as_meant(name: str, roots: Sequence[Path]) -> str:
    joined = RULES.join(roots[0], name)
    RULES.check_volume(joined, roots)
    if (name == name.strip() and name.isascii()) or RULES.disk.exists(joined):
        return joined
    # An accent can be spelt in two ways that look the same.
    forms = (unicodedata.normalize(form, name.strip()) for form in ("NFC", "NFD"))
    spellings = [RULES.join(roots[0], form) for form in (name.strip(), *forms)]
    for spelling in spellings:
        RULES.check_volume(spelling, roots)
    return next(filter(RULES.disk.exists, spellings), spellings[0])


def _real(path: str) -> str:
    disk = RULES.disk
    try:
        return disk.realpath(path, strict=True)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            # After a loop, realpath returns the rest unresolved, links included.
            found = disk.realpath(path)
            if disk.realpath(found) == found and not disk.is_link(found):
                return found
        raise


def relative(path: Path, folder: Path) -> str | None:
    """`path` from `folder` in forward slashes, or None. Much faster than `Path.relative_to`."""
    name, prefix = RULES.slashes(path), prefix_of(folder)
    return "." if path == folder else name[len(prefix) :] if name.startswith(prefix) else None


def shown(roots: Sequence[Path], path: Path) -> str:
    """As the model names it: from the first root, or absolute."""
    return printable(relative(path, roots[0]) or RULES.slashes(path))
