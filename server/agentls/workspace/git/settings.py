"""The user's git settings, for a command that finds the home folder empty. Blocking."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from agentls.config.locations import expand_home
from agentls.system.shell import find_git
from agentls.workspace.disk.credentials import credentials
from agentls.workspace.disk.disk import signature
from agentls.workspace.disk.paths import root_of
from agentls.workspace.disk.repository import git_folders
from agentls.workspace.git.program import SECONDS

MAX_CACHED = 256
MAX_LINKS = 40
_NAMES_A_PATH = {"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template"}
# No key and no agent is in reach of a command, so a commit that had to be signed would fail.
_LEFT_OUT = re.compile(r"(include|includeif|credential|sendemail)\..*|.*\.gpgsign|core\.fsmonitor")


class _Settings(NamedTuple):
    text: str
    """The global ones, with what they include and without credentials."""
    paths: list[Path]
    sources: list[Path]
    stamps: list[int | None]


_known: dict[tuple[Path, Path], _Settings] = {}


def users_files(top: Path, home: Path, roots: Sequence[Path], scratch: Path) -> dict[Path, Path]:
    """By the name that git uses, the file or folder to show there."""
    settings = _known.get((top, home))
    if not settings or settings.stamps != _stamps(settings.sources):
        if len(_known) >= MAX_CACHED:
            _known.clear()
        settings = _known[top, home] = _read(top, home)
    found = {
        path: Path(os.path.realpath(path))
        for path in settings.paths
        if path.exists() and not _leads_through(path, roots) and not home.is_relative_to(path)
    }
    if settings.text:
        found[home / ".gitconfig"] = _stored(os.fsencode(settings.text), scratch)
    return found


def _read(top: Path, home: Path) -> _Settings:
    sources = [home / ".gitconfig", home / ".config/git/config"]
    sources += [folder / "config" for folder in git_folders(top)]
    stamps, lines, paths = _stamps(sources), [], []
    for scope, origin, key, value in _listed(top, home):
        if key.startswith("include") and value:
            sources.append((top / origin).parent / expand_home(value, home))
            stamps += _stamps(sources[-1:])
        if key in _NAMES_A_PATH and value and (scope == "global" or key == "core.excludesfile"):
            paths.append(Path(os.path.normpath(top / expand_home(value, home))))
        if scope == "global" and not (_LEFT_OUT.fullmatch(key) or credentials(f"{key} = {value}")):
            lines.append(_line(key, value))
    return _Settings("".join(lines), paths, sources, stamps)


def _listed(top: Path, home: Path) -> Iterator[tuple[str, str, str, str | None]]:
    if not (git := find_git()):
        return
    argv = [git, "-c", "safe.directory=*", "config", "-lz", "--show-scope", "--show-origin"]
    try:
        env = {"HOME": str(home)}
        listed = subprocess.run(argv, cwd=top, env=env, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise OSError(f"git cannot read the settings of {top}") from None
    fields = os.fsdecode(listed.stdout).split("\0")
    for scope, origin, setting in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        key, has_value, value = setting.partition("\n")
        yield scope, origin.removeprefix("file:"), key, value if has_value else None


def _line(key: str, value: str | None) -> str:
    section, _, rest = key.partition(".")
    subsection, has_one, name = rest.rpartition(".")
    header = f"{section} {_quoted(subsection)}" if has_one else section
    return f"[{header}]\n\t{name}{'' if value is None else f' = {_quoted(value)}'}\n"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n") + '"'


def _stamps(files: Sequence[Path]) -> list[int | None]:
    return [signature(file.stat()) if file.is_file() else None for file in files]


def _leads_through(path: Path, roots: Sequence[Path]) -> bool:
    """What lies in a root, a command can turn into a link to anything."""
    for _ in range(MAX_LINKS):
        if root_of(path, roots):
            return True
        link = next((p for p in (*reversed(path.parents), path) if p.is_symlink()), None)
        if not link:
            return False
        path = Path(os.path.normpath(link.parent / os.readlink(link) / path.relative_to(link)))
    return True


def _stored(data: bytes, scratch: Path) -> Path:
    file = scratch / f"settings-{hashlib.sha256(data).hexdigest()[:16]}"
    if not file.exists():
        scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=scratch, delete=False) as partial:
            partial.write(data)
        os.replace(partial.name, file)
    return file
