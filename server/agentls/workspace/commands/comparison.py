"""What changed around a command whose own writes cannot be seen, from a snapshot of its roots."""

import asyncio
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agentls.workspace.commands.run import Run
from agentls.workspace.commands.snapshot import GENERATED, Difference, Entry
from agentls.workspace.commands.tracker import Tracker
from agentls.workspace.edits.writer import Writes
from agentls.workspace.store.journal import Change, State
from agentls.workspace.store.undo_store import Reference
from agentls.workspace.views.buffers import BufferEvent

UNKNOWN = "It changed while a command ran whose own writes could not be told from others'."
UNFINISHED = "A command is still running there, or agentls stopped before it ended."
TOO_MANY = "It holds too many files for all of them to be watched."


@dataclass(eq=False)
class Comparison:
    run: Run
    found: dict[Tracker, dict[str, Difference]]
    saved: set[Path] = field(default_factory=set)
    """By an editor, meanwhile."""
    marker: list[int] = field(default_factory=list)
    """Stands in the journal until the real record replaces it, and so tells of a crash."""


class Comparisons:
    def __init__(self, writes: Writes) -> None:
        self._writes = writes
        self._running: list[Comparison] = []
        writes.buffers.listen(self._note_save)

    async def begin(self, run: Run, trackers: Sequence[Tracker]) -> Comparison:
        with run.copying(sum(tracker.tree.size for tracker in trackers if not tracker.copied)):
            await self._catch_up(trackers)
        state: State = "generated" if run.background else "uncaptured"
        marker = [Change(trackers[0].root, state=state, reason=UNFINISHED)]
        comparison = Comparison(run, {tracker: {} for tracker in trackers})
        comparison.marker = await asyncio.to_thread(
            self._writes.journal.add, run.writer.author, marker
        )
        self._running.append(comparison)
        return comparison

    async def end(self, comparison: Comparison) -> list[Change]:
        try:
            await self._catch_up(comparison.found)
        finally:
            self._running.remove(comparison)
        return await asyncio.to_thread(self._record, comparison)

    async def _catch_up(self, trackers: Iterable[Tracker]) -> None:
        for tracker in trackers:
            await tracker.run(partial(self._share, tracker))

    def _share(self, tracker: Tracker) -> None:
        """Blocking. Each difference is told once, and may be any running command's."""
        suspects = [c.found[tracker] for c in list(self._running) if tracker in c.found]
        for name, old, new in tracker.differences():
            for found in suspects:
                found[name] = Difference(name, found[name].old if name in found else old, new)

    def _record(self, comparison: Comparison) -> list[Change]:
        """Blocking."""
        author, authors = comparison.run.writer.author, self._writes.authors
        changes = []
        for tracker, found in comparison.found.items():
            for change in changes_of(tracker, found.values()):
                unclear = change._replace(state="unclear", reason=UNKNOWN)
                changes.append(unclear if change.state == "own" else change)
            if tracker.tree.full:
                changes.append(Change(tracker.root, state="generated", reason=TOO_MANY))
            # For triggers the likely author counts, or an agent's own command would wake it.
            for name, _, new in found.values():
                if (path := tracker.root / name) not in comparison.saved and not authors.of(path):
                    authors.note(path, author, new and (new.digest or new.signature))
        self._writes.journal.add(author, changes, replaced=comparison.marker)
        return changes

    def _note_save(self, path: Path, event: BufferEvent) -> None:
        for comparison in self._running if event == "save" else ():
            comparison.saved.add(path)


def changes_of(tracker: Tracker, differences: Iterable[Difference]) -> list[Change]:
    """Blocking."""
    changes: dict[Path, Change] = {}
    for name, old, new in differences:
        why_not = (old and old.why_not) or (new and new.why_not)
        # One line for a build, rather than one for each of its files.
        path = tracker.root / (tracker.topmost_ignored(name) if why_not == GENERATED else name)
        if not why_not:
            if _reference(old) != _reference(new):
                changes[path] = Change(path, _reference(old), _reference(new))
        # New files and a tool's own folders are no loss, unless such a folder is gone.
        elif old and not (new and stat.S_ISDIR(old.mode)):
            changes[path] = Change(path, state="uncaptured", reason=why_not)
        else:
            changes.setdefault(path, Change(path, state="generated", reason=why_not))
    return list(changes.values())


def _reference(entry: Entry | None) -> Reference:
    return entry.reference if entry else (None, None)
