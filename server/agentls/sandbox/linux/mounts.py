"""The file system of a sandboxed command, as a list of mounts."""

import sys

assert sys.platform == "linux"

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from agentls.sandbox.host import Host
from agentls.sandbox.linux.caches import Caches
from agentls.sandbox.linux.sockets import bound_sockets
from agentls.sandbox.sandbox import Confinement, SandboxError
from agentls.workspace.disk.paths import MARKERS
from agentls.workspace.disk.scratch import TMP, remove

Kind = Literal["private", "read", "write", "discard", "hide"]
"""`private` shows nothing of the machine's. `discard` shows the source, and never changes it."""


class Mount(NamedTuple):
    kind: Kind
    source: Path
    options: tuple[str, ...] = ()
    """For what outlasts the command: bubblewrap's options, up to the mount point."""


class Mounts:
    """The deepest mount above a path decides what a command finds there."""

    def __init__(
        self, confinement: Confinement, env: Mapping[str, str], caches: Caches, *, overlay: bool
    ) -> None:
        self._caches = caches
        self._lasting: dict[Path, Path] = {}
        """By mount point, the private folders that hold what earlier commands left."""
        self._confinement = confinement
        self._overlay = overlay
        self._at: dict[Path, Mount] = {}
        self._anchors: dict[Path, set[Path]] = {}
        """By a writable mount, the folders in it that must keep their names."""
        self._add_roots()
        if not confinement.unconfined:
            host = Host(confinement.home, env)
            self._add_host(host)
            self._hide([*host.secrets(), *bound_sockets()], unless_granted=True)
        self._add_restrictions()
        self._add_links()
        self._secure_mount_points()

    def in_order(self) -> list[tuple[Path, Mount]]:
        mounts = []
        for path in sorted(self._at, key=_depth):
            mounts.append((path, self._at[path]))
            if self._at[path].kind == "write" and (anchors := self._anchors.get(path)):
                # A mount point cannot be renamed even when another mount covers it. Covered,
                # it is no boundary that a rename or a hard link would fail to cross.
                inner_first = sorted(anchors, key=_depth, reverse=True)
                mounts += [(folder, Mount("private", folder)) for folder in inner_first]
                mounts.append((path, self._at[path]))
        return mounts

    def _add_roots(self) -> None:
        c = self._confinement
        access: Kind = "write" if c.writable else "read"
        for root in c.roots:
            opened_marker = any(p.name in MARKERS and p in root.parents for p in c.protected)
            self._at[root] = Mount("read" if opened_marker else access, c.layers.get(root, root))
        for path in c.borrowed:
            self._at[path] = Mount("discard" if self._overlay and c.writable else "read", path)
        for path, copy in c.overlays.items():
            self._at[path] = Mount(access, copy)
        for path in c.write:
            if not self._in_roots(path):
                self._at[path] = Mount("write", path)
        for path in c.read:
            if self._kind(path) is None:
                self._at[path] = Mount("read", path)

    def _add_host(self, host: Host) -> None:
        personal = [folder for folder in host.personal_folders() if self._kind(folder) is None]
        for folder in personal:
            self._at[folder] = Mount("private", folder)
        if (tmp := self._confinement.tmp) and self._kind(TMP) == "private":
            self._at[TMP] = Mount("private", TMP, ("--bind", str(tmp)))
            self._lasting[TMP] = tmp
        self._add_cache(host.cache_home(), personal, show_users=False)
        resolver = [Path("/etc/resolv.conf")] if self._confinement.network == "all" else []
        self._reveal([*host.toolchains(), *resolver], personal)
        for cache in host.caches():
            self._add_cache(cache, personal, show_users=True)

    def _add_cache(self, path: Path, personal: list[Path], *, show_users: bool) -> None:
        real, named = Path(os.path.realpath(path)), Path(os.path.normpath(path))
        target = named if self._kind(named) == "private" else real
        granted = any(self._in_roots(p) or self._kind(p) == "write" for p in (named, real))
        if granted or (self._kind(target) != "private" and not real.is_dir()):
            return
        if show_users and real.is_dir():
            if any(other.is_relative_to(real) for other in (*personal, *self._confinement.roots)):
                return
            # Such as uv's Pythons, which a project's environment cannot do without.
            if not self._overlay and target in self._at:
                return
            if options := self._caches.over(real, target):
                self._at[target] = Mount("discard", real, options)
                return
        if self._above(target) not in self._lasting:
            folder, options = self._caches.own(target)
            self._at[target] = Mount("private", target, options if folder else ())
            self._lasting |= {target: folder} if folder else {}

    def _add_links(self) -> None:
        """As links, so that what is hidden under the real name is hidden under this one."""
        for name, real in self._confinement.links.items():
            taken = any(path.is_relative_to(name) for path in self._at)
            above = self._at[folder] if (folder := self._above(name)) else None
            if above and above.kind == "private" and not (taken or "--symlink" in above.options):
                self._at[name] = Mount("private", name, ("--symlink", str(real)))

    def _secure_mount_points(self) -> None:
        """bubblewrap makes them, and must meet no link that an earlier command left on the way."""
        for top, folder in self._lasting.items():
            for name in {p.parts[len(top.parts)] for p in self._at if top in p.parents}:
                mount = self._at.setdefault(top / name, Mount("private", top / name))
                left, is_folder = folder / name, mount.kind == "private" or mount.source.is_dir()
                if left.is_symlink() or (left.exists() and left.is_dir() != is_folder):
                    remove(left)

    def _reveal(self, paths: Iterable[Path], personal: list[Path]) -> None:
        for path in sorted(set(filter(os.path.exists, paths)), key=_depth):
            named = Path(os.path.realpath(path.parent), path.name)
            # What a command can write, it can turn into a link to anything.
            if any(self._in_roots(p) or self._kind(p) == "write" for p in (path, named)):
                continue
            real = Path(os.path.realpath(path))
            if any(folder.is_relative_to(real) for folder in personal):
                continue
            for target in (real, named, Path(os.path.normpath(path))):
                if self._kind(target) == "private" and not self._in_roots(real):
                    self._at[target] = Mount("read", real)

    def _add_restrictions(self) -> None:
        c = self._confinement
        for path in c.protected:
            if self._kind(path) in ("write", "discard") and os.path.exists(path):
                self._drop_below(path, keep=("read", "hide"))
                self._at[path] = Mount("read", path)
        self._add_replacements()
        self._hide(c.hidden)
        for path in (*c.protected, *c.hidden):
            if path in self._at:
                self._anchor(path)
            elif self._kind(path) == "write" and not _is_absent(self._source(path)):
                raise SandboxError(f"{path} cannot be reached, so it cannot be protected")

    def _add_replacements(self) -> None:
        replaced = self._confinement.replaced
        for path in sorted(replaced, key=_depth):
            (source, writable), covered = replaced[path], self._source(path)
            has_place = os.path.exists(covered) and not os.path.islink(covered)
            if has_place or self._kind(path) in ("private", "write"):
                if source != path:
                    self._drop_below(path, keep=("private", "read", "write", "discard"))
                self._at[path] = Mount("write" if writable else "read", source)

    def _hide(self, paths: Iterable[Path], *, unless_granted: bool = False) -> None:
        c = self._confinement
        for path in sorted(paths, key=_depth):
            if unless_granted and (path in (*c.read, *c.write) or self._kind(path) == "private"):
                continue
            if os.path.isdir(path):
                self._drop_below(path, keep=())
            if self._kind(path) not in ("private", "hide") and all(
                map(os.path.exists, (path, self._source(path)))
            ):
                self._at[path] = Mount("hide", path)
                if unless_granted:
                    self._anchor(path)

    def _anchor(self, path: Path) -> None:
        """Renaming a folder above would take the path away from the next command's protection."""
        for folder in path.parents:
            above = self._above(folder)
            if above and above != folder and self._at[above].kind == "write":
                self._anchors.setdefault(above, set()).add(folder)

    def _drop_below(self, folder: Path, keep: tuple[Kind, ...]) -> None:
        prefix = f"{folder}/"
        for path, mount in list(self._at.items()):
            if mount.kind not in keep and str(path).startswith(prefix):
                del self._at[path]

    def _above(self, path: Path) -> Path | None:
        return next((folder for folder in (path, *path.parents) if folder in self._at), None)

    def _kind(self, path: Path) -> Kind | None:
        """None for the host's own files, which are read-only."""
        above = self._above(path)
        return self._at[above].kind if above else None

    def _source(self, path: Path) -> Path:
        above = self._above(path)
        return self._at[above].source / path.relative_to(above) if above else path

    def _in_roots(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self._confinement.roots)


def _depth(path: Path) -> int:
    return len(path.parts)


def _is_absent(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
