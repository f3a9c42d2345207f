"""The parts of a git repository that lie outside a root, which git needs to work inside it."""

import os
from contextlib import suppress
from pathlib import Path

from agentls.workspace.disk.secrets import Secrets

MAX_SCANNED_ENTRIES = 50_000
MAX_POINTER_BYTES = 4096
_DEPENDENCIES = frozenset({".git", "node_modules", "site-packages", "target", "__pycache__"})


def top_of(root: Path, home: Path) -> Path | None:
    """The work tree that holds a root. A repository of the whole home does not count."""
    for folder in (root, *root.parents):
        if folder != root and home.is_relative_to(folder):
            break
        if git_folders(folder):
            return folder
    return None


def git_folders(top: Path) -> list[Path]:
    """Where `.git` leads: for a worktree or a submodule, it is a file that names other folders."""
    own = Path(os.path.realpath(top / ".git"))
    if own.is_file():
        own = _pointer(own, top)
    shared = _pointer(own / "commondir", own) if (own / "commondir").is_file() else own
    return [folder for folder in dict.fromkeys((own, shared)) if (folder / "HEAD").is_file()]


def borrowed_objects(git_folder: Path) -> list[Path]:
    """The object folders of other repositories that it needs, as after `git clone --shared`."""
    found = [git_folder / "objects"]
    for objects in found:
        if (listing := objects / "info/alternates").is_file():
            lines = os.fsdecode(listing.read_bytes()).splitlines()
            named = [Path(os.path.realpath(objects / line)) for line in lines if line]
            found += [path for path in named if path not in found and os.path.isdir(path / "pack")]
    return found[1:]


def config_files(git_folder: Path) -> list[Path]:
    """Its own settings and its submodules', where a remote's URL may hold a token."""
    found: list[Path] = []
    pending = [git_folder]
    while pending:
        folder = pending.pop()
        if os.path.isfile(folder / "HEAD"):
            found += filter(os.path.isfile, (folder / "config", folder / "config.worktree"))
            pending += (folder / "modules", folder / "worktrees")
        elif folder != git_folder and not os.path.islink(folder):
            with suppress(OSError):
                pending += (entry for entry in folder.iterdir() if not entry.is_symlink())
    return found


def secrets_beside(root: Path, top: Path, secrets: Secrets) -> list[Path] | None:
    """The secret files of a work tree outside its root; None if it is too large to look."""
    found, budget, skip = [], MAX_SCANNED_ENTRIES, len(str(top)) + 1
    for folder, folders, files in os.walk(top):
        folders[:] = [f for f in folders if f not in _DEPENDENCIES and f"{folder}/{f}" != str(root)]
        likely = [Path(folder, f) for f in files if secrets.match(f"{folder}/{f}"[skip:])]
        found += [path for path in likely if secrets.match(str(path)[skip:], path)]
        budget -= len(folders) + len(files)
        if budget < 0:
            return None
    return [path for path in found if not path.is_symlink()]


def _pointer(file: Path, base: Path) -> Path:
    with file.open("rb") as stream:
        line = os.fsdecode(stream.readline(MAX_POINTER_BYTES).replace(b"\0", b""))
    return Path(os.path.realpath(base / line.removeprefix("gitdir:").strip()))
