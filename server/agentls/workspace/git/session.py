"""The shadows of one command, from before it starts until their results are recorded. Blocking."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError, printable
from agentls.workspace.git.carry import carry
from agentls.workspace.git.layout import Repository
from agentls.workspace.git.shadow import BORROWED, Shadow, Shown
from agentls.workspace.git.veil import Veil
from agentls.workspace.store.journal import Author, Change, Journal
from agentls.workspace.store.retention import SHADOWS_FOLDER
from agentls.workspace.store.undo_store import reference_to

MAX_AT_ONCE = 256
_OWED = "owed"
"""Names the author while a shadow may hold work, so that a killed daemon loses none."""


class Session:
    def __init__(self, journal: Journal, author: Author, *, writable: bool) -> None:
        self.shown: dict[Path, Shown] = {}
        self.notes: list[str] = []
        self.problems: list[str] = []
        """For the user too."""
        self._journal, self._author, self._writable = journal, author, writable
        self._shadows: list[Shadow] = []
        self._held = ExitStack()

    def add(self, repository: Repository, veils: list[Veil]) -> None:
        """If this fails, the real folder stays in its place, read-only."""
        try:
            state = self._journal.store.path.parent.resolve()
            name = hashlib.sha256(os.fsencode(repr(repository))).hexdigest()[:16]
            family = state / SHADOWS_FOLDER / name
            if self._writable:
                self._recover(repository, family)
            shadow = self._take(repository, family)
            shadow.prepare(veils)
            shown = shadow.shown(writable=self._writable)
            if self._writable:
                (shadow.home / _OWED).write_text(json.dumps(self._author))
        except OSError as error:
            if self._writable:
                self.notes.append(f"git can only read {repository.checkouts[0].top}: {error}.")
        else:
            self.shown |= shown
            self._shadows.append(shadow)

    def finish(self, written: Sequence[Path]) -> None:
        """Call it once the command's processes have ended."""
        with self._held:
            for shadow in self._shadows if self._writable else ():
                self._carry(shadow, self._author)
                _mend_clones(shadow.repository.folder, written)

    def _take(self, repository: Repository, family: Path) -> Shadow:
        for home in (family / str(number) for number in range(MAX_AT_ONCE)):
            with suppress(BlockingIOError):
                shadow = Shadow(repository, home)
                if not (home / _OWED).exists():
                    return self._held.enter_context(closing(shadow))
                shadow.close()
        raise OSError(f"{MAX_AT_ONCE} commands are at work there")

    def _recover(self, repository: Repository, family: Path) -> None:
        for owed in family.glob(f"*/{_OWED}"):
            with suppress(OSError), closing(Shadow(repository, owed.parent)) as shadow:
                author = self._author
                with suppress(ValueError):
                    author = Author(*json.loads(owed.read_text()))
                self._carry(shadow, author)

    def _carry(self, shadow: Shadow, author: Author) -> None:
        try:
            outcome = carry(shadow)
            self.notes += map(printable, outcome.notes)
            self.problems += [printable(outcome.problem)] if outcome.problem else []
            if delta := outcome.delta:
                record = Content(json.dumps(delta.model_dump()).encode(), 0)
                change = Change(Path(delta.folder), new=reference_to(record), state="git")
                self._journal.add(author, [change], [record])
        except (OSError, FileError) as error:
            self.problems.append(f"What the command did in git cannot be undone. {error}")
        finally:
            (shadow.home / _OWED).unlink(missing_ok=True)


def _mend_clones(folder: Path, written: Sequence[Path]) -> None:
    """A local clone borrows the objects under a name that they have only in the sandbox."""
    inside, outside = (os.fsencode(f"{f}/objects\n") for f in (folder / BORROWED, folder))
    for path in written:
        with suppress(OSError, FileError):
            if (old := disk.read(path)) and old.is_file and inside in old.data:
                disk.write(path, old, Content(old.data.replace(inside, outside), old.mode))
