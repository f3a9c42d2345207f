"""One command's entries in the journal, and what it destroyed for good. Blocking."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from agentls.workspace.commands.run import Run
from agentls.workspace.commands.snapshot import GENERATED
from agentls.workspace.commands.territory import is_cache
from agentls.workspace.commands.versions import change_of
from agentls.workspace.disk.disk import Content
from agentls.workspace.store.authors import Mark
from agentls.workspace.store.journal import Change, State
from agentls.workspace.store.spool import Spool, Uncopied, Version

MAX_WARNINGS = 5
OUTSIDE = "It lay outside the roots, so no copy is kept."


class CommandRecord:
    def __init__(self, run: Run, warn: Callable[[str], object]) -> None:
        self._run = run
        self._warn = warn
        self._writes, self._author = run.writer.writes, run.writer.author
        self._journal = self._writes.journal
        self._rows: dict[int, Change] = {}
        self._last_row: dict[str, int] = {}
        self._gaps: set[str] = set()
        self._generated: dict[str, bool] = {}
        """By a tool's folder, whether it would be missed."""
        self._removed_outside: str | None = None
        self._untold: list[Change] = []
        self._warnings = 0

    @property
    def changes(self) -> list[Change]:
        return list(self._rows.values())

    def has(self, path: str) -> bool:
        return path in self._last_row

    def open_spool(self) -> Spool:
        return Spool(self._journal.store.path.parent, self._author)

    def add(self, steps: Sequence[tuple[str, Version, Version, str]]) -> None:
        """Each is a path, what it held before and after, and any doubt that the command did it."""
        changes = {path: change_of(path, old, new, doubt) for path, old, new, doubt in steps}
        replaced, copies = [], list[Content]()
        for path, old, new, doubt in steps:
            change = changes[path]
            if not doubt:
                mark: Mark = new.signature if isinstance(new, Uncopied) else change.new[0]
                self._writes.authors.note(change.path, self._author, mark)
            earlier = self._rows.get(row := self._last_row.get(path, 0))
            if earlier and (earlier.state, earlier.new) == (change.state, change.old):
                replaced.append(row)
                del self._rows[row]
                change = change._replace(old=earlier.old)
            elif change.state == "uncaptured":
                self._untold.append(change)
            changes[path] = change
            if change.state in ("own", "unclear"):
                copies += (version for version in (old, new) if isinstance(version, Content))
                if change.old == change.new:
                    del changes[path]
        ids = self._journal.add(self._author, changes.values(), copies, replaced)
        self._rows.update(zip(ids, changes.values(), strict=True))
        self._last_row.update(zip(changes, ids, strict=True))

    def note_generated(self, folder: str) -> None:
        if folder not in self._generated:
            self._generated[folder] = os.path.lexists(folder) and not is_cache(folder)

    def note_removed_outside(self, path: str) -> None:
        self._removed_outside = self._removed_outside or path

    def note_gap(self, reason: str, state: State) -> None:
        if reason not in self._gaps:
            self._gaps.add(reason)
            self._add_plain([Change(self._run.roots[0], state=state, reason=reason)])

    def flush(self, *, ended: bool) -> None:
        if ended:
            self._add_plain([self._of_generated(*item) for item in self._generated.items()])
            # Only so that undo keeps the new files, one of which may hold what was removed.
            made = any(change.new[1] and not change.old[1] for change in self._rows.values())
            if self._removed_outside and made:
                gone = Change(Path(self._removed_outside), state="uncaptured", reason=OUTSIDE)
                self._journal.add(self._author, [gone])
        if self._untold and (ended or self._warnings < MAX_WARNINGS):
            names = self._run.names([change.path for change in self._untold])
            self._warn(f"Undo cannot bring back {names}. {self._untold[0].reason}")
            self._untold, self._warnings = [], self._warnings + 1

    def _of_generated(self, folder: str, precious: bool) -> Change:
        state: State = "uncaptured" if precious and not os.path.lexists(folder) else "generated"
        return Change(Path(folder), state=state, reason=GENERATED)

    def _add_plain(self, changes: list[Change]) -> None:
        # Undo is not for git's own files, and every `git status` writes some.
        changes = [c for c in changes if c.state == "uncaptured" or c.path.name != ".git"]
        if changes:
            self._rows.update(zip(self._journal.add(self._author, changes), changes, strict=True))
            self._untold += (change for change in changes if change.state == "uncaptured")
