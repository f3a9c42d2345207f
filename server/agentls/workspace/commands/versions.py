"""Reading a file on either side of a command's change, and the record of the two. Blocking."""

import os
import stat
from pathlib import Path

from agentls.system.files import read_directly
from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Content
from agentls.workspace.store.journal import Change, Journal, State
from agentls.workspace.store.spool import Uncopied, Version, leftovers
from agentls.workspace.store.undo_store import reference_to

TOO_LARGE = f"It is larger than {disk.MAX_FILE_BYTES // 2**20} MiB, so no copy is kept."
UNREADABLE = "It could not be read."
AFTER_CRASH = "agentls stopped during the command, and the file has been written since."
CLOCK_SLACK_NS = 10 * 10**6


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def version_of(path: str, status: os.stat_result | None, why_not: str = "") -> Version:
    """Pipes, sockets and devices count as no file."""
    kind = stat.S_IFMT(status.st_mode) if status else 0
    if status and kind == stat.S_IFDIR:
        return disk.folder_like(status)
    if not status or kind not in (stat.S_IFREG, stat.S_IFLNK):
        return None
    try:
        if kind == stat.S_IFLNK:
            return Content(os.fsencode(os.readlink(path)), kind)
        if status.st_size > disk.MAX_FILE_BYTES:
            why_not = TOO_LARGE
        if not why_not:
            # A command may have swapped a folder above for a link, to a file that it is denied.
            data = read_directly(path, status.st_size)
            return None if data is None else Content(data, status.st_mode)
    except FileNotFoundError:
        return None
    except OSError:
        why_not = UNREADABLE
    return Uncopied(why_not, disk.signature(status))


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
