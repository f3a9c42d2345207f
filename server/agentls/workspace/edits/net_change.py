"""All that some turns did to files, as one change set with nobody else's changes in it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.edits.change_set import ChangeSet
from agentls.workspace.edits.trail import Trail, is_of_folder, trails
from agentls.workspace.edits.undo_report import joined_diffs, problems
from agentls.workspace.store.journal import Journal
from agentls.workspace.store.reverts import Record, Reverts
from agentls.workspace.views.view import View
from agentls_protocol.changes import FileChange, NetChange

MAX_TEXT_CHARS = 4 * 2**20
"""Of old and new texts in one answer. Later files are only named."""
_NAMED_ONLY: dict[str, object] = {"old_text": None, "new_text": None, "hunks": []}


@dataclass(frozen=True)
class Review:
    """A file's old side is its new side with the turns' changes taken back, as undo would."""

    journal: Journal
    show: Callable[[Path], str]
    draft: str | None
    """Where the agent works. A sub-agent's own draft counts once it is merged."""
    now: View | None
    """Gives the new sides, and leaves out what is undone. None shows what the turns left."""

    async def run(
        self, turn_ids: Sequence[str], paths: Sequence[Path], *, brief: bool
    ) -> NetChange:
        found = await asyncio.to_thread(Reverts(self.journal.store).records, turn_ids)
        found = [record for record in found if not is_of_folder(record)]
        here = [record for record in found if record.author.draft == self.draft]
        if paths:
            here = [record for record in here if root_of(record.change.path, paths)]
        standing = [record for record in here if record.standing != "reverted"]
        unclear, uncaptured = (self._reasons(standing, s) for s in ("unclear", "uncaptured"))
        own = [r for r in (standing if self.now else here) if r.change.state in ("own", "merged")]
        files: list[tuple[Path, Content | None, Content | None]] = []
        reverted, partly = [], []
        for trail in sorted(trails(own), key=lambda trail: trail.path):
            name = self.show(trail.path)
            try:
                old, new = await self._sides(trail)
            except FileError as error:
                uncaptured[name] = str(error)
                continue
            if old != new:
                files.append((trail.path, old, new))
                standings = {record.standing for record in trail.records}
                if standings == {"reverted"}:
                    reverted.append(name)
                elif standings != {"applied"}:
                    partly.append(name)
        change_set = await asyncio.to_thread(ChangeSet.of, files, self.show)
        diff, changes = await asyncio.to_thread(_bounded, change_set, brief)
        return NetChange(
            revision=change_set.revision,
            diff=diff,
            changes=changes,
            reverted=reverted,
            partly_reverted=partly,
            unclear=problems(unclear),
            uncaptured=problems(uncaptured),
        )

    async def _sides(self, trail: Trail) -> tuple[Content | None, Content | None]:
        if self.now:
            new = (await self.now.read(trail.path)).content
            carried = await asyncio.to_thread(trail.follow, self.journal, new)
            # A new file that the user has added to is shown as the agent left it.
            if not (trail.removes and new and carried[-1].problem):
                return carried[-1].after, new
        return await asyncio.to_thread(self._as_left, trail)

    def _as_left(self, trail: Trail) -> tuple[Content | None, Content | None]:
        new = self.journal.fetch(trail.start)
        return None if trail.removes else trail.follow(self.journal, new)[-1].after, new

    def _reasons(self, records: Sequence[Record], state: str) -> dict[str, str]:
        changes = [record.change for record in records if record.change.state == state]
        return {self.show(change.path): change.reason for change in changes}


def _bounded(change_set: ChangeSet, brief: bool) -> tuple[str, list[FileChange]]:
    changes, room = [], MAX_TEXT_CHARS
    for change in change_set.changes:
        size = len(change.old_text or "") + len(change.new_text or "")
        fits = not brief and size <= room
        changes.append(change if fits else change.model_copy(update=_NAMED_ONLY))
        room -= size if fits else 0
    return joined_diffs((one.name, one.diff) for one in change_set.proposals), changes
