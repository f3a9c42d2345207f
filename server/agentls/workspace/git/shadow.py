"""A private git folder for one command at a time, which borrows the real objects. Blocking."""

import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from agentls.workspace.git import index, operations, refs, stamps
from agentls.workspace.git.layout import Checkout, Repository, require_own_files, text_of
from agentls.workspace.git.program import Git
from agentls.workspace.git.veil import Veil
from agentls_protocol.system import lock

BORROWED = "borrowed"
"""Where a command finds the real objects. Git LFS looks for its own beside them."""
MAX_BRANCH_LOGS = 20
_COPIED = (
    *("HEAD", "gitdir", "logs/HEAD", "logs/refs/stash", "info/attributes", "info/grafts"),
    "info/sparse-checkout",
)
_OWN_FOLDERS = {"objects", "refs", "logs", "info", "lfs", "rr-cache", BORROWED, *operations.FOLDERS}
# What a command made in these would be gone afterwards, so it must fail at once.
_CLOSED_FOLDERS = ("hooks", "modules", "worktrees")
_SETTINGS = """
[commit] gpgSign = false
[tag] gpgSign = false
[core] splitIndex = false
[gc] auto = 0
[sparse] expectFilesOutsideOfPatterns = true
"""


class Shown(NamedTuple):
    source: Path
    writable: bool = False


@dataclass(frozen=True, slots=True)
class Base:
    """The real repository as the shadow was made from it. Lists are by checkout."""

    refs: dict[str, str]
    stashes: dict[str, str]
    heads: list[str]
    files: list[dict[str, str]]
    veils: list[Veil]


class Shadow:
    """It is used again as long as neither it nor the real folder changes."""

    def __init__(self, repository: Repository, home: Path) -> None:
        """Holds it until `close` or the end of this process. Raises if another does."""
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = os.open(home, os.O_RDONLY)
        try:
            lock(self._lock, wait=False)
        except OSError:
            self.close()
            raise
        self.repository, self.home, self.folder = repository, home, home / "git"
        self._family = home.parent
        os.utime(self._family)  # Keeps it from being pruned.
        self._stamps: dict[str, Any] = _load(home / "stamps") or {}

    def close(self) -> None:
        os.close(self._lock)

    def inside(self, real: Path) -> Path:
        return self.folder / real.relative_to(self.repository.folder)

    def git(self, checkout: Checkout) -> Git:
        return Git(self.inside(checkout.folder), checkout.top)

    def base_index(self, number: int) -> Path:
        return self.home / f"index-{number}"

    def base(self) -> Base:
        stored = json.loads((self.home / "base").read_text())
        return Base(**stored | {"veils": [Veil(**veil) for veil in stored["veils"]]})

    def prepare(self, veils: list[Veil]) -> None:
        real, wanted = stamps.of_real(self.repository), list(map(asdict, veils))
        is_current = real and [real, wanted] == self._stamps.get("source")
        if not is_current or self.touched():
            self.discard()
            require_own_files(self.repository)
            self._build(veils)
            self._stamps = {"source": [real, wanted]}
            self.settle()

    def touched(self) -> set[str]:
        """The names in it that have changed since it was made."""
        before, now = self._stamps.get("shadow", {}), stamps.of_shadow(self.folder)
        return {name for name in before.keys() | now.keys() if before.get(name) != now.get(name)}

    def settle(self) -> None:
        """It holds nothing that the real folder lacks."""
        self._stamps["shadow"] = stamps.of_shadow(self.folder)
        (self.home / "stamps").write_text(json.dumps(self._stamps))

    def discard(self) -> None:
        self._stamps = {}
        (self.home / "stamps").unlink(missing_ok=True)
        if self.folder.exists():
            stamps.of_shadow(self.folder)
            shutil.rmtree(self.folder)

    def shown(self, *, writable: bool) -> dict[Path, Shown]:
        """By path, what a command must find there."""
        real = self.repository.folder
        shown = {path: Shown(source) for path, source in self._read_only()}
        shown |= {path: Shown(self.inside(path), writable) for path in self.repository.folders}
        # Even `git status` has Git LFS write.
        return shown if writable else shown | {real / "lfs": Shown(self.folder / "lfs", True)}

    def hold_back(self, number: int, real: dict[str, str], inside: dict[str, str]) -> None:
        """While the real files of an operation stay as they are, commands get these instead."""
        (self._family / f"held-{number}").write_text(json.dumps([real, inside]))

    def remove_oddities(self) -> None:
        """Leave only plain files and folders, before anything reads it outside the sandbox."""
        for name, (mode, *_) in stamps.of_shadow(self.folder).items():
            if stat.S_ISREG(mode) and not mode & stat.S_IRUSR:
                (self.folder / name).chmod(0o600)
            elif not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                (self.folder / name).unlink()

    def restore_settings(self) -> None:
        """Leave nothing that a command could steer git with."""
        shutil.rmtree(self.folder / "objects/info", ignore_errors=True)
        for folder in self.repository.folders:
            for name in ("config", "config.worktree", "commondir", "shallow"):
                (self.inside(folder) / name).unlink(missing_ok=True)
            self._copy_settings(folder)

    def _read_only(self) -> Iterator[tuple[Path, Path]]:
        real = self.repository.folder
        for name in ("objects", "lfs/objects"):
            if (real / name).is_dir():
                yield real / BORROWED / name, real / name
        for folder in self.repository.folders:
            names = {*os.listdir(folder), *(_CLOSED_FOLDERS if folder == real else ["modules"])}
            for path in (folder / name for name in names - _OWN_FOLDERS):
                if not os.path.lexists(path):
                    yield path, self.home / "empty"
                elif _is_folder(path) and (path.name in _CLOSED_FOLDERS or os.listdir(path)):
                    yield path, path

    def _build(self, veils: list[Veil]) -> None:
        repository, real = self.repository, self.repository.folder
        made = [self.folder / name for name in ("refs/heads", "objects/info", "objects/pack")]
        made += [self.folder / "lfs", self.folder / "info", self.home / "empty"]
        for path in (*made, *(self.inside(path) for path, _ in self._read_only())):
            path.mkdir(parents=True, exist_ok=True)
        for folder in repository.folders:
            self.inside(folder).mkdir(parents=True, exist_ok=True)
            self._copy_settings(folder)
            self._copy(folder / name for name in _COPIED)
            for link in filter(Path.is_symlink, map(folder.joinpath, _CLOSED_FOLDERS)):
                self.inside(link).symlink_to(os.readlink(link))
        logs = sorted(filter(Path.is_file, real.glob("logs/refs/heads/**/*")), key=os.path.getmtime)
        self._copy(logs[-MAX_BRANCH_LOGS:])

        plain, symbolic = refs.listed(repository.git)
        texts: dict[str, str | None] = {name: f"ref: {to}\n" for name, to in symbolic.items()}
        texts["packed-refs"] = "".join(f"{id_} {name}\n" for name, id_ in plain.items())
        texts["objects/info/alternates"] = f"{real / BORROWED}/objects\n"
        rules = "".join(veil.ignore_rules() for veil in veils)
        texts["info/exclude"] = text_of(real / "info/exclude") + rules
        operations.write(self.folder, texts)

        checkouts = list(enumerate(repository.checkouts))
        base = Base(
            refs=plain,
            stashes=dict(refs.log(self.folder, refs.STASH)),
            heads=[refs.head(self.inside(checkout.folder)) for _, checkout in checkouts],
            files=[self._copy_operation(number, checkout) for number, checkout in checkouts],
            veils=veils,
        )
        for number, checkout in checkouts:
            self._copy_index(number, checkout, veils[number])
        shutil.copyfile(self.folder / "config", self.home / "config")
        (self.home / "base").write_text(json.dumps(asdict(base)))

    def _copy(self, files: Iterable[Path]) -> None:
        for file in filter(Path.is_file, files):
            self.inside(file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, self.inside(file))

    def _copy_settings(self, folder: Path) -> None:
        self._copy(folder / name for name in ("config.worktree", "shallow"))
        if folder == self.repository.folder:
            operations.write(self.folder, {"config": text_of(folder / "config") + _SETTINGS})
        else:
            operations.write(self.inside(folder), {"commondir": "../..\n"})

    def _copy_operation(self, number: int, checkout: Checkout) -> dict[str, str]:
        real = operations.read(checkout.folder)
        carried, inside = _load(self._family / f"held-{number}") or (None, {})
        operations.write(self.inside(checkout.folder), inside if carried == real else real)
        return real

    def _copy_index(self, number: int, checkout: Checkout, veil: Veil) -> None:
        copy = self.base_index(number)
        copy.unlink(missing_ok=True)
        if not (checkout.folder / "index").exists():
            return
        # With its time, by which git tells the entries that it must not trust.
        shutil.copy2(checkout.folder / "index", copy)
        git = checkout.git.with_index(copy)
        if any(checkout.folder.glob("sharedindex.*")):
            git.without_filters()("update-index", "--no-split-index")
        if veil.hidden or veil.whole:
            rows = (row.partition("\t") for row in git.fields("ls-files", "-z", "--stage"))
            names = [name for about, _, name in rows if about.endswith(" 0") and veil.covers(name)]
            index.skip(git, names)
        shutil.copy2(copy, self.inside(checkout.folder) / "index")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _load(file: Path) -> Any:
    try:
        return json.loads(file.read_text())
    except (OSError, ValueError):
        return None
