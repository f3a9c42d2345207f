"""What is dangerous in a repository that a command makes, where no mount protects it. Blocking."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentls.workspace.disk.git_hooks import HOOKS
from agentls.workspace.disk.paths import outermost, root_of
from agentls.workspace.disk.repository import borrowed_objects, config_files, git_folders
from agentls.workspace.disk.self_running import is_dependency

MAX_SETTINGS_BYTES = 2**16
POINTERS = (".git", ".git/commondir", ".git/objects/info/alternates")
"""These can lead git, and so the sandbox, to another repository."""

# New versions of git add settings that name programs, so the harmless ones are listed.
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf"
    r"|eol|safecrlf|precomposeunicode|quotepath|sparsecheckout(cone)?|longpaths)=.*"
    r"|extensions\.(objectformat|refstorage|worktreeconfig|partialclone)=.*"
    r"|(user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)"
    r"|(commit|tag)\.gpgsign|gc\.auto|(advice|color|index)\.\w+|lfs\.repositoryformatversion"
    r"|remote\.(fetch|tagopt|mirror|promisor|partialclonefilter)|submodule\.active"
    r"|branch\.(merge|rebase|vscode-merge-base))=.*"
    r"|(remote\.(url|pushurl)|submodule\.url|branch\.remote)=(?!.*::)[\w./~].*"
)
_SECTION = re.compile(r'\[([\w-]+)( "[^"\\]*")?\]')
_WORK_TREE = re.compile(r'core\.worktree=([^"\\#;]+)')
_NAMES_A_PROGRAM = {
    "rebase-merge/git-rebase-todo": rb"^\s*(x|exec)\s",
    "rebase-merge/strategy": rb"\S",
    "rebase-apply/apply-opt": rb"\S",
    "sequencer/opts": rb"(?i)strategy",
}


def live_files(top: Path, root: Path) -> list[Path]:
    """Those that make git run a program, or lead it out of the root. `git init` makes none."""
    found: list[Path] = []
    with suppress(OSError):
        found += _live_files(top, root)
    return found


def live_among(written: Iterable[Path], roots: Sequence[Path]) -> list[Path]:
    """Also in folders that nobody watches: as a submodule, one there would run on `git status`."""
    inside = (path.parts for path in written if ".git" in path.parts)
    tops = {Path(*parts[:n]) for parts in inside for n, part in enumerate(parts) if part == ".git"}
    roots = outermost(roots)
    return [file for top in tops if (root := root_of(top, roots)) for file in live_files(top, root)]


def would_be_live(path: Path, name: str) -> bool:
    """For a write that is about to happen. git renames new settings into place from a lock."""
    if ".git/" not in name or is_dependency(name.partition(".git/")[0]):
        return False
    if path.name in ("config", "config.worktree"):
        lock = Path(f"{path}.lock")
        with suppress(OSError):
            return lock.is_file() and not _is_harmless(lock, Path(str(path).removesuffix(name)))
    return path.parent.name == "hooks" and path.name in HOOKS and not os.path.lexists(path)


def _live_files(top: Path, root: Path) -> Iterator[Path]:
    marker = top / ".git"
    # uv marks its caches with an empty one.
    if marker.is_file() and (
        _is_linked(marker) or (marker.stat().st_size and not git_folders(top))
    ):
        yield marker
    if not all(folder.is_relative_to(root) for folder in git_folders(top)) or marker.is_symlink():
        yield marker / "commondir" if marker.is_dir() and not marker.is_symlink() else marker
        return
    if os.path.lexists(marker / "commondir"):
        yield marker / "commondir"
    for folder in git_folders(top):
        if top == root and not all(p.is_relative_to(root) for p in borrowed_objects(folder)):
            yield folder / "objects/info/alternates"
        yield from filter(os.path.lexists, (folder / "hooks" / name for name in HOOKS))
        yield from (file for file in config_files(folder) if not _is_harmless(file, root))
        yield from (folder / n for n, sign in _NAMES_A_PROGRAM.items() if _holds(folder / n, sign))


def _is_linked(file: Path) -> bool:
    """Under its other name, a later command could change it."""
    return file.is_symlink() or file.stat().st_nlink > 1


def _holds(file: Path, pattern: bytes) -> bool:
    if not file.is_file():
        return False
    too_large = file.stat().st_size > 16 * MAX_SETTINGS_BYTES
    return too_large or _is_linked(file) or bool(re.search(pattern, file.read_bytes(), re.M))


def _is_harmless(settings: Path, root: Path) -> bool:
    if _is_linked(settings) or settings.stat().st_size > MAX_SETTINGS_BYTES:
        return False
    section = ""
    for line in map(str.strip, os.fsdecode(settings.read_bytes()).split("\n")):
        key, _, value = (part.strip() for part in line.partition("="))
        setting = f"{section}.{key.lower()}={value}"
        if header := _SECTION.fullmatch(line):
            section = header[1].lower()
        elif work_tree := _WORK_TREE.fullmatch(setting):
            if not Path(os.path.realpath(settings.parent / work_tree[1])).is_relative_to(root):
                return False
        elif (
            line and line[0] not in "#;" and (line[-1] == "\\" or not _HARMLESS.fullmatch(setting))
        ):
            return False
    return True
