"""The findings of the open workspaces, each where its text is now. The store is the truth."""

import asyncio
import hashlib
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentls.findings import store
from agentls.findings.anchor import Anchor, Place, follow
from agentls.findings.records import Record
from agentls.store.database import Database
from agentls.supervisor.host import Host
from agentls.system.tasks import Tasks
from agentls.workspace.disk.paths import root_of
from agentls.workspace.text.diff import text_spans
from agentls.workspace.views.buffers import BufferEvent, Buffers, saved_text
from agentls.workspace.watch.path_watch import PathWatch
from agentls_protocol.errors import AgentlsError
from agentls_protocol.findings import Finding, FindingsChanged

KEEP_GONE_SECONDS = 24 * 3600
"""An undo or a `git stash pop` within this time brings a finding back with its code."""


@dataclass(slots=True)
class _File:
    workspaces: set[Path] = field(default_factory=set)
    text: str | None = None
    places: dict[tuple[str, float], Place] = field(default_factory=dict)
    """In `text`, by a finding's id and the time of its report."""
    told: list[Finding] = field(default_factory=list)


class Board:
    def __init__(
        self, db: Database, buffers: Buffers, host: Host, tasks: Tasks, state: Path
    ) -> None:
        self.lock = asyncio.Lock()
        self._db = db
        self._buffers = buffers
        self._host = host
        self._tasks = tasks
        self._state = state
        self._files: dict[Path, _File] = {}
        self._stale: set[Path] = set()
        self._bells: dict[Path, Path] = {}
        """The open workspaces, by the file that any process touches when their findings change."""
        self._disk = PathWatch(self._disk_changed)

    def start(self) -> None:
        self._buffers.listen(self._buffer_changed)
        self._host.listen(self._clients_changed)
        self._tasks.spawn(self._disk.run())

    def _clients_changed(self, workspace: Path) -> None:
        latest = self._host.latest_client
        self._bells[self._bell(workspace)] = workspace
        if not latest(workspace):
            del self._bells[self._bell(workspace)]
            self._files = {p: f for p, f in self._files.items() if any(map(latest, f.workspaces))}
        self._watch_disk()

    async def stored(self, workspaces: Collection[Path], paths: Collection[Path]) -> None:
        """These files' findings have changed in the store."""
        await self.refresh(paths)
        for bell in map(self._bell, workspaces):
            with suppress(OSError):
                bell.parent.mkdir(exist_ok=True)
                bell.touch()

    async def open_in(self, workspace: Path, only: Path | None = None) -> list[Record]:
        if only:
            paths = {only}
        else:
            paths = await store.files_with_findings(self._db, workspace)
            paths |= {path for path, file in self._files.items() if workspace in file.workspaces}
        found = []
        for path in sorted(paths):
            async with self.lock:
                found += _visible(await self.current(path))
        return [record for record in found if record.workspace == workspace]

    async def dismiss(self, finding_id: str, workspaces: Collection[Path]) -> None:
        found = await store.locate(self._db, finding_id)
        if not found or found[0] not in workspaces:
            raise AgentlsError("not_found", f"There is no finding {finding_id[:200]}.")
        await self._db.write(store.dismiss(finding_id))
        await self.stored([found[0]], [found[1]])

    async def refresh(self, paths: Collection[Path]) -> None:
        for path in paths:
            async with self.lock:
                await self.current(path)

    async def current(self, path: Path) -> list[Record]:
        """All of a file's, also the dismissed and gone. Tells clients of news. Hold the lock."""
        self._stale.discard(path)
        found = await store.read_file(self._db, path)
        live = [record for record in found if not record.dismissed]
        file = self._files.get(path) or _File()
        file.workspaces.update(record.workspace for record in live)
        if live and any(map(self._host.latest_client, file.workspaces)):
            self._files[path] = file
        else:
            self._files.pop(path, None)
        self._watch_disk()
        if live:
            await self._place(path, file, live)
        if (findings := [record.finding() for record in _visible(live)]) != file.told:
            file.told = findings
            for workspace in file.workspaces:
                changed = FindingsChanged(uri=path.as_uri(), findings=findings)
                self._host.broadcast(workspace, "finding/changed", changed)
        return found

    async def _place(self, path: Path, file: _File, live: Sequence[Record]) -> None:
        buffer = self._buffers.get(path)
        typed, unsaved = (buffer.text, buffer.modified) if buffer else (None, False)
        stored = {record.id: record.place for record in live}
        await asyncio.to_thread(_follow_text, path, file, live, typed)
        if unsaved:
            return  # The store keeps the places that still hold if the editor is closed.
        moved = {record.id: record.place for record in live if record.place != stored[record.id]}
        limit = time.time() - KEEP_GONE_SECONDS
        expired = [record.id for record in live if (record.place.gone_at or limit) < limit]
        if moved or expired:
            await self._db.write(store.move(moved, expired))

    def _bell(self, workspace: Path) -> Path:
        name = hashlib.sha256(workspace.as_uri().encode()).hexdigest()[:16]
        return self._state / "findings" / name

    def _watch_disk(self) -> None:
        self._disk.follow({*self._files, *self._bells})

    async def _disk_changed(self, paths: set[Path]) -> None:
        for path in paths:
            if workspace := self._bells.get(path):
                await self.open_in(workspace)
            elif path in self._files:
                await self.refresh([path])

    def _buffer_changed(self, path: Path, event: BufferEvent) -> None:
        if path in self._files and path not in self._stale and not self._tasks.closing:
            self._stale.add(path)
            self._tasks.spawn(self.refresh([path]))


def within(found: Sequence[Record], roots: Sequence[Path]) -> list[Record]:
    return [record for record in found if root_of(record.path, roots)]


def _visible(found: Sequence[Record]) -> list[Record]:
    shown = (record for record in found if not record.dismissed and not record.place.gone_at)
    return sorted(shown, key=lambda record: record.place.line)


def _follow_text(path: Path, file: _File, live: Sequence[Record], typed: str | None) -> None:
    """Blocking."""
    text = saved_text(path) if typed is None else typed
    edits = text_spans(file.text, text) if file.text and text else []
    places = {}
    for record in live:
        key = record.id, record.report.reported_at
        if known := file.places.get(key):
            anchored = Anchor(record.report.quote, record.report.fix, known)
            record.place = known if text == file.text else follow(anchored, edits, text)
        else:
            record.place = follow(record.anchor, [], text)
        places[key] = record.place
    file.text, file.places = text, places
