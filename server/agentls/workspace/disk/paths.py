"""Workspace keys, file URIs, and the rule that keeps a path inside the roots."""

import errno
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

MARKERS = (".agentls", ".git")
MAX_PATH_CHARS = 4096


class FileError(Exception):
    """A file cannot be used as asked. The message is for the model, and names the likely fix."""


class OutsideRoots(FileError):
    pass


def workspace_key(root: Path, home: Path) -> Path:
    root, home = Path(os.path.realpath(root)), Path(os.path.realpath(home))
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
        if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
            return None
        path = os.fsdecode(unquote_to_bytes(parts.path))
        return Path(os.path.realpath(path)) if path.startswith("/") else None
    except ValueError:
        return None


def root_of(path: Path, roots: Sequence[Path]) -> Path | None:
    parts = path.parts  # `is_relative_to` takes ten times as long.
    return next((root for root in roots if parts[: len(root.parts)] == root.parts), None)


def outermost(roots: Sequence[Path]) -> list[Path]:
    return [r for r in dict.fromkeys(roots) if not any(other in r.parents for other in roots)]


def printable(name: str) -> str:
    """A file's name need not be UTF-8, but what goes on the wire must be."""
    return name.encode(errors="replace").decode()


def resolve(name: str, roots: Sequence[Path], *, follow: bool, unconfined: bool) -> Path:
    """The real path of `name`, which need not exist. Unless `follow`, a last link stays a link."""
    if "\0" in name or len(name) > MAX_PATH_CHARS or printable(name) != name:
        raise FileError("That is not a valid path.")
    joined = os.path.join(roots[0], name)
    if (name != name.strip() or not name.isascii()) and not os.path.lexists(joined):
        # An accent can be spelt in two ways that look the same.
        joined = os.path.join(roots[0], name.strip())
        forms = (unicodedata.normalize(form, name.strip()) for form in ("NFC", "NFD"))
        spellings = [joined, *(os.path.join(roots[0], form) for form in forms)]
        joined = next(filter(os.path.lexists, spellings), joined)
    folder, last = os.path.split(joined.rstrip("/"))
    if follow or last in ("", ".", ".."):
        path = Path(_real(joined, name))
    else:
        path = Path(_real(folder, name), last)
    if not unconfined and root_of(path, roots) is None:
        allowed = printable(", ".join(map(str, roots)))
        raise OutsideRoots(
            f"Denied: {name} is outside the workspace. Use a path in {allowed}, or a command for "
            "/tmp. The user can open another folder with --add-dir."
        )
    return path


def _real(path: str, name: str) -> str:
    try:
        return os.path.realpath(path, strict=True)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            # After a loop, realpath returns the rest unresolved, links included.
            real = os.path.realpath(path)
            if os.path.realpath(real) == real and not os.path.islink(real):
                return real
        raise OutsideRoots(f"Denied: {name} cannot be resolved ({error.strerror}).") from None


def relative(path: Path, folder: Path) -> str | None:
    """`path` from `folder`, or None if it lies elsewhere. Much faster than `Path.relative_to`."""
    name, prefix = str(path), str(folder).rstrip("/") + "/"
    return "." if path == folder else name[len(prefix) :] if name.startswith(prefix) else None


def shown(roots: Sequence[Path], path: Path) -> str:
    """As the model names it: from the first root, or absolute."""
    return printable(relative(path, roots[0]) or str(path))
