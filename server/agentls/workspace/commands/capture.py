"""Telling a command's changes from everybody else's while it runs."""

import asyncio
import os
import re
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from agentls.workspace.commands.run import Run
from agentls.workspace.commands.snapshot import GENERATED, Difference, Entry
from agentls.workspace.commands.tracker import Tracker
from agentls.workspace.disk.disk import FOLDER_MODE, Content
from agentls.workspace.store.journal import Change, Journal
from agentls.workspace.store.undo_store import Expired, Reference
from agentls.workspace.text.form import decode, encode_like, same

MAX_SIGHTINGS = 20
CLOCK_SLACK_NS = 20 * 10**6
RIVAL = "Another agent's command ran at the same time."
BACKGROUND = "It changed while a background job ran."
CHECKOUT = "It changed while git was used outside the command."
FOREIGN = "It changed during a command that does not name it, and is not known to write files."
CROWDED = "It was saved many times while the command ran."
MOVED = "It may have been moved here from a file that has no copy."


class Sighting(NamedTuple):
    """Somebody else wrote the file, or an editor read what the command had written."""

    kind: Literal["save", "reload", "write"]
    new: Content | str | None
    old: Content | None = None


@dataclass(eq=False)
class Capture:
    run: Run
    trackers: Sequence[Tracker]
    started: int = field(default_factory=time.time_ns)
    found: dict[Path, Difference] = field(default_factory=dict)
    doubts: dict[Path, str] = field(default_factory=dict)
    sightings: dict[Path, list[Sighting]] = field(default_factory=dict)
    open: bool = True
    """Still takes sightings."""
    done: asyncio.Event = field(default_factory=asyncio.Event)

    def covers(self, path: Path) -> bool:
        return any(path.is_relative_to(tracker.root) for tracker in self.trackers)

    def take(
        self, root: Path, differences: Sequence[Difference], rivals: Sequence["Capture"]
    ) -> None:
        """`rivals` are the other foreground commands that ran while these came about."""
        for name, old, new in differences:
            path = root / name
            contested = any(rival.covers(path) for rival in rivals)
            if self.run.background and contested:
                continue
            if self.run.background or contested:
                self.doubts[path] = RIVAL if contested else BACKGROUND
            if self.run.writes_only_named and path.name not in self.run.line and not contested:
                self.doubts[path] = FOREIGN
            earlier = self.found.get(path)
            self.found[path] = Difference(name, earlier.old if earlier else old, new)

    def sight(self, path: Path, sighting: Sighting) -> None:
        if not self.covers(path):
            return
        seen = self.sightings.setdefault(path, [])
        if self.run.background and sighting.kind == "reload":
            return
        if seen and sighting.kind == "save" and seen[-1].kind == "reload":
            # Typing that is saved at once looks like a reload, until the save is reported.
            del seen[len(seen) - (seen[-1].new == sighting.new) :]
        if seen and sighting.kind == seen[-1].kind == "save":
            seen.pop()
        if len(seen) >= MAX_SIGHTINGS:
            self.doubts[path] = CROWDED
            seen.pop()
        seen.append(sighting)

    def changes(self, journal: Journal) -> list[Change]:
        """Blocking. The command's own part in each difference."""
        found = dict(self.found)
        lost = any(d.old and d.old.why_not and not d.new for d in found.values())
        # Nothing tells of a file that leaves a place outside the roots, or a generated folder.
        lost |= bool(re.search(r"\bmv\s", self.run.line))
        copied = {d.old.digest for d in found.values() if d.old}
        changes: dict[Path, list[Change]] = {}
        for path, (name, old, new) in found.items():
            if why_not := (old and old.why_not) or (new and new.why_not):
                if path in self.sightings:
                    continue
                if why_not == GENERATED:
                    path = self._topmost_generated(path, name)
                # New files and a tool's own folders are no loss, unless such a folder is gone.
                if old and not (new and stat.S_ISDIR(old.mode)):
                    changes[path] = [Change(path, state="uncaptured", reason=why_not)]
                else:
                    changes.setdefault(path, [Change(path, state="generated", reason=why_not)])
            elif _reference(old) != _reference(new):
                stranger = lost and new and new.digest not in copied and new.mode != FOLDER_MODE
                doubt = self.doubts.get(path) or (
                    stranger and not old and self._is_older(path) and MOVED
                )
                own = list(self._own(journal, path, _reference(old), _reference(new)))
                changes[path] = [
                    c._replace(state="unclear", reason=doubt) if doubt else c for c in own
                ]
        return [change for group in changes.values() for change in group]

    def _own(
        self, journal: Journal, path: Path, old: Reference, new: Reference
    ) -> Iterator[Change]:
        if not (sightings := self.sightings.get(path)):
            yield Change(path, old, new)
            return
        try:
            now, last = journal.fetch(old), journal.fetch(new)
        except Expired as error:
            yield Change(path, state="uncaptured", reason=str(error))
            return
        like, explained = last or now or Content(b""), False
        for kind, written, before in sightings:
            if isinstance(written, str):
                exact = last and same(decode(last.data), written)
                written = last if exact else Content(encode_like(like.data, written), like.mode)
            reached = {"reload": written, "write": before, "save": now}[kind]
            if not _alike(now, reached):
                yield journal.keep(path, now, reached)
            now = written
            explained |= _alike(last, written) or (kind == "write" and _alike(last, before))
        if not explained:
            yield journal.keep(path, now, last)

    def _topmost_generated(self, path: Path, name: str) -> Path:
        """One line for a build, rather than one for each of its files."""
        tracker = next(t for t in self.trackers if path.is_relative_to(t.root))
        return tracker.root / tracker.topmost_ignored(name)

    def _is_older(self, path: Path) -> bool:
        try:
            return os.lstat(path).st_mtime_ns < self.started - CLOCK_SLACK_NS
        except OSError:
            return False


def _reference(entry: Entry | None) -> Reference:
    return entry.reference if entry else (None, None)


def _alike(one: Content | None, other: Content | None) -> bool:
    return (one and one.data) == (other and other.data)
