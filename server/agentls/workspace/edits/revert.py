"""Undo and redo: a turn's recorded changes, carried over to the files as they are now."""

import asyncio
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentls.workspace.disk.disk import Changed, Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.carry import carry
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.edits.writer import Writer, Writes
from agentls.workspace.store.journal import Author, Change
from agentls.workspace.store.undo_store import Expired, Reference
from agentls.workspace.views.live import LiveFiles
from agentls.workspace.views.view import Document, View
from agentls_protocol.changes import FileProblem, UndoResult

MAX_DIFF_CHARS = 2**20
NO_WAY_BACK = "It was moved here, and cannot go back to where it was."
_Steps = list[tuple[Reference, Reference]]


@dataclass
class Revert:
    writes: Writes
    view_of: Callable[[str | None], View]
    show: Callable[[Path], str]
    redo: bool
    preview: bool
    _diffs: dict[str, str] = field(default_factory=dict)
    _problems: dict[str, dict[str, str]] = field(default_factory=dict)

    async def run(self, turn_ids: Sequence[str]) -> UndoResult:
        files: dict[tuple[str | None, Path], tuple[Author, _Steps]] = {}
        recorded = await asyncio.to_thread(self.writes.journal.of_turns, turn_ids)
        for author, change in recorded if self.redo else reversed(recorded):
            if change.state == "own":
                step = (change.old, change.new) if self.redo else (change.new, change.old)
                files.setdefault((author.draft, change.path), (author, []))[1].append(step)
            else:
                self._note_left(change)
        # Removals come first, from the inside out; then what is written, from the outside in.
        removed = [key for key, (_, steps) in files.items() if not _stays(steps)]
        written = [key for key, (_, steps) in files.items() if _stays(steps)]
        going = set(removed)
        stranded = {d for key in written for d in await self._stranded(key[1], *files[key])}
        for key in [*sorted(removed, key=_path, reverse=True), *sorted(written, key=_path)]:
            (last_digest, _), _ = files[key][1][-1]
            if key in going and last_digest in stranded:
                self._note("conflicts", self.show(key[1]), NO_WAY_BACK)
            else:
                await self._revert(key[1], *files[key])
        return self._result()

    async def _view(self, path: Path, author: Author, steps: _Steps) -> View:
        """A deleted file comes back on disk, behind the unsaved text that an editor still has."""
        view, ((_, mode), _) = self.view_of(author.draft), steps[0]
        if isinstance(view, LiveFiles) and mode is None and (await view.read(path)).unsaved:
            return view.without_buffers()
        return view

    async def _stranded(self, path: Path, author: Author, steps: _Steps) -> list[bytes]:
        """The copies that should come back to this path, if something else is now in the way."""
        wanted = [
            digest
            for (_, gone), (digest, mode) in steps
            if gone is None and digest and not stat.S_ISDIR(mode or 0)
        ]
        if not wanted:
            return []
        try:
            document = await (await self._view(path, author, steps)).read(path)
            _, problems = await asyncio.to_thread(self._carried, document.content, steps)
        except FileError:
            return wanted
        return wanted if document.content and problems else []

    async def _revert(self, path: Path, author: Author, steps: _Steps) -> None:
        name = self.show(path)
        problems: list[str] = []

        def decide(document: Document) -> Content | None:
            content, problems[:] = self._carried(document.content, steps)
            if content is None and document.content and document.standing == "user":
                raise FileError("It has unsaved changes in the editor.")
            return content

        try:
            view = await self._view(path, author, steps)
            if self.preview:
                before = await view.read(path)
                after = await asyncio.to_thread(decide, before)
            else:
                before, after = await Writer(self.writes, view, author, False).change(path, decide)
                if isinstance(view, LiveFiles) and before.buffer:
                    await self._revert_on_disk(view, path, steps)
        except Expired as error:
            self._note("uncaptured", name, str(error))
            return
        except FileError as error:
            # A folder that now holds the user's files simply stays.
            if any(mode and not stat.S_ISDIR(mode) for step in steps for _, mode in step):
                self._note("conflicts", name, str(error))
            return
        if problems:
            self._note("conflicts", name, problems[0])
        if before.content != after and any(c and not c.is_folder for c in (before.content, after)):
            proposal = Proposal(path, name, before.content, after)
            self._diffs[name] = await asyncio.to_thread(lambda: proposal.diff)

    async def _revert_on_disk(self, live: LiveFiles, path: Path, steps: _Steps) -> None:
        """An editor that cannot be asked to save would leave the change on disk."""
        async with self.writes.buffers.lock(path):
            document = await live.read(path)
            if document.standing == "agent":
                on_disk, _ = await asyncio.to_thread(self._carried, document.saved, steps)
                if on_disk != document.saved:
                    try:
                        await live.write_through(document)
                    except Changed:
                        raise FileError("It was written by somebody else just now.") from None

    def _carried(self, content: Content | None, steps: _Steps) -> tuple[Content | None, list[str]]:
        fetch, problems = self.writes.journal.fetch, []
        for base, wanted in steps:
            content, problem = carry(fetch(base), content, fetch(wanted))
            problems += [problem] if problem else []
        return content, problems

    def _note_left(self, change: Change) -> None:
        if not any(mode and stat.S_ISDIR(mode) for _, mode in (change.old, change.new)):
            kind = "unclear" if change.state == "unclear" else "uncaptured"
            self._note(kind, self.show(change.path), change.reason)

    def _note(self, kind: str, name: str, reason: str) -> None:
        self._problems.setdefault(kind, {})[name] = reason

    def _result(self) -> UndoResult:
        def listed(kind: str) -> list[FileProblem]:
            found = sorted(self._problems.get(kind, {}).items())
            return [FileProblem(path=path, reason=reason) for path, reason in found]

        changed, diffs, room = sorted(self._diffs), [], MAX_DIFF_CHARS
        for name in changed:
            fits = len(self._diffs[name]) <= room
            diffs.append(
                self._diffs[name] if fits else f"The diff of {name} is left out for size.\n"
            )
            room -= len(diffs[-1])
        return UndoResult(
            changed=changed,
            diff="".join(diffs),
            conflicts=listed("conflicts"),
            unclear=listed("unclear"),
            uncaptured=listed("uncaptured"),
        )


def _path(key: tuple[str | None, Path]) -> Path:
    return key[1]


def _stays(steps: _Steps) -> bool:
    _, (_, mode) = steps[-1]
    return mode is not None
