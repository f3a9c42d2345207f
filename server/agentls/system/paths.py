"""How each system spells a path, and which spellings mean one file.

A path is brought to the spelling that the disk stores, so that a grant can be compared exactly: a
volume may tell cases apart on any system. A restriction is compared folded, since it must also
hold for a file that does not exist yet.
"""

import errno
import ntpath
import os
import posixpath
import re
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath, PurePosixPath, PureWindowsPath

# HFS+ skips these when it compares names.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_MAC_ALIASES = re.compile(r"^/\.(vol|file|nofollow|resolve)(/|$)|/\.\.namedfork(/|$)")
_DATA_VOLUME = "/System/Volumes/Data"
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.I)
_SHORT_NAME = re.compile(r"(?=[^.]{2,8}(\.[^.]{1,3})?$)[^.]*~\d+(\..*)?")


class Disk:
    """What the rules ask of the file system."""

    def realpath(self, path: str, *, strict: bool = False) -> str:
        return os.path.realpath(path, strict=strict)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def is_same(self, one: str, other: str) -> bool:
        return os.path.samefile(one, other)

    def names(self, folder: str) -> list[str]:
        return os.listdir(folder)


class Rules:
    """Those of Linux, where a name is its bytes."""

    pure: type[PurePath] = PurePosixPath
    folds = False
    has_own_tmp = True
    """Whether a sandboxed command finds its agent's temporary folder at /tmp."""

    def __init__(self, disk: Disk) -> None:
        self.disk = disk

    def fold(self, name: str) -> str:
        """Equal for all names that may be one file."""
        return name

    def slashes(self, path: str | PurePath) -> str:
        """As globs and the model spell it."""
        return str(path)

    def from_uri(self, host: str, path: str) -> str | None:
        return path if host in ("", "localhost") and path.startswith("/") else None

    def join(self, folder: PurePath, name: str) -> str:
        """Touches nothing. Raises `ValueError`, with the reason, for a name that is refused."""
        return posixpath.join(folder, name)

    def split(self, path: str) -> tuple[str, str]:
        return posixpath.split(path.rstrip("/"))

    def check_volume(self, path: str, known: Iterable[PurePath]) -> None:
        """Raises `ValueError` if even a look at it would contact another machine."""

    def stored(self, real: str) -> str:
        """A path with no link above its last name, as the disk spells it. Raises `OSError`."""
        return real

    def real(self, path: str | PurePath) -> str:
        """For a path of the user's own, which is taken as it is if it cannot be examined."""
        real = self.disk.realpath(str(path))
        with suppress(OSError):
            return self.stored(real)
        return real


class _Folding(Rules):
    folds = True
    has_own_tmp = False

    def fold(self, name: str) -> str:
        if name.isascii():
            return name.lower()
        # Windows compares capitals, and macOS folded letters.
        letters = unicodedata.normalize("NFD", _INVISIBLE.sub("", name)).casefold().upper()
        return unicodedata.normalize("NFC", letters.casefold())

    def _as_listed(self, path: PurePath) -> PurePath:
        if not self.disk.exists(str(path)):
            return path
        try:
            names = self.disk.names(str(path.parent))
        except PermissionError:
            return path
        if path.name in names:
            return path
        folded = self.fold(path.name)
        alike = [name for name in names if self.fold(name) == folded]
        if len(alike) != 1:
            raise OSError(errno.EINVAL, "its folder lists it under another name")
        return path.parent / alike[0]


class MacRules(_Folding):
    def stored(self, real: str) -> str:
        if _MAC_ALIASES.search(self.fold(real)):
            raise OSError(errno.EINVAL, "it names a file by number, or a fork of one")
        top, *names = self.pure(real).parts
        path = self.pure(top)
        for name in names:
            path = self._as_listed(path / name)
            # A firmlink, which realpath does not see through: /Users is also on the data volume.
            if str(path.parent).startswith(_DATA_VOLUME):
                with suppress(OSError):
                    if self.disk.is_same(str(path), short := str(path)[len(_DATA_VOLUME) :]):
                        path = self.pure(short)
        return str(path)


class WindowsRules(_Folding):
    pure = PureWindowsPath

    def slashes(self, path: str | PurePath) -> str:
        return str(path).replace("\\", "/")

    def from_uri(self, host: str, path: str) -> str | None:
        if host not in ("", "localhost"):
            path = f"/{host}{path}" if re.fullmatch("[A-Za-z]:", host) else f"//{host}{path}"
        path = path[1:] if re.match(r"/[A-Za-z]:", path) else path
        try:
            return _plain(path) if self.pure(path).is_absolute() else None
        except ValueError:
            return None

    def join(self, folder: PurePath, name: str) -> str:
        return ntpath.normpath(ntpath.join(folder, _plain(name)))

    def split(self, path: str) -> tuple[str, str]:
        return ntpath.split(path)

    def check_volume(self, path: str, known: Iterable[PurePath]) -> None:
        # Windows would send the user's credentials there, and \\localhost\c$ is C: unrecognised.
        share = ntpath.splitdrive(path)[0].lower()
        if share.startswith("\\") and all(share != folder.drive.lower() for folder in known):
            raise ValueError("it is on a network share that holds no folder of the workspace")

    def stored(self, real: str) -> str:
        """realpath has spelt out the folders that exist, short names and junctions included."""
        try:
            path = self.pure(_plain(real))
        except ValueError as error:
            raise OSError(errno.EINVAL, str(error)) from None
        for part in (path, *path.parents):
            if _SHORT_NAME.fullmatch(part.name) and not self.disk.exists(str(part)):
                raise OSError(errno.EINVAL, f"{part.name} may become another file's short name")
        return str(self._as_listed(path) if path.name else path)


def _plain(name: str) -> str:
    """With backslashes and no prefix. Refuses what Windows would not take for what it seems."""
    name = re.sub(r"(?i)^\\\\\?\\unc\\", r"\\\\", name.replace("/", "\\"))
    name = re.sub(r"^\\\\\?\\(?=[A-Za-z]:\\)", "", name)
    if re.match(r"\\\\[.?](\\|$)|\\\?\?\\", name):
        raise ValueError("it names a device")
    if name.startswith("\\\\") and not re.match(r"\\\\[^\\]+\\(?!\.\.?(\\|$))[^\\]+", name):
        raise ValueError("it names no share")
    if re.match(r"[A-Za-z]:(?!\\)", name):
        raise ValueError("a drive letter needs a slash after it")
    for part in re.sub(r"^[A-Za-z]:", "", name).split("\\"):
        if ":" in part:
            raise ValueError("a colon names an alternate data stream")
        if re.search(r'[<>"|?*\x00-\x1f]', part):
            raise ValueError('Windows allows no control character and none of <>"|?* in a name')
        if part not in (".", "..") and part.endswith((".", " ")):
            raise ValueError("Windows drops a dot or a space at the end of a name")
        if _DEVICE.fullmatch(part):
            raise ValueError(f"{part} is the name of a device")
    return name


def account_home() -> str:
    """The home folder whatever HOME says, or nothing."""
    if sys.platform == "win32":
        return os.environ.get("USERPROFILE", "")
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        return ""


RULES = {"darwin": MacRules, "win32": WindowsRules}.get(sys.platform, Rules)(Disk())
