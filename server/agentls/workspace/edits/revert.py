"""Undo and redo: a turn's recorded changes, carried over to the files as they are now."""

import asyncio
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentls.workspace.disk.disk import Changed, Content
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.edits.moved_lines import last_holders
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.edits.trail import Carried, Trail, digests, is_of_folder, trails
from agentls.workspace.edits.undo_report import UndoReport
from agentls.workspace.edits.unmerge import landed, tell_draft
from agentls.workspace.edits.writer import Writer, Writes
from agentls.workspace.git.undo import GitUndo
from agentls.workspace.store.reverts import Mark, Record, Reverts, Standing
from agentls.workspace.store.undo_store import Expired
from agentls.workspace.views.draft import Draft
from agentls.workspace.views.live import LiveFiles
from agentls.workspace.views.view import Document, View
from agentls_protocol.changes import UndoResult

NO_WAY_BACK = "It was moved here, and cannot go back to where it was."
TEXT_MOVED = "It holds text that was moved here, and cannot go back to where it was."
LAST_COPY = "It may be the last copy of a file that cannot be restored."


@dataclass(frozen=True)
class Wish:
    redo: bool = False
    preview: bool = False
    include: Sequence[Path] = ()
    """Files and folders where the user wants unclear changes reverted too."""
    skip: bool = False
    """What is blocked no longer holds up other turns."""
    since: float = 0
    """Earlier changes stay."""


@dataclass
class _Losses:
    returning: set[bytes] = field(default_factory=set)
    """The copies of deleted files that come back."""
    stranded: set[bytes] = field(default_factory=set)
    """Those whose place is taken."""
    for_good: bool = False
    """Some file has no copy."""


@dataclass
class Revert:
    writes: Writes
    view_of: Callable[[str | None], View]
    show: Callable[[Path], str]
    wish: Wish
    _report: UndoReport = field(default_factory=UndoReport)
    _marks: list[Mark] = field(default_factory=list)
    _unclear: list[Record] = field(default_factory=list)
    _holders: set[Path] = field(default_factory=set)

    async def run(self, turn_ids: Sequence[str]) -> UndoResult:
        wish = self.wish
        records = await asyncio.to_thread(self._chosen, turn_ids)
        found = trails(records, forwards=wish.redo)
        # Removals come first, from the inside out; then what is written, from the outside in.
        removed = sorted((t for t in found if t.removes), key=_path, reverse=True)
        written = sorted((t for t in found if not t.removes), key=_path)
        losses = await self._losses(written, records) if removed else _Losses()
        self._holders = await self._last_holders(found)
        try:
            for trail in removed:
                await self._remove(trail, losses)
            for trail in written:
                await self._revert(trail)
            await asyncio.to_thread(self._revert_git, turn_ids)
        finally:
            if not wish.preview:
                await asyncio.to_thread(self._reverts.mark, self._marks)
        return self._report.result(redo=wish.redo)

    @property
    def _reverts(self) -> Reverts:
        return Reverts(self.writes.journal.store)

    @property
    def _goal(self) -> Standing:
        return "applied" if self.wish.redo else "reverted"

    def _chosen(self, turn_ids: Sequence[str]) -> list[Record]:
        """Blocking. What is still to do, less what undo has no copy of or no word for."""
        records = self._reverts.records(turn_ids, self.wish.since)
        records = [record for record in records if record.standing != self._goal]
        if self.wish.redo:
            return records
        chosen = []
        for record in records:
            change = record.change
            if change.state == "uncaptured":
                self._leave([record], self._report.uncaptured, change.reason)
            elif change.state == "unclear" and not self._is_included(record):
                self._leave([record], self._report.unclear, change.reason)
                self._unclear.append(record)
            else:
                chosen.append(record)
        return chosen + landed(self.writes.journal, chosen, preview=self.wish.preview)

    def _revert_git(self, turn_ids: Sequence[str]) -> None:
        """Blocking."""
        git = GitUndo(self.writes.journal, self.wish.redo, self.wish.preview)
        git.run(self._reverts.records(turn_ids, self.wish.since, git=True))
        self._marks += git.marks
        self._report.of_git += git.sentences

    def _is_included(self, record: Record) -> bool:
        path, include = record.change.path, self.wish.include
        if record.standing == "partly" or root_of(path, include):
            return True
        return is_of_folder(record) and any(path in one.parents for one in include)

    async def _losses(self, written: Sequence[Trail], records: Sequence[Record]) -> _Losses:
        since = await asyncio.to_thread(self._reverts.lost_since, records)
        losses = _Losses(for_good=since or bool(self._report.uncaptured))
        for trail in written:
            changes = [record.change for record in trail.records]
            steps = [(c.old, c.new) if self.wish.redo else (c.new, c.old) for c in changes]
            gone = [wanted for (_, mode), wanted in steps if mode is None]
            if not gone or trail.is_folder:
                continue
            try:
                now = (await (await self._view(trail)).read(trail.path)).content
                carried = await asyncio.to_thread(trail.follow, self.writes.journal, now)
                is_taken = now and any(step.problem for step in carried)
                (losses.stranded if is_taken else losses.returning).update(digests(gone))
            except Expired:
                losses.for_good = True
            except FileError:
                losses.stranded |= digests(gone)
        return losses

    async def _last_holders(self, found: Sequence[Trail]) -> set[Path]:
        journal, plans = self.writes.journal, {}
        for trail in found if len(found) + len(self._unclear) > 1 else ():
            with suppress(FileError):
                now = (await (await self._view(trail)).read(trail.path)).content
                plans[trail.path] = await asyncio.to_thread(trail.follow, journal, now)
        left = [leg for trail in trails(self._unclear) for leg in trail.legs]
        holders = await asyncio.to_thread(last_holders, journal, plans, left)
        return {path for path in holders if not root_of(path, self.wish.include)}

    async def _remove(self, trail: Trail, losses: _Losses) -> None:
        """A new file may be all that is left of another: moved, copied or packed."""
        if trail.is_folder or trail.start[1] is None:
            await self._revert(trail)
            return
        held = digests(side for r in trail.records for side in (r.change.old, r.change.new))
        # Only what a model has typed is recorded with no permissions yet.
        is_typed = not stat.S_IMODE(trail.records[-1].change.new[1] or 0)
        is_explained = self.wish.redo or is_typed or not held.isdisjoint(losses.returning)
        is_wanted = root_of(trail.path, self.wish.include)
        if not held.isdisjoint(losses.stranded):
            self._leave(trail.records, self._report.conflicts, NO_WAY_BACK)
        elif losses.for_good and not (is_explained or is_wanted) and await self._exists(trail):
            self._leave(trail.records, self._report.unclear, LAST_COPY)
        else:
            await self._revert(trail)

    async def _exists(self, trail: Trail) -> bool:
        try:
            return bool((await self.view_of(trail.author.draft).read(trail.path)).content)
        except FileError:
            return True

    async def _view(self, trail: Trail) -> View:
        """A deleted file comes back on disk, behind the unsaved text that an editor still has."""
        view, is_gone = self.view_of(trail.author.draft), trail.start[1] is None
        if isinstance(view, LiveFiles) and is_gone and (await view.read(trail.path)).unsaved:
            return view.without_buffers()
        return view

    async def _revert(self, trail: Trail) -> None:
        if trail.path in self._holders:
            self._leave(trail.records, self._report.conflicts, TEXT_MOVED)
            return
        carried: list[Carried] = []

        def decide(document: Document) -> Content | None:
            carried[:] = trail.follow(self.writes.journal, document.content)
            if carried[-1].after is None and document.content and document.standing == "user":
                raise FileError("It has unsaved changes in the editor.")
            return carried[-1].after

        try:
            view = await self._view(trail)
            if self.wish.preview:
                await asyncio.to_thread(decide, await view.read(trail.path))
            else:
                writer = Writer(self.writes, view, trail.author, recorded=False)
                before, _ = await writer.change(trail.path, decide)
                if isinstance(view, LiveFiles) and before.buffer:
                    await self._revert_on_disk(view, trail)
        except Expired as error:
            self._leave(trail.records, self._report.uncaptured, str(error))
        except FileError as error:
            self._leave(trail.records, self._report.conflicts, str(error))
        else:
            await asyncio.to_thread(self._note, trail, carried)

    async def _revert_on_disk(self, live: LiveFiles, trail: Trail) -> None:
        """An editor that cannot be asked to save would leave the change on disk."""
        async with self.writes.buffers.lock(trail.path):
            document = await live.read(trail.path)
            if document.standing == "agent":
                carried = await asyncio.to_thread(trail.follow, self.writes.journal, document.saved)
                if carried[-1].after != document.saved:
                    try:
                        await live.write_through(document)
                    except Changed:
                        raise FileError("It was written by somebody else just now.") from None

    def _note(self, trail: Trail, carried: Sequence[Carried]) -> None:
        """Blocking."""
        before, after = carried[0].before, carried[-1].after
        for step in carried:
            records, moved = step.leg.records, step.before != step.after
            if step.problem:
                records = [r._replace(standing="partly") for r in records] if moved else records
                self._leave(records, self._report.conflicts, step.problem)
            else:
                self._marks += [Mark(record.id, self._goal) for record in records]
            if moved and step.leg.merged_from and not self.wish.preview:
                draft = self.view_of(step.leg.merged_from)
                if isinstance(draft, Draft) and self._reverts.knows_draft(draft.name):
                    tell_draft(draft, step, after, redo=self.wish.redo)
        if before != after and any(side and not side.is_folder for side in (before, after)):
            diffs = self._report.draft_diffs if trail.author.draft else self._report.diffs
            name = self.show(trail.path)
            diffs[name] = Proposal(trail.path, name, before, after).diff

    def _leave(self, records: Sequence[Record], listed: dict[str, str], reason: str) -> None:
        """Only a conflict holds the turn's place in line. A folder stays without a word."""
        is_folder = all(map(is_of_folder, records))
        if not is_folder:
            listed.setdefault(self.show(records[0].change.path), reason)
        passed = self.wish.skip or is_folder or listed is not self._report.conflicts
        self._marks += [Mark(record.id, record.standing, passed) for record in records]


def _path(trail: Trail) -> Path:
    return trail.path
