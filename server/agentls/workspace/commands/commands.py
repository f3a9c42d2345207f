"""All that happens to the files around a command."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from agentls.config.locations import Locations
from agentls.workspace.commands.captures import Captures
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.commands.mirror import Mirrors
from agentls.workspace.commands.overlays import mounting, prepare_unsaved
from agentls.workspace.commands.run import Run
from agentls.workspace.commands.tracker import Tracker, Trackers
from agentls.workspace.commands.unchecked import GitWrites, Unchecked
from agentls.workspace.disk.new_repositories import POINTERS
from agentls.workspace.disk.paths import FileError, outermost
from agentls.workspace.edits.writer import Writes
from agentls.workspace.views.draft import Draft
from agentls.workspace.views.live import LiveFiles


class Commands:
    def __init__(self, locations: Locations, live: LiveFiles, writes: Writes) -> None:
        self.locations = locations
        self.captures = Captures(live, writes)
        self.trackers = Trackers(writes.journal.store, locations.home)
        self.mirrors = Mirrors(locations, self.trackers)
        self._unchecked = Unchecked(locations.state)
        self._live = live

    async def check_after_the_dead(self) -> None:
        """Finish the checks of commands whose daemon was killed."""
        if self._unchecked.of_others():
            for path in await asyncio.to_thread(self._unchecked.recover):
                logging.getLogger(__name__).warning("Set aside %s, which a command left", path)

    @asynccontextmanager
    async def around(self, run: Run) -> AsyncIterator[CommandView]:
        await self.check_after_the_dead()
        view = CommandView(git_writes=GitWrites(self._unchecked, run.roots))
        async with AsyncExitStack() as stack:
            try:
                await self._prepare(run, view, stack)
            except OSError as error:
                raise FileError(
                    f"The workspace cannot be prepared for the command: {error}."
                ) from None
            yield view

    async def _prepare(self, run: Run, view: CommandView, stack: AsyncExitStack) -> None:
        trackers = [self.trackers.take(root) for root in outermost(run.roots)]
        for tracker in trackers:
            stack.callback(self.trackers.release, tracker)
            stack.callback(tracker.guarded.pop, id(view), None)
        for tracker in trackers:
            await tracker.run(partial(_survey, tracker, run, view))
        view.look_again = partial(_self_running, trackers)
        if isinstance(draft := run.writer.view, Draft):
            for tracker in trackers:
                await stack.enter_async_context(self.mirrors.using(run, draft, tracker, view))
            return
        mounted = await prepare_unsaved(run, self._live, view.notes)
        # The capture ends first, so that it does not see the copies being merged back.
        await stack.enter_async_context(
            mounting(run, self._live, mounted, view, self.locations.state)
        )
        if run.writes:
            await stack.enter_async_context(self.captures.capturing(run, trackers, view))


def _survey(tracker: Tracker, run: Run, view: CommandView) -> None:
    if tracker.users == 1:
        tracker.renew_if_dropped()
    tracker.survey.use(run.secrets, run.workspace)
    tracker.look()
    _note_exposed(tracker, run, view)
    view.secrets += (tracker.root / name for name in tracker.survey.hidden)
    view.protected += (tracker.root / name for name in tracker.survey.markers)
    view.self_running += (tracker.root / name for name in tracker.survey.self_running)


def _note_exposed(tracker: Tracker, run: Run, view: CommandView) -> None:
    markers = tracker.survey.markers
    exposed = {name for known in list(tracker.guarded.values()) for name in markers - known}
    if ".git" in exposed and not tracker.survey.self_running.isdisjoint(POINTERS):
        raise OSError("its .git is new and leads elsewhere, and may be a running command's work")
    view.exposed += (tracker.root / name for name in exposed)
    if run.writes and run.can_mount and not isinstance(run.writer.view, Draft):
        tracker.guarded[id(view)] = set(markers)


async def _self_running(trackers: list[Tracker]) -> list[Path]:
    def look(tracker: Tracker) -> list[Path]:
        with suppress(OSError):  # The command may have removed the root.
            tracker.look()
        return [tracker.root / name for name in tracker.survey.self_running]

    return [path for tracker in trackers for path in await tracker.run(partial(look, tracker))]
