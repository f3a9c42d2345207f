"""From a chain of profiles to what one command may touch."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path

from agentls.config.allowance import Allowance
from agentls.config.loader import Configuration
from agentls.config.locations import expand_home
from agentls.config.profile import SandboxGrants
from agentls.config.restrictions.readings import is_the_workspaces, split_glob
from agentls.policy.layer import Layer
from agentls.policy.network import network_of
from agentls.policy.places import Places
from agentls.policy.rules import Ruling
from agentls.sandbox.sandbox import Confinement, SandboxError
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.disk import repository
from agentls.workspace.disk.paths import relative
from agentls.workspace.disk.secrets import Secrets, harmless_part, has_harmless_part

# A `ca.pem` may be a link to the system's certificates.
_PUBLIC_FOLDERS = ("/usr/", "/etc/ssl/", "/etc/pki/", "/proc/", "/sys/")


def confine(
    layers: Sequence[Layer],
    config: Configuration,
    places: Places,
    view: CommandView,
    lent: Collection[Path],
    opened: Collection[Path],
) -> Confinement:
    """`lent` are the secret files that a person lets this command read, `opened` folders."""
    home, roots = config.locations.home, places.roots
    grants = [layer.profile.sandbox for layer in layers if layer.profile.policy != "allow_all"]
    writable = all(layer.profile.policy != "read_only" for layer in layers)
    read, write = granted_paths(grants, config, places)
    write = write if writable else []
    named = {_spelt(name, config) for grant in grants for name in (*grant.read, *grant.write)}
    links = {name: Path(os.path.realpath(name)) for name in sorted(named)}
    links = {name: real for name, real in links.items() if real != name and real in read}

    hiding = {ruling for layer in layers for ruling in layer.hiding("run_command")}
    freezing = {ruling for layer in layers for ruling in layer.freezing()} if writable else set()
    hidden = [path for ruling in hiding for path in places.find(ruling)]
    frozen = [path for ruling in freezing for path in places.find(ruling)]
    protected = [*frozen, *(Path(os.path.realpath(path)) for path in view.protected)]
    secrets = Secrets.of(config.settings.secrets)
    redacted: dict[Path, bytes] = {}
    if grants:
        places.scratch.prepare()
        found = list(view.secrets)
        for folder in opened:
            if os.path.realpath(folder) == str(folder) and folder.is_dir():
                inside = repository.secrets_beside(roots[0], folder, secrets)
                read += [] if inside is None else [folder]
                found += inside or []
        git_folders = {f for marker in view.protected for f in _git_folders_at(marker)}
        protected += (f for f in git_folders if places.is_inside(f) and not _holds(f, places))
        for folder in places.private:
            # A command must not be the one to create it.
            if places.is_inside(folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        hidden += places.private
        protected += places.configuration
        # In a draft they may change, since it is the merge that needs a person.
        if writable and not view.layers:
            running = [*view.self_running, *places.git_hooks(p.parent for p in view.protected)]
            protected += _topmost({Path(os.path.realpath(p)) for p in running}, places)
        for root in roots:
            if not os.access(root, os.R_OK | os.X_OK):
                raise SandboxError(f"{root} cannot be listed, so its secrets cannot be hidden")
            top = repository.top_of(root, home)
            folders = repository.git_folders(top) if top else []
            read += folders
            protected += folders
            git_folders.update(folders)
            if top and top != root:
                beside = repository.secrets_beside(root, top, secrets)
                read += [top / ".git" if beside is None else top]
                found += beside or []
        found += _configured_outside(config, places)
        settings = (file for folder in git_folders for file in repository.config_files(folder))
        found += [file for file in settings if secrets.match(".git/config", file)]
        listed = set.intersection(*({_spelt(name, config) for name in g.read} for g in grants))
        readable = {path for path in found if path in lent or path in listed}
        protected += _behind_links(readable)
        found = list(_behind_links(set(found) - readable))
        redacted = {
            path: harmless_part(path)
            for path in found
            if _keeps_its_settings(path, git_folders, secrets, config.workspace)
            and not any(places.matches(ruling, path) for ruling in hiding)
        }
        hidden += found
    return Confinement(
        roots=roots,
        home=home,
        scratch=config.locations.state,
        writable=writable,
        network=network_of(layers),
        read=read,
        write=write,
        links=links,
        tmp=places.scratch.tmp if grants else None,
        caches=places.scratch.caches if grants else None,
        allowance=Allowance(*map(min, zip(*(g.allowance for g in grants), strict=True))),
        protected=protected,
        frozen=frozen,
        hidden=hidden,
        redacted=redacted,
        overlays=view.overlays,
        layers=view.layers,
        borrowed=view.borrowed,
        unconfined=not grants,
    )


def granted_paths(
    grants: Sequence[SandboxGrants], config: Configuration, places: Places
) -> tuple[list[Path], list[Path]]:
    """The real paths that all of them let commands read, and write."""
    read = _common(_granted([*g.read, *g.write], config, places) for g in grants)
    return read, _common(_granted(g.write, config, places) for g in grants)


def _configured_outside(config: Configuration, places: Places) -> Iterator[Path]:
    for glob in config.settings.secrets:
        if (
            split_glob(glob)[0].count("/") > 1
            and glob.startswith("/")
            and not is_the_workspaces(glob, config.workspace)
        ):
            named = places.find(Ruling("deny", "view_file", True, glob))
            yield from (
                path for path in named if not places.is_inside(path) and not _holds(path, places)
            )


def _holds(folder: Path, places: Places) -> bool:
    return any(folder in root.parents for root in places.roots)


def _git_folders_at(marker: Path) -> list[Path]:
    return repository.git_folders(marker.parent) if marker.name == ".git" else []


def _topmost(paths: set[Path], places: Places) -> list[Path]:
    """A link may lead anywhere, and a whole root must not become read-only for it."""
    paths = {path for path in paths if places.is_inside(path) and path not in places.roots}
    return [path for path in paths if paths.isdisjoint(path.parents)]


def _keeps_its_settings(
    path: Path, git_folders: Collection[Path], secrets: Secrets, workspace: Path
) -> bool:
    name = relative(path, workspace) or path.name
    of_git = path.name.startswith("config") and any(f in path.parents for f in git_folders)
    return (of_git or has_harmless_part(name)) and not secrets.is_configured(name)


def _spelt(name: str, config: Configuration) -> Path:
    path = config.workspace / expand_home(name.strip(), config.locations.home)
    return Path(os.path.normpath(path))


def _behind_links(secrets: Iterable[Path]) -> Iterator[Path]:
    """A link cannot be mounted over, so the file that it leads to is hidden in its place."""
    for path in secrets:
        real = os.path.realpath(path)
        if not os.path.islink(path):
            yield path
        elif os.path.isfile(real) and not real.startswith(_PUBLIC_FOLDERS):
            yield Path(real)


def _granted(names: Sequence[str], config: Configuration, places: Places) -> list[Path]:
    paths = []
    for name in names:
        path = _spelt(name, config)
        # Inside the roots there is nothing to grant, and a command could turn the name into a link.
        if not places.is_inside(path) and path.exists():
            paths.append(Path(os.path.realpath(path)))
    return paths


def _common(lists: Iterable[list[Path]]) -> list[Path]:
    """What lies within a path of every list."""

    def both(ours: list[Path], theirs: list[Path]) -> list[Path]:
        pairs = [(a, b) for a in ours for b in theirs] + [(b, a) for a in ours for b in theirs]
        return list(dict.fromkeys(inner for inner, outer in pairs if inner.is_relative_to(outer)))

    return reduce(both, list(lists) or [[]])
