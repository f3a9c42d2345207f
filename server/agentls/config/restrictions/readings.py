"""All that the text of a restriction may mean. Each reading is in force, the literal one too."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from agentls.config.locations import expand_home
from agentls.system.paths import RULES

_AROUND = " \t\xa0\"'`“”„‘’‚«»‹›"
_STRAIGHT = str.maketrans("“”„‘’‚\xa0", "\"\"\"''' ")
_ITEM = re.compile(r"(?:\{[^{}]*\}|[^,;|\n，、])+")
_HOME = re.compile(r"^(\$HOME|\$\{(HOME|userHome)\}|%USERPROFILE%)(?=[/\\]|$)")
_WORKSPACE = re.compile(r"^(\$PWD|\$\{(PWD|workspaceFolder)\})(?=[/\\]|$)")


@lru_cache(maxsize=4096)
def path_readings(pattern: str) -> tuple[str, ...]:
    items = [pattern, *(item.strip(_AROUND) for item in _ITEM.findall(_visible(pattern)))]
    items += [_plain_path(item) for item in items[1:]]
    items += [re.sub(r"(?<!\\)([\[\]])", r"\\\1", item) for item in items]  # app/[id]/keys.ts
    return _distinct(unicodedata.normalize(f, item) for item in items for f in ("NFC", "NFD"))


def secret_readings(patterns: Iterable[str], workspace: Path, home: Path) -> list[str]:
    """Also from the workspace, for files that are named from outside it or through a link."""
    found = []
    for pattern in (reading for typed in patterns for reading in path_readings(typed)):
        folder, rest = split_glob(pattern)
        found.append(pattern)
        named = workspace / expand_home(folder, home)
        if is_the_workspaces(pattern, workspace):
            named = workspace / folder.lstrip("/")
        real = Path(RULES.real(named))
        if folder and (pattern.startswith("~") or real != named):
            found.append(posixpath.join(escape(RULES.slashes(real)), rest).rstrip("/"))
    found += filter(None, (from_root(pattern, workspace) for pattern in list(found)))
    return list(_distinct(found))


def is_the_workspaces(pattern: str, workspace: Path) -> bool:
    """As in .gitignore, `/lib` is its own, and so is `/lib/a` if it has a `lib`."""
    first, _, rest = pattern.strip("/").partition("/")
    return pattern.startswith("/") and (not rest or (workspace / first).exists())


def from_root(pattern: str, root: Path) -> str | None:
    """An absolute glob as one that is relative to `root`, if it names anything there."""
    drive = RULES.slashes(root.drive)
    if pattern.lower().startswith(f"{drive.lower()}/"):
        pattern = pattern[len(drive) :]
    if not pattern.startswith("/"):
        return None
    names = pattern.strip("/").split("/")
    for depth, folder in enumerate(root.parts[1:]):
        if depth == len(names):
            break
        if names[depth] == "**":
            return "/".join(names[depth:])
        name, folder = RULES.fold(names[depth]), RULES.fold(folder)
        if name != escape(folder) and not fnmatchcase(folder, name):
            return None
    if below := names[len(root.parts) - 1 :]:
        return "./" + "/".join(below)
    # As in .gitignore, `/app` is the workspace's own if it has one.
    return None if (root / names[0]).exists() else "**"


@lru_cache(maxsize=4096)
def host_readings(pattern: str) -> tuple[str, ...]:
    """Globs on a host as a request spells it."""
    return _distinct(
        host
        for item in re.split(r"[\s,;|]+", _visible(pattern))
        for host in _hosts(item.strip(_AROUND).casefold())
    )


@lru_cache(maxsize=4096)
def command_readings(command: str) -> tuple[str, ...]:
    text = _visible(command).translate(_STRAIGHT).strip("` ").removeprefix("$ ")
    if re.fullmatch(r"""(["'])[^"']*\1""", text):
        text = text[1:-1]
    quoted = re.search(r"""["']""", text)
    items = [text] if quoted else re.split(r",\s+|\n" if " " in text else r"[,\n]", text)
    # Other agents write `git push *` or `git push:*` for a prefix.
    return _distinct([command, *(re.sub(r"[ :]\*$", "", item.strip(" ,")) for item in items)])


def split_glob(pattern: str) -> tuple[str, str]:
    """A glob's leading names that have no wildcard, and the rest."""
    names = pattern.split("/")
    wild = (i for i, name in enumerate(names) if re.search(r"[*?\[{\\]", name))
    count = next(wild, len(names))
    return "/".join(names[:count]), "/".join(names[count:])


def escape(name: str) -> str:
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", name)


def _plain_path(item: str) -> str:
    if item.startswith("file://"):
        item = unquote(item.removeprefix("file://"))
    item = _WORKSPACE.sub(".", _HOME.sub("~", item))
    item = re.sub(r"\\(?![\[\]{}])", "/", item)
    item = re.sub(r"\{[^{}]*\}", lambda found: re.sub(r"\s*([{,}])\s*", r"\1", found[0]), item)
    normal = posixpath.normpath(item) if item else ""
    return f"./{normal}" if item.startswith("./") and normal != "." else normal


def _hosts(item: str) -> Iterator[str]:
    if item.count(":") > 1 and not item.startswith("["):
        item = f"[{item}]"
    # A request leaves out its scheme's own port.
    name, port = re.split(r"(?=:(?:\d+|\*)$)|$", item, maxsplit=1)
    name, port = name.rstrip("."), "" if port in (":80", ":443", ":*") else port
    for host in (name[1:], f"*{name}") if name.startswith(".") else (name,):
        yield host + port
        with suppress(UnicodeError):
            yield host.encode("idna").decode() + port


def _visible(text: str) -> str:
    return "".join(char for char in text if unicodedata.category(char) != "Cf")


def _distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, items)))
