"""Copying each file before a command's own process changes it, and again after. Blocking."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from agentls.system.files import is_being_written
from agentls.system.tap.tap import Call, Kind, Tap
from agentls.system.tap.taps import is_privileged
from agentls.workspace.commands.command_record import CommandRecord
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.commands.open_changes import SHARED, OpenChange, OpenChanges
from agentls.workspace.commands.territory import RECORDED, Territory
from agentls.workspace.commands.versions import (
    CLOCK_SLACK_NS,
    status_of,
    version_of,
)
from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.store.spool import Spool, Version

T = TypeVar("T")
QUIET_SECONDS = 0.01
"""Changes are stored once the command has made no call for this long."""
EVENTS_EVERY_CALLS = 200
MAX_WAITING_BYTES = 32 * 2**20
MAX_COPIED_BYTES = 512 * 2**20
MAX_FILES = 200_000
NO_ROOM = f"This command's copies have reached {MAX_COPIED_BYTES // 2**20} MiB."
TOO_MANY = f"The command changed more than {MAX_FILES:,} files, and the rest has no copy."
MOVED = "It was moved here from a place that has no copy."
UNSEEN = "One of the command's programs did not let agentls see what it wrote."


class Recorder:
    def __init__(
        self, tap: Tap, record: CommandRecord, territory: Territory, view: CommandView
    ) -> None:
        self.privileged: str | None = None
        """A program that the tap kept from using its privileges."""
        self._tap = tap
        self._record = record
        self._territory = territory
        self._view = view
        self._written: set[str] = set()
        view.written = set()
        self._open = OpenChanges()
        self._spool: Spool | None = None
        self._started = time.time() - CLOCK_SLACK_NS / 10**9
        self._calls = self._waiting_bytes = self._copied_bytes = 0
        self._failure: Exception | None = None

    def run(self) -> None:
        """Until the command has ended. A store that fails holds up no command, and raises then."""
        tap, active = self._tap, False
        with closing(tap), closing(self._open):
            while not tap.ended:
                call = tap.next(QUIET_SECONDS) if active else tap.next(None, self._wake)
                if call and self._is_in_shadow(call):
                    tap.answer(allow=True)
                elif call:
                    if allowed := not self._is_refused(call):
                        self._attempt(self._before, call)
                    tap.answer(allow=allowed)
                elif active and not tap.ended:
                    self._attempt(self._settle, False)
                active = bool(call) or not active
            self._attempt(self._settle, True)
        if self._spool:
            self._spool.close(keep=bool(self._failure))
        if self._failure:
            raise self._failure

    @property
    def _wake(self) -> int | None:
        return None if self._failure else self._open.descriptor

    def _attempt(self, work: Callable[[T], None], argument: T) -> None:
        try:
            if not self._failure:
                work(argument)
        except (OSError, FileError) as error:
            self._failure = error

    def _is_in_shadow(self, call: Call) -> bool:
        folders = tuple(f"{folder}/" for folder in self._view.shadowed)
        return call.kind != "run" and all(
            name.startswith(folders) for name in (call.path, call.source or call.path)
        )

    def _is_refused(self, call: Call) -> bool:
        if call.kind in ("run", "unknown"):
            return False
        view, paths = self._view, [Path(name) for name in (call.path, call.source) if name]
        # One that fails by itself must do so as usual, as `mkdir -p` expects.
        if (refused := [*_barred(call, view)]) and _can_succeed(call, status_of(call.path)):
            view.refused.update(refused)
            return True
        try:
            view.announce(call)
        except OSError:
            return True
        if view.written is not None:
            view.written.update(paths)
            view.written = view.written if len(view.written) < MAX_FILES else None
        return False

    def _before(self, call: Call) -> None:
        kind, path = call.kind, call.path
        if kind == "run":
            self.privileged = path if is_privileged(path) else self.privileged
            return
        if kind == "unknown":
            self._record.note_gap(UNSEEN, "generated")
            return
        self._calls += 1
        if self._calls % EVENTS_EVERY_CALLS == 0:
            self._open.catch_up()
        if self._waiting_bytes > MAX_WAITING_BYTES:
            self._settle(False)
        status = status_of(path)
        if not _can_succeed(call, status):
            return
        if kind in ("move", "swap"):
            self._before_move(call, status)
        elif kind == "remove" or not (status and stat.S_ISDIR(status.st_mode)):
            self._touch(path, kind, status)
            older = kind == "remove" and status and status.st_mtime < self._started
            if older and not self._territory.of(path).inside:
                self._record.note_removed_outside(path)

    def _before_move(self, call: Call, replaced: os.stat_result | None) -> None:
        source, target, moved = call.source, call.path, status_of(call.source)
        is_folder = bool(moved and stat.S_ISDIR(moved.st_mode))
        swaps = call.kind == "swap"
        self._open.catch_up()
        handles = known.handles if (known := self._open.by_path.get(source)) else 0
        left = self._touch(source, "swap" if swaps else "remove", moved)
        if arrived := self._touch(target, call.kind, replaced, folder=is_folder):
            arrived.handles = handles
            if left and left.doubt:
                arrived.doubt = left.doubt
            elif not left and moved and moved.st_mtime < self._started:
                arrived.doubt = MOVED
        if is_folder:
            self._before_folder_move(source, target, arrived.doubt if arrived else "")
            if swaps:
                self._before_folder_move(target, source, "")
            self._open.forget_folders()

    def _before_folder_move(self, source: str, target: str, doubt: str) -> None:
        for name, status in self._below(source, target):
            folder = stat.S_ISDIR(status.st_mode)
            left = self._begin(source + name, status, folder)
            if arrived := self._begin(target + name, status_of(target + name), folder):
                arrived.doubt = doubt or (left.doubt if left else arrived.doubt)
                if not (folder or (left and left.handles)):
                    arrived.stamp = status.st_mtime_ns, status.st_size
            if left:
                left.handles = left.awaited = 0

    def _below(self, source: str, target: str) -> Iterator[tuple[str, os.stat_result]]:
        pending = [""]
        while pending and len(self._written) < MAX_FILES:
            above = pending.pop()
            regions = [self._territory.of(top + above, folder=True) for top in (source, target)]
            if RECORDED not in regions or regions[0].generated:
                continue
            try:
                names = os.listdir(source + above)
            except OSError:
                continue
            for name in (f"{above}/{last}" for last in names):
                if status := status_of(source + name):
                    pending += [name] * stat.S_ISDIR(status.st_mode)
                    yield name, status

    def _touch(
        self, path: str, kind: Kind, status: os.stat_result | None, *, folder: bool = False
    ) -> OpenChange | None:
        folder = folder or (stat.S_ISDIR(status.st_mode) if status else kind == "create")
        if kind == "open" and status and not os.access(path, os.W_OK):
            return None
        if change := self._begin(path, status, folder, watched=True):
            change.expect(kind)
            if status and kind == "open":
                self._open.keep_closes_apart(change)
            if folder:
                self._open.forget_folders()
        return change

    def _begin(
        self, path: str, status: os.stat_result | None, folder: bool, *, watched: bool = False
    ) -> OpenChange | None:
        if (region := self._territory.of(path, folder=folder)) is not RECORDED:
            if region.generated:
                self._record.note_generated(region.generated)
            return None
        if len(self._written) >= MAX_FILES and path not in self._written:
            self._record.note_gap(TOO_MANY, "uncaptured")
            return None
        self._written.add(path)
        if change := self._open.by_path.get(path):
            self._open.catch_up()
            # What another program has written since is where the next change starts from.
            if change.doubt == SHARED and not change.handles:
                self._store([(change, self._after(change))])
                change = None
        known, change = change, change or OpenChange(path, None)
        if watched:
            self._open.watch(change)
        if not known:
            if status:
                self._open.catch_up()
                change.old = self._copy(path, status_of(path))
            self._spool = self._spool or self._record.open_spool()
            self._spool.add(path, change.old)
            self._open.add(change)
        self._open.listen(change)
        return change

    def _copy(self, path: str, status: os.stat_result | None) -> Version:
        full = self._copied_bytes > MAX_COPIED_BYTES
        version = version_of(path, status, NO_ROOM if full else "")
        if isinstance(version, Content):
            self._waiting_bytes += len(version.data)
            # A job that keeps rewriting a file has only its first and last versions kept.
            self._copied_bytes += 0 if self._record.has(path) else len(version.data)
        return version

    def _after(self, change: OpenChange) -> Version:
        status = status_of(change.path)
        if status and change.stamp not in (None, (status.st_mtime_ns, status.st_size)):
            change.doubt = SHARED
        return self._copy(change.path, status)

    def _settle(self, ended: bool) -> None:
        """Store the changes that are complete."""
        changes = self._open
        changes.catch_up()
        changes.forget_folders()
        candidates = list((changes.by_path if ended else changes.stirred).values())
        changes.stirred.clear()
        done, self._waiting_bytes = [], 0
        for change in candidates:
            if not ended and (change.busy or is_being_written(change.path)):
                continue
            if ended and change.old and not change.handles and is_being_written(change.path):
                change.doubt = SHARED
            # One that looks the same stays open, since its call may be yet to run.
            if (new := self._after(change)) != change.old:
                done.append((change, new))
            if self._waiting_bytes > MAX_WAITING_BYTES:
                self._store(done)
                done, self._waiting_bytes = [], 0
        self._store(done)
        self._record.flush(ended=ended)
        if self._spool:
            self._spool.show_life()

    def _store(self, done: list[tuple[OpenChange, Version]]) -> None:
        if not (done and self._spool):
            return
        self._open.catch_up()  # Somebody may have written while they were read.
        self._record.add([(change.path, change.old, new, change.doubt) for change, new in done])
        for change, _ in done:
            self._open.remove(change)
        if self._open.by_path:
            self._spool.drop([change.path for change, _ in done])
        else:
            self._spool.clear()


def _barred(call: Call, view: CommandView) -> Iterator[Path]:
    """The refused paths that it would fill, also by what a renamed folder holds."""
    yield from filter(view.refuses, (Path(name) for name in (call.path, call.source) if name))
    if call.link and view.refuses_link(Path(call.path)):
        yield Path(call.path)
    pairs = [(call.source, call.path), (call.path, call.source)]
    for source, target in pairs[: {"move": 1, "swap": 2}.get(call.kind, 0)]:
        for moved in _with_contents(source):
            path = Path(target + moved[len(source) :])
            if (moved != source and view.refuses(path)) or (
                os.path.islink(moved) and view.refuses_link(path)
            ):
                yield path


def _with_contents(top: str) -> Iterator[str]:
    yield top
    for folder, folders, files in () if os.path.islink(top) else os.walk(top):
        yield from (f"{folder}/{name}" for name in (*folders, *files))


def _can_succeed(call: Call, status: os.stat_result | None) -> bool:
    return call.if_present if status else call.if_absent
