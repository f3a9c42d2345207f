"""A draft as a real folder, which the sandbox mounts in place of the root for its commands."""

import asyncio
import hashlib
import os
import shutil
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from agentls.config.locations import Locations
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.commands.comparison import changes_of
from agentls.workspace.commands.mirror_sync import MirrorSync
from agentls.workspace.commands.run import Run
from agentls.workspace.commands.snapshot import GENERATED, IGNORED
from agentls.workspace.commands.tracker import Tracker, Trackers
from agentls.workspace.disk.disk import status_of
from agentls.workspace.disk.paths import MARKERS, FileError
from agentls.workspace.store.drafts import Drafted
from agentls.workspace.store.retention import MIRRORS_FOLDER
from agentls.workspace.views.draft import Draft

MAX_IDLE_MIRRORS = 8
IDLE_SECONDS = 3600
"""A mirror is removed this long after its last command, or when the daemon ends."""


class Mirrors:
    def __init__(self, locations: Locations, trackers: Trackers) -> None:
        self._locations = locations
        self._trackers = trackers
        self._syncs: dict[Path, MirrorSync] = {}
        self._runs: dict[Path, list[Run]] = {}
        self._users = Counter[str]()
        self._idle: dict[str, tuple[asyncio.Task[None], int]] = {}
        """By draft, the wait for its mirror's removal, and the time stamp that we left on that."""

    @asynccontextmanager
    async def using(
        self, run: Run, draft: Draft, source: Tracker, view: CommandView
    ) -> AsyncIterator[None]:
        folder = self._folder(draft.name) / _short(str(source.root))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.parent.touch()  # Keeps it from being pruned.
        mirror = self._trackers.take(folder, like=source.root)
        running = self._runs.setdefault(folder, [])
        take_in = partial(_take_in, draft=draft, mirror=mirror, root=source.root, notes=view.notes)
        self._users[draft.name] += 1
        self._forget_idle(draft.name)
        try:
            await run.writer.to_the_end(self._bring_up_to_date(run, draft, source, mirror, view))
            running.append(run)
            try:
                yield
            finally:
                running.remove(run)
                await run.writer.to_the_end(mirror.run(partial(take_in, run)))
        finally:
            self._trackers.release(mirror)
            self._users -= Counter([draft.name])
            if not self._users[draft.name]:
                self._runs.pop(folder, None)
                expiring = asyncio.create_task(self._expire(draft.name))
                self._idle[draft.name] = expiring, self._stamp(draft.name)

    async def release(self, draft: str) -> None:
        """Give the room back, unless a job is at work there. The next command copies again."""
        if not self._users[draft]:
            await self.remove(draft)

    async def remove(self, draft: str) -> None:
        folder = self._folder(draft)
        self._forget_idle(draft)
        # At once, since a command that met a half-deleted mirror would take the losses for its own.
        doomed = folder.with_name(f"{folder.name}-{os.urandom(4).hex()}")
        with suppress(OSError):
            folder.rename(doomed)
        mirrors = [mirror for mirror in self._syncs if mirror.parent == folder]
        for sync in [self._syncs.pop(mirror) for mirror in mirrors]:
            await sync.close()
        await asyncio.to_thread(shutil.rmtree, doomed, ignore_errors=True)

    async def aclose(self) -> None:
        while self._idle:
            await self._remove_idle(next(iter(self._idle)))

    async def _expire(self, draft: str) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        await self._remove_idle(draft)

    async def _remove_idle(self, draft: str) -> None:
        # Another process may have taken the agent over since.
        if self._forget_idle(draft) == self._stamp(draft):
            await self.remove(draft)

    def _forget_idle(self, draft: str) -> int | None:
        expiring, stamp = self._idle.pop(draft, (None, None))
        if expiring and expiring is not asyncio.current_task():
            expiring.cancel()
        return stamp

    def _stamp(self, draft: str) -> int:
        status = status_of(self._folder(draft))
        return status.st_mtime_ns if status else 0

    async def _bring_up_to_date(
        self, run: Run, draft: Draft, source: Tracker, mirror: Tracker, view: CommandView
    ) -> None:
        if running := self._runs.get(mirror.root):
            # A background job's changes must be in the draft before its files are replaced.
            await mirror.run(partial(_take_in, running[-1], draft, mirror, source.root, view.notes))
        sync = self._syncs.pop(mirror.root, None)
        if sync is None or (sync.source, sync.mirror) != (source, mirror):
            if sync:
                await sync.close()
            sync = MirrorSync(source, mirror, self._locations.home)
        self._syncs[mirror.root] = sync
        while len(self._syncs) > MAX_IDLE_MIRRORS:
            await self._syncs.pop(next(iter(self._syncs))).close()
        unsaved_and_drafted = await draft.overrides([source.root])
        overrides = {p: new for p, new in unsaved_and_drafted.items() if not run.is_secret(p)}
        stale = await source.run(sync.stale)

        def update() -> None:
            mirror.survey.use(run.secrets, mirror.root)
            mirror.renew_if_dropped()
            sync.apply(stale, overrides)
            mirror.differences()

        with run.copying(0 if mirror.copied else source.tree.size):
            await mirror.run(update)
        view.layers[source.root] = mirror.root
        for root in run.roots:
            if source.root in root.parents:
                view.layers[root] = mirror.root / root.relative_to(source.root)
        view.borrowed += sync.borrowed_folders(overrides)
        view.protected += sync.too_large
        view.overlays |= sync.borrowed_files(overrides)

    def _folder(self, draft: str) -> Path:
        return Path(os.path.realpath(self._locations.state), MIRRORS_FOLDER, _short(draft))


def _take_in(run: Run, draft: Draft, mirror: Tracker, root: Path, notes: list[str]) -> None:
    """Blocking. Move what commands have changed in the mirror into the draft."""
    journal = run.writer.writes.journal
    if not mirror.root.exists():
        return  # The draft was discarded while a job ran.
    changes = [
        change._replace(path=root / change.path.relative_to(mirror.root))
        for change in changes_of(mirror, mirror.differences())
        if change.reason not in (GENERATED, IGNORED)
    ]
    # No mount keeps a command from making a marker that the real root lacks.
    kept = [
        change
        for change in changes
        if change.state == "own" and change.path.relative_to(root).parts[0] not in MARKERS
    ]
    try:
        draft.put([Drafted(c.path, journal.fetch(c.old), journal.fetch(c.new)) for c in kept])
        journal.add(run.writer.author, kept)
    except FileError as error:
        notes.append(f"The command's changes are not in the draft. {error}")
    dropped = {change.path for change in changes} - {change.path for change in kept}
    # A secret file that commands may read leaves an empty mount point in the mirror.
    secrets = {p: status_of(mirror.root / p.relative_to(root)) for p in dropped if run.is_secret(p)}
    mount_points = {path for path, status in secrets.items() if status and not status.st_size}
    if left := sorted(dropped - mount_points):
        notes.append(f"The draft cannot hold {run.names(left)}: too large, secret or protected.")


def _short(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
