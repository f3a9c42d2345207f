"""Reading a file on either side of a command's change, and the record of the two. Blocking."""

import fcntl
import os
import signal
import stat
from pathlib import Path

from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Content
from agentls.workspace.store.journal import Change, Journal, State
from agentls.workspace.store.spool import Uncopied, Version, leftovers
from agentls.workspace.store.undo_store import reference_to

TOO_LARGE = f"It is larger than {disk.MAX_FILE_BYTES // 2**20} MiB, so no copy is kept."
UNREADABLE = "It could not be read."
AFTER_CRASH = "agentls stopped during the command, and the file has been written since."
CLOCK_SLACK_NS = 10 * 10**6
_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def version_of(path: str, status: os.stat_result | None, why_not: str = "") -> Version:
    """Pipes, sockets and devices count as no file."""
    kind = stat.S_IFMT(status.st_mode) if status else 0
    if kind == stat.S_IFDIR:
        return Content(b"", disk.FOLDER_MODE)
    if not status or kind not in (stat.S_IFREG, stat.S_IFLNK):
        return None
    try:
        if kind == stat.S_IFLNK:
            return Content(os.fsencode(os.readlink(path)), kind)
        if status.st_size > disk.MAX_FILE_BYTES:
            why_not = TOO_LARGE
        if not why_not:
            descriptor = os.open(path, _READING)
            try:
                # A command may have swapped a folder above for a link, to a file that it is denied.
                if _is_reached_directly(descriptor, path):
                    return Content(os.read(descriptor, status.st_size), status.st_mode)
                return None
            finally:
                os.close(descriptor)
    except FileNotFoundError:
        return None
    except OSError:
        why_not = UNREADABLE
    return Uncopied(why_not, disk.signature(status))


def _is_reached_directly(descriptor: int, path: str) -> bool:
    return os.readlink(f"/proc/self/fd/{descriptor}") in (path, f"{path} (deleted)")


def is_being_written(path: str) -> bool:
    """Linux grants no read lease on a file that anybody has open for writing."""
    try:
        descriptor = os.open(path, _READING)
    except OSError:
        return False
    try:
        # An open during the lease sends a signal, which must be one that does nothing.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(descriptor)
    return False


def change_of(path: str, old: Version, new: Version, doubt: str = "") -> Change:
    if isinstance(old, Uncopied):
        return Change(Path(path), state="uncaptured", reason=old.reason)
    if isinstance(new, Uncopied):
        # A new file that stays is no loss.
        return Change(Path(path), state="uncaptured" if old else "generated", reason=new.reason)
    state: State = "unclear" if doubt else "own"
    return Change(Path(path), reference_to(old), reference_to(new), state, doubt)


def recover(journal: Journal) -> None:
    """Finish the records of commands that died with their daemon."""
    for author, before, last_alive_ns in leftovers(journal.store.path.parent):
        for path, old in before.items():
            status = status_of(path)
            if (new := version_of(path, status)) == old:
                continue
            later = status and status.st_ctime_ns > last_alive_ns + CLOCK_SLACK_NS
            doubt = AFTER_CRASH if later and not (status and stat.S_ISDIR(status.st_mode)) else ""
            copies = [version for version in (old, new) if isinstance(version, Content)]
            journal.add(author, [change_of(path, old, new, doubt)], copies)
