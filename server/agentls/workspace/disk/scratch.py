"""What commands keep outside the roots: each agent's `/tmp`, and each workspace's caches."""

import hashlib
import os
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from agentls.system.files import remove_tree
from agentls.system.paths import RULES
from agentls.workspace.disk.paths import relative, root_of

TMP = Path("/tmp")
UNUSED_DAYS = {"tmp": 7, "caches": 30}
_WORKSPACE = "workspace"
"""A link beside a scratch folder, to the workspace that it ends with."""


@dataclass(frozen=True, slots=True)
class Scratch:
    tmp: Path
    caches: Path
    workspace: Path

    @classmethod
    def of(cls, cache: Path, workspace: Path, agent_id: str) -> "Scratch":
        tmp, caches = _holder(cache, "tmp", agent_id), _holder(cache, "caches", str(workspace))
        return cls(tmp / "files", caches / "files", workspace)

    def prepare(self) -> None:
        """Blocking. Makes the folders, and counts as a use of them."""
        for folder in (self.tmp, self.caches):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(exist_ok=True)
            folder.chmod(0o700)  # A command may have locked it.
            link = folder.with_name(_WORKSPACE)
            if not link.exists():
                link.unlink(missing_ok=True)
                with suppress(OSError):  # It is there by now, or the system has no links.
                    link.symlink_to(self.workspace)
            os.utime(folder.parent)

    def holds(self, path: Path) -> bool:
        return root_of(path, (self.tmp, self.caches)) is not None

    def behind(self, path: Path) -> Path:
        """The file that a command would mean by `path`, which is absolute and normal."""
        if not RULES.has_own_tmp:
            return path
        exists = os.path.lexists(path)
        for folder in () if exists else path.parents:
            for layered in (True, False):
                cache = cache_folder(self.caches, folder, layered=layered)
                if os.path.lexists(cached := cache / path.relative_to(folder)):
                    return cached
        if (name := relative(path, TMP)) is None or not self.tmp.is_dir():
            return path
        # What the sandbox shows of the machine's /tmp leaves an empty mount point in the agent's.
        return path if name != "." and exists and _is_empty(self.tmp / name) else self.tmp / name

    def spelt(self, path: Path) -> Path:
        """As a command names it."""
        if not RULES.has_own_tmp:
            return path
        if name := relative(path, self.tmp):
            return TMP / name
        folder, _, rest = (relative(path, self.caches) or "").partition("/")
        return Path(target, rest) if (target := unquote(folder.partition("-")[2])) else path


def cache_folder(caches: Path, target: Path, *, layered: bool) -> Path:
    """What commands have left at `target`, over the user's cache or by itself."""
    name = quote(os.fsencode(target), safe="")[-240:]
    return caches / f"{'layer' if layered else 'own'}-{name}"


def remove_tmp(cache: Path, agent_id: str) -> None:
    remove(_holder(cache, "tmp", agent_id))


def remove_unused(cache: Path) -> None:
    """Blocking."""
    for kind, days in UNUSED_DAYS.items():
        for holder in (cache / "scratch" / kind).glob("*"):
            with suppress(OSError):
                link = holder / _WORKSPACE
                orphaned = link.is_symlink() and not link.exists()
                if orphaned or time.time() - holder.stat().st_mtime > days * 86_400:
                    remove(holder)


def remove(path: Path) -> None:
    """Blocking. Also what is read-only, as Go's modules are. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with suppress(OSError, RecursionError):
        remove_tree(path)


def _holder(cache: Path, kind: str, owner: str) -> Path:
    name = hashlib.sha256(os.fsencode(owner)).hexdigest()[:24]
    return Path(os.path.realpath(cache), "scratch", kind, name)


def _is_empty(path: Path) -> bool:
    try:
        status = path.lstat()
        return not (os.listdir(path) if stat.S_ISDIR(status.st_mode) else status.st_size)
    except OSError:
        return True
