"""Recording what commands change in the live workspace, and passing it on to open buffers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from agentls.system.tap.tap import Tap
from agentls.system.tap.taps import Taps
from agentls.workspace.commands.command_record import CommandRecord
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.commands.comparison import Comparisons
from agentls.workspace.commands.run import Run
from agentls.workspace.commands.territory import Territory
from agentls.workspace.commands.tracker import Tracker
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.proposal import reviewable
from agentls.workspace.edits.writer import Writes
from agentls.workspace.store.journal import Change
from agentls.workspace.views.live import LiveFiles, read_disk

_End = Callable[[], Awaitable[list[Change]]]
"""Completes the record of a command that has ended."""


class Captures:
    def __init__(self, live: LiveFiles, writes: Writes) -> None:
        self._live = live
        self._writes = writes
        self._taps = Taps()
        self._comparisons = Comparisons(writes)
        self._unfinished: dict[asyncio.Event, Run] = {}

    @asynccontextmanager
    async def capturing(
        self, run: Run, trackers: Sequence[Tracker], view: CommandView
    ) -> AsyncIterator[None]:
        end: _End
        if tap := await self._taps.open(run.line, sandboxed=run.can_mount):
            end = self._follow(tap, run, view)
        else:
            end = partial(self._comparisons.end, await self._comparisons.begin(run, trackers))
        self._unfinished[done := asyncio.Event()] = run
        try:
            yield
        finally:
            await run.writer.to_the_end(self._finish(run, end, done, view.notes))

    async def idle(self, roots: Sequence[Path]) -> None:
        def holds_up(run: Run) -> bool:
            pairs = ((one, other) for one in run.roots for other in roots)
            near = any(one.is_relative_to(other) or one in other.parents for one, other in pairs)
            return near and not run.background

        while busy := [done for done, run in self._unfinished.items() if holds_up(run)]:
            await busy[0].wait()

    def _follow(self, tap: Tap, run: Run, view: CommandView) -> _End:
        from agentls.workspace.commands.recorder import Recorder  # It needs inotify.

        loop, view.tap = asyncio.get_running_loop(), tap
        record = CommandRecord(run, lambda text: loop.call_soon_threadsafe(run.warn, text))
        # A write to a mounted buffer goes to its copy, and is recorded when that is merged.
        skipped = [self._writes.journal.store.path.parent.resolve(), *view.overlays]
        recorder = Recorder(tap, record, Territory(run.roots, skipped), view)
        # A thread of its own: jobs would soon use up the shared ones.
        thread = ThreadPoolExecutor(1, "recorder")
        recording = loop.run_in_executor(thread, recorder.run)
        thread.shutdown(wait=False)

        async def end() -> list[Change]:
            tap.stop()
            await recording
            if recorder.privileged:
                self._taps.spare(run.line)
                view.notes.append(
                    f"{recorder.privileged} ran without its privileges, so that changes could be "
                    "recorded. If it needs them, run the same command again."
                )
            return record.changes

        return end

    async def _finish(self, run: Run, end: _End, done: asyncio.Event, notes: list[str]) -> None:
        try:
            changes = await end()
            if lost := [change.path for change in changes if change.state == "uncaptured"]:
                notes.append(f"There is no copy of {run.names(lost)}, so undo cannot restore that.")
            if own := [change for change in changes if change.state == "own"]:
                await self._writes.seen.flush()
                await asyncio.to_thread(self._introduce, run.writer.author.agent_id, own)
            await self._reach_buffers(run, changes, notes)
        except (FileError, OSError) as error:
            notes.append(f"What this command changed cannot be undone. {error}")
            run.warn(notes[-1])
        finally:
            del self._unfinished[done]
            done.set()

    def _introduce(self, agent_id: str, own: Sequence[Change]) -> None:
        """Blocking. An agent knows what its own command did."""
        self._writes.seen.follow(agent_id, own)
        self._writes.seen.introduce(agent_id, own)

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
