"""Recording what commands change in the live workspace, and passing it on to open buffers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from agentls.workspace.commands.capture import CHECKOUT, FOREIGN, Capture, Sighting
from agentls.workspace.commands.run import Run
from agentls.workspace.commands.tracker import Tracker
from agentls.workspace.disk.paths import FileError
from agentls.workspace.disk.repository import head_marks
from agentls.workspace.edits.proposal import reviewable
from agentls.workspace.edits.writer import Writes
from agentls.workspace.store.journal import Change, State
from agentls.workspace.text.form import decode, same
from agentls.workspace.views.live import LiveFiles, read_disk

UNFINISHED = "A command is still running there, or agentls stopped before it ended."
TOO_MANY = "It holds too many files for all of them to be watched."


class Captures:
    def __init__(self, live: LiveFiles, writes: Writes) -> None:
        self._live = live
        self._writes = writes
        self._running: list[Capture] = []
        self._unfinished: list[Capture] = []
        live.witnesses.append(lambda path, old, new: self._sight(path, Sighting("write", new, old)))
        live.buffers.witnesses.append(self._sight_editor)

    @asynccontextmanager
    async def capturing(
        self, run: Run, trackers: Sequence[Tracker], notes: list[str]
    ) -> AsyncIterator[None]:
        with run.copying(sum(tracker.tree.size for tracker in trackers if not tracker.copied)):
            await self._catch_up(trackers)
        # Stands until the real record replaces it, and so tells of a crash.
        state: State = "generated" if run.background else "uncaptured"
        open_ended = [Change(trackers[0].root, state=state, reason=UNFINISHED)]
        capture, head = Capture(run, trackers), _git_heads(run)
        self._running.append(capture)
        self._unfinished.append(capture)
        marking = asyncio.create_task(
            asyncio.to_thread(self._writes.journal.add, run.writer.author, open_ended)
        )
        try:
            await asyncio.shield(marking)
            yield
        finally:
            # In our sandbox .git is read-only, so a checkout there was somebody else's.
            checked_out = run.can_mount and _git_heads(run) != head
            await run.writer.to_the_end(self._finish(capture, marking, checked_out, notes))

    async def idle(self, roots: Sequence[Path]) -> None:
        while busy := [c for c in self._near(roots, self._unfinished) if not c.run.background]:
            await busy[0].done.wait()

    def _near(self, roots: Sequence[Path], captures: Sequence[Capture]) -> list[Capture]:
        pairs = [(c, t.root, root) for c in captures for t in c.trackers for root in roots]
        near = (c for c, one, other in pairs if one.is_relative_to(other) or one in other.parents)
        return list(dict.fromkeys(near))

    async def _catch_up(self, trackers: Sequence[Tracker]) -> None:
        """Called whenever a command starts or ends, so that each change has its set of suspects."""
        near = self._near([tracker.root for tracker in trackers], self._running)
        for tracker in dict.fromkeys([*trackers, *(t for c in near for t in c.trackers)]):
            await tracker.run(partial(self._share, tracker))

    def _share(self, tracker: Tracker) -> None:
        """Blocking."""
        suspects = list(self._running)
        differences = tracker.differences()
        for capture in suspects:
            if tracker in capture.trackers:
                rivals = [c for c in suspects if c is not capture and not c.run.background]
                capture.take(tracker.root, differences, rivals)

    async def _finish(
        self, capture: Capture, marking: Awaitable[list[int]], checked_out: bool, notes: list[str]
    ) -> None:
        try:
            try:
                await self._catch_up(capture.trackers)
            finally:
                self._running.remove(capture)
            if checked_out:
                capture.doubts.update(dict.fromkeys(capture.found, CHECKOUT))
            changes = await self._record(capture)
            await asyncio.to_thread(self._writes.journal.retract, await marking)
            await self._reach_buffers(capture.run, changes, notes)
        except (FileError, OSError) as error:
            notes.append(f"What this command changed cannot be undone. {error}")
        finally:
            self._unfinished.remove(capture)
            capture.done.set()

    async def _record(self, capture: Capture) -> list[Change]:
        if not capture.found:
            return []
        for path in self._live.buffers.in_use() & capture.found.keys():
            await self._await_writers(capture, path)
        capture.open = False
        await self._writes.seen.flush()
        return await asyncio.to_thread(self._attribute, capture)

    def _attribute(self, capture: Capture) -> list[Change]:
        """Blocking."""
        journal, author = self._writes.journal, capture.run.writer.author
        changes = capture.changes(journal)
        full = [tracker.root for tracker in capture.trackers if tracker.tree.full]
        journal.add(
            author, [*changes, *(Change(r, state="generated", reason=TOO_MANY) for r in full)]
        )
        alone = []
        for change in changes:
            difference, seen = capture.found.get(change.path), capture.sightings.get(change.path)
            by_others = any(sighting.kind != "reload" for sighting in seen or ())
            if difference and not by_others and change.reason not in (CHECKOUT, FOREIGN):
                new = difference.new
                self._writes.authors.note(
                    change.path, author, new and (new.digest or new.signature)
                )
                alone += [change] if change.state == "own" else []
        self._writes.seen.follow(author.agent_id, [c for c in changes if c.state == "own"])
        self._writes.seen.introduce(author.agent_id, alone)
        return changes

    async def _await_writers(self, capture: Capture, path: Path) -> None:
        """A write may be on disk before its writer has said so."""
        buffers = self._live.buffers
        async with buffers.lock(path):
            if not buffers.all(path):
                return
            await buffers.settled(path)
            with suppress(FileError):
                saved = await read_disk(path)
                for buffer in buffers.all(path):
                    if saved and buffer.modified and same(buffer.text, decode(saved.data)):
                        capture.sight(path, Sighting("save", buffer.text))

    async def _reach_buffers(self, run: Run, changes: Sequence[Change], notes: list[str]) -> None:
        behind, in_use = [], self._live.buffers.in_use()
        for path, old in {c.path: c.old for c in reversed(changes) if c.path in in_use}.items():
            async with self._live.buffers.lock(path):
                with suppress(FileError):
                    before = await asyncio.to_thread(self._writes.journal.fetch, old)
                    if not await self._live.follow(
                        path, reviewable(before), reviewable(await read_disk(path))
                    ):
                        behind.append(path)
        if behind:
            notes.append(
                f"The command changed {run.names(behind)} on disk, but the user's editor has "
                "unsaved changes to the same lines, and view_file shows those."
            )

    def _sight_editor(self, path: Path, kind: Literal["save", "reload"], text: str) -> None:
        self._sight(path, Sighting(kind, text))

    def _sight(self, path: Path, sighting: Sighting) -> None:
        for capture in self._unfinished:
            if capture.open:
                capture.sight(path, sighting)


def _git_heads(run: Run) -> list[int]:
    return [mark for root in run.roots for mark in head_marks(root)]
