"""What kind of place a real path is: inside the roots, protected, private, or named by a rule."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from agentls.config.builtin import builtin_profiles
from agentls.config.fields import profile_name
from agentls.config.loader import Configuration
from agentls.config.locations import expand_home
from agentls.config.restrictions.readings import escape, path_readings, split_glob
from agentls.policy.rules import Ruling, rulings_of
from agentls.system.paths import RULES
from agentls.workspace.disk.git_hooks import hook_paths
from agentls.workspace.disk.globs import compile_globs, compile_parents, restricts
from agentls.workspace.disk.paths import MARKERS, prefix_of, relative, root_of
from agentls.workspace.disk.repository import git_folders, top_of
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.disk.self_running import is_settings_folder, runner_of
from agentls.workspace.files import Files

_Anchored = list[tuple[Path, tuple[str, ...]]]
"""Globs, by the folder that they are relative to."""


class _RulePaths:
    def __init__(self, config: Configuration, roots: Sequence[Path]) -> None:
        self.roots = roots
        self._config = config
        self._globs: dict[Ruling, _Anchored] = {}

    def is_inside(self, path: Path) -> bool:
        return root_of(path, self.roots) is not None

    def matches(self, ruling: Ruling, path: Path) -> bool:
        return self._matches(ruling, str(path))

    def leads_to(self, ruling: Ruling, folder: Path) -> bool:
        """Whether the rule names something by a path through this folder."""
        return any(
            base.is_relative_to(folder)
            or ((name := relative(folder, base)) and compile_parents(globs).match(f"{name}/x"))
            for base, globs in self._anchored(ruling)
        )

    def _matches(self, ruling: Ruling, path: str) -> bool:
        path = RULES.slashes(path)
        for base, globs in self._anchored(ruling):
            folder = prefix_of(base)
            if ruling.action == "allow":
                if path.startswith(folder) and compile_globs(globs).match(path[len(folder) :]):
                    return True
            elif RULES.fold(path).startswith(RULES.fold(folder)) and restricts(
                globs, path.split("/", folder.count("/"))[-1]
            ):
                return True
        return False

    def _anchored(self, ruling: Ruling) -> _Anchored:
        if ruling not in self._globs:
            pattern = (ruling.path or "").strip()
            readings = (pattern,) if ruling.action == "allow" else path_readings(pattern)
            self._globs[ruling] = [found for r in readings for found in self._anchor(ruling, r)]
        return self._globs[ruling]

    def _anchor(self, ruling: Ruling, pattern: str) -> Iterator[tuple[Path, tuple[str, ...]]]:
        """A rule that allows is read narrowly, and one that restricts generously."""
        workspace = self._config.workspace
        folder, rest = split_glob(pattern)
        named = expand_home(folder, self._config.locations.home)
        if pattern.startswith("/") and (workspace / pattern.split("/")[1]).exists():
            # As in .gitignore, `/lib` is the workspace's own.
            named = named if self.is_inside(named) else Path(folder.lstrip("/"))
        if ruling.action == "allow":
            for base in {workspace, *(r for r in self.roots if not r.is_relative_to(workspace))}:
                yield base, (pattern,)
            if named.is_absolute():
                yield named.parent, (_below(named.name, rest),)
            return
        for base in {workspace, *self.roots}:
            yield base, _with_contents(pattern)
            # The rule may name its files from outside, or through a link.
            if folder and (real := Path(RULES.real(base / named))).name:
                yield real.parent, _with_contents(_below(real.name, "" if rest == "**" else rest))


class Places(_RulePaths):
    def __init__(self, config: Configuration, files: Files) -> None:
        super().__init__(config, files.roots)
        self.show = files.show
        self.is_secret = files.is_secret
        self.scratch = files.scratch
        self._names = files.names

    @cached_property
    def private(self) -> list[Path]:
        """The daemon's own folders."""
        at = self._config.locations
        return [at.config, at.state, at.cache, at.runtime]

    @cached_property
    def private_in_roots(self) -> bool:
        return any(
            _within(folder, root) or _within(root, folder)
            for folder in self.private
            for root in self.roots
        )

    @cached_property
    def configuration(self) -> list[Path]:
        """Files and folders that say what agentls runs, under their real names."""
        markers = [
            root / name for root in (self._config.workspace, *self.roots) for name in MARKERS
        ]
        named = {*self._config.folders, *self._config.scripts, *markers}
        named.update(folder for root in self.roots for folder in git_folders(root))
        # A work tree may lie inside its own bare repository.
        real = {Path(os.path.realpath(path)) for path in named}
        return sorted(p for p in real if p.name in MARKERS or not self._holds_a_root(p))

    def is_private(self, path: Path) -> bool:
        return (
            self.private_in_roots
            and any(_within(path, folder) for folder in self.private)
            and not self.scratch.holds(path)
        )

    def is_protected(self, path: Path) -> bool:
        """Also true of a folder that holds something protected, since it could be moved."""
        root = next((root for root in self.roots if path.is_relative_to(root)), path.parent)
        # Some file systems ignore case, and trailing dots and spaces.
        names = {_folded(name).rstrip(". ") for name in path.relative_to(root).parts}
        return not names.isdisjoint(MARKERS) or any(
            _within(path, other) or _within(other, path)
            for other in (*self.configuration, *self.private)
        )

    def runner_of(self, path: Path) -> str | None:
        """The program that would run this file by itself, outside any sandbox."""
        names = self._names(path)
        for root in self.roots:
            for link, real in _settings_links(root):
                if (below := relative(path, real)) is not None:
                    names.add(RULES.slashes(os.path.normpath(f"{link}/{below}")))
        if runner := next(filter(None, map(runner_of, names)), None):
            return runner
        if any(map(is_settings_folder, names)):
            return "an editor or another agent"
        hooks = self.git_hooks([path.parent])
        return "git" if any(_within(path, hook) or _within(hook, path) for hook in hooks) else None

    def git_hooks(self, folders: Iterable[Path]) -> set[Path]:
        """What git runs for the repositories of the roots and of these folders."""
        home = self._config.locations.home
        tops = {top_of(folder, home) for folder in (*folders, *self.roots)}
        return {hook for top in tops if top for hook in hook_paths(top, home)}

    def names_secret(self, ruling: Ruling) -> bool:
        """Whether a rule's glob is about secret files, as `*.pem` is and `src/**` is not."""
        pattern = (ruling.path or "").strip()
        samples = {re.sub(r"\*+", filler, pattern) for filler in ("", "x")}
        secrets = Secrets.of(self._config.settings.secrets)
        paths = (self.roots[0] / sample.lstrip("/") for sample in samples if sample)
        return any(secrets.match(name) for path in paths for name in self._names(path))

    def find(self, ruling: Ruling) -> Iterator[Path]:
        """Blocking. The existing files and topmost folders that a rule names."""
        pending = []
        for base, (glob, *_) in self._anchored(ruling):
            folder = split_glob(glob)[0].lstrip("/") if "/" in glob.rstrip("/") else ""
            pending.append(RULES.real(base / folder))
        seen: set[str] = set()
        while pending:
            path = pending.pop()
            if path in seen:
                continue
            seen.add(path)
            if not self._matches(ruling, path):
                pending += [] if os.path.basename(path) == ".git" else _entries(path)
            elif os.path.exists(path):
                yield Path(path)

    def _holds_a_root(self, folder: Path) -> bool:
        return any(folder in root.parents for root in self.roots)


def closed_by_rules(config: Configuration, profile: str, root: Path) -> Callable[[Path], bool]:
    """What a profile's searches leave out, for a text that is gathered before it has an agent."""
    resolved, paths = config.resolved.get(profile_name(profile)), _RulePaths(config, [root])
    # A profile that is missing or broken is reported when the agent is made.
    own = (resolved and resolved.profile) or builtin_profiles()["ask"]
    closing = [ruling for ruling in rulings_of(own, config) if ruling.hides("search_dir")]
    return lambda path: any(paths.matches(ruling, path) for ruling in closing)


def _settings_links(root: Path) -> list[tuple[str, Path]]:
    """Such as a `.vscode` that leads to a shared folder, which can be written by either name."""
    with os.scandir(root) as entries:
        links = [entry.name for entry in entries if entry.is_symlink()]
    named = [name for name in links if runner_of(name) or is_settings_folder(name)]
    return [(name, Path(os.path.realpath(root / name))) for name in named]


def _below(name: str, rest: str) -> str:
    return "./" + escape(name) + (f"/{rest}" if rest else "")


def _with_contents(glob: str) -> tuple[str, ...]:
    body = glob.rstrip("/")
    return glob, f"{body}/**" if "/" in body else f"**/{body}/**"


def _within(path: Path, folder: Path) -> bool:
    return _folded(prefix_of(path)).startswith(_folded(prefix_of(folder)))


def _folded(name: str) -> str:
    return RULES.fold(name).casefold()


def _entries(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if not entry.is_symlink()]
    except OSError:
        return []
