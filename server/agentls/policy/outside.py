"""What the file tools may read outside the roots, and the folders that a person has opened."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from agentls.config.loader import Configuration
from agentls.config.profile import Profile
from agentls.policy.access import Access, Remembered, Verdict
from agentls.policy.confine import granted_paths
from agentls.policy.places import Places
from agentls.sandbox.host import Host
from agentls.workspace.disk.paths import falls_under, prefix_of, root_of
from agentls.workspace.files import Files

_PROGRAMS = [Path(name) for name in ("/usr", "/opt", "/nix/store", "/gnu/store")]
# The daemon would find its own environment and descriptors there.
_KERNEL = [Path(name) for name in ("/proc", "/sys", "/dev")]
_WALKERS = ("search_dir", "find_file")
_READER = "view_file"


def opened_folders(grants: Sequence[Remembered]) -> list[Path]:
    names = (grant.path or "" for grant in grants if grant.tool == _READER)
    return [Path(name) for name in names if os.path.isabs(name) and name.endswith("/")]


class Outside:
    """Commands can read more, such as /etc and /mnt, but an agent may have no commands."""

    def __init__(
        self,
        profiles: Sequence[Profile],
        config: Configuration,
        places: Places,
        files: Files,
        env: Mapping[str, str],
    ) -> None:
        self._grants = [p.sandbox for p in profiles if p.policy != "allow_all"]
        self._config, self._places, self._files, self._env = config, places, files, env

    def judge(self, access: Access, grants: Sequence[Remembered]) -> Iterator[Verdict]:
        """Secret files and rules are judged apart from this."""
        for path in access.reads if self._grants else ():
            if self._places.is_inside(path) or self._files.scratch.holds(path):
                continue
            shown = self._places.show(path)
            if falls_under(path, self._places.private):
                yield Verdict("deny", f"{shown} is part of agentls's own state or configuration.")
            elif falls_under(path, self._closed):
                yield Verdict("deny", f"{shown} is outside the workspace, and holds secrets.")
            elif access.tool in _WALKERS and self._holds_closed(path):
                yield Verdict("deny", f"{shown} holds private folders. Name a folder inside it.")
            elif not root_of(path, [*self._open, *opened_folders(grants)]):
                yield self._ask(path, shown)

    def _ask(self, path: Path, shown: str) -> Verdict:
        if not os.path.lexists(path):
            return Verdict("deny", f"{shown} is outside the workspace, and does not exist.")
        if path in self._files.linked:
            # A project's link must not be what brings the question up.
            return Verdict("deny", f"That leads to {shown}, which is outside the workspace.")
        folder = path if path.is_dir() else path.parent
        too_wide = self._holds_closed(folder) or self._holds_personal(folder)
        remember = () if too_wide else (Remembered(_READER, path=prefix_of(folder)),)
        reason = f"{shown} is outside the workspace."
        return Verdict("ask", reason, needs_person=True, remember=remember)

    @cached_property
    def _host(self) -> Host:
        return Host(self._config.locations.home, self._env)

    @cached_property
    def _closed(self) -> list[Path]:
        read, _ = granted_paths(self._grants, self._config, self._places)
        return [*_KERNEL, *(path for path in self._host.secrets() if path not in read)]

    @property
    def _open(self) -> list[Path]:
        read, write = granted_paths(self._grants, self._config, self._places)
        found = [*_PROGRAMS, *self._files.repositories, *read]
        for path in (*self._host.toolchains(), *self._host.caches()):
            named, real = path.parent.resolve() / path.name, Path(os.path.realpath(path))
            # What a command can write, it can turn into a link to anything.
            writable = any(root_of(p, [*self._places.roots, *write]) for p in (path, named))
            if not writable and not self._holds_personal(real):
                found.append(real)
        return found

    @cached_property
    def _personal(self) -> list[Path]:
        return self._host.personal_folders()

    def _holds_personal(self, folder: Path) -> bool:
        return any(root_of(other, [folder]) for other in self._personal)

    def _holds_closed(self, folder: Path) -> bool:
        return any(folder in other.parents for other in (*self._closed, *self._places.private))
