"""All that some turns did to files, as one change set with nobody else's changes in it."""

import asyncio
import hashlib
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.edits.change_set import ChangeSet, Show
from agentls.workspace.edits.keeps import unreviewed
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.edits.trail import Trail, is_of_folder, trails
from agentls.workspace.edits.undo_report import joined_diffs, problems
from agentls.workspace.store.decisions import Decisions
from agentls.workspace.store.journal import Journal
from agentls.workspace.store.reverts import Record, Reverts
from agentls.workspace.store.undo_store import reference_to
from agentls.workspace.views.view import View
from agentls_protocol.changes import FileChange, NetChange

MAX_TEXT_CHARS = 4 * 2**20
"""Of old and new texts in one answer. Later files are only named."""
_NAMED_ONLY: dict[str, object] = {"old_text": None, "new_text": None, "hunks": []}


@dataclass
class Net:
    standing: list[Record]
    """The records of files that are not undone, kept ones too."""
    new_folders: set[Path]
    old_folders: dict[Path, Content]
    """Those that were removed, with their permissions."""
    unclear: dict[Path, str]
    uncaptured: dict[Path, str]
    with_kept: bool
    change_set: ChangeSet = field(default_factory=lambda: ChangeSet(()))
    reverted: list[Path] = field(default_factory=list)
    partly_reverted: list[Path] = field(default_factory=list)

    @property
    def problems(self) -> set[Path]:
        return {*self.unclear, *self.uncaptured}

    @cached_property
    def proposals(self) -> dict[Path, Proposal]:
        return {proposal.path: proposal for proposal in self.change_set.proposals}

    @cached_property
    def own_ids(self) -> dict[Path, frozenset[int]]:
        """By file, the records that its hunks come from."""
        found = trails(_own(self.standing))
        return {trail.path: frozenset(record.id for record in trail.records) for trail in found}

    @cached_property
    def typed(self) -> set[Path]:
        """The files that a model wrote out: only those are recorded with no permissions yet."""
        changes = [record.change for record in self.standing]
        return {c.path for c in changes if c.new[1] and not stat.S_IMODE(c.new[1])}

    @cached_property
    def deleted(self) -> dict[bytes | None, list[Path]]:
        """By the digest of what they held."""
        found: dict[bytes | None, list[Path]] = {}
        for trail in trails(self.standing):
            if trail.start[1] is None and not trail.removes:
                found.setdefault(trail.legs[-1].wanted[0], []).append(trail.path)
        return found

    @cached_property
    def revision(self) -> str:
        """Blocking. It names the hunks and not the lines around them, where the user may type."""
        digest = hashlib.sha256()
        for proposal in self.change_set.proposals:
            hunks = [(hunk.old_text, hunk.new_text) for hunk in proposal.change.hunks]
            sides = [reference_to(side) for side in (proposal.old, proposal.new)]
            shown = (hunks, proposal.note) if proposal.spans else sides
            digest.update(os.fsencode(proposal.path) + b"\0" + ascii(shown).encode())
        return digest.hexdigest()[:12]

    def report(self, show: Show, paths: Sequence[Path], *, brief: bool) -> NetChange:
        """Blocking. `paths` change neither the revision nor a hunk's number."""

        def is_wanted(path: Path) -> bool:
            return not paths or root_of(path, paths) is not None

        unclear, uncaptured = (
            problems({show(path): reason for path, reason in reasons.items() if is_wanted(path)})
            for reasons in (self.unclear, self.uncaptured)
        )
        proposals = [one for one in self.change_set.proposals if is_wanted(one.path)]
        return NetChange(
            revision=self.revision,
            diff=joined_diffs((one.name, one.diff) for one in proposals),
            changes=_bounded(proposals, brief),
            reverted=list(map(show, filter(is_wanted, self.reverted))),
            partly_reverted=list(map(show, filter(is_wanted, self.partly_reverted))),
            unclear=unclear,
            uncaptured=uncaptured,
        )


@dataclass(frozen=True)
class Review:
    """A file's old side is its new side with the turns' changes taken back, as undo would."""

    journal: Journal
    show: Show
    draft: str | None
    """Where the agent works. A sub-agent's own draft counts once it is merged."""
    now: View | None
    """Gives the new sides, and leaves out what is undone. None shows what the turns left."""
    with_kept: bool

    async def run(self, turn_ids: Sequence[str]) -> Net:
        found = await asyncio.to_thread(Reverts(self.journal.store).records, turn_ids)
        found = [record for record in found if record.author.draft == self.draft]
        here = [record for record in found if not is_of_folder(record)]
        shown = here if self.with_kept else await asyncio.to_thread(self._unreviewed, here)
        net = Net(
            standing=_standing(here),
            new_folders={r.change.path for r in found if is_of_folder(r) and not r.change.old[1]},
            old_folders={
                r.change.path: Content(b"", mode)
                for r in reversed(found)
                if is_of_folder(r) and (mode := r.change.old[1])
            },
            unclear=_reasons(_standing(shown), "unclear"),
            uncaptured=_reasons(_standing(shown), "uncaptured"),
            with_kept=self.with_kept,
        )
        all_own = {trail.path: trail for trail in trails(_own(net.standing))}
        files: list[tuple[Path, Content | None, Content | None]] = []
        own = _own(_standing(shown) if self.now else shown)
        undone = {record.change.path for record in here if record.standing != "applied"}
        for trail in sorted(trails(own), key=lambda trail: trail.path):
            try:
                old, new, fits = await self._sides(trail)
                if not fits and self.now and trail.path in undone:
                    # An undo may have gone through a part that was kept. Better seen twice.
                    old, new, _ = await self._sides(all_own[trail.path])
            except FileError as error:
                net.uncaptured[trail.path] = str(error)
                continue
            if old != new:
                files.append((trail.path, old, new))
                standings = {record.standing for record in trail.records}
                if standings == {"reverted"}:
                    net.reverted.append(trail.path)
                elif standings != {"applied"}:
                    net.partly_reverted.append(trail.path)
        net.change_set = await asyncio.to_thread(ChangeSet.of, files, self.show)
        return net

    def _unreviewed(self, records: Sequence[Record]) -> list[Record]:
        paths = {record.change.path for record in records}
        return unreviewed(records, Decisions(self.journal.store).rests(paths))

    async def _sides(self, trail: Trail) -> tuple[Content | None, Content | None, bool]:
        """The old and the new, and whether the whole trail could be followed."""
        if self.now:
            new = (await self.now.read(trail.path)).content
            carried = await asyncio.to_thread(trail.follow, self.journal, new)
            # A new file that the user has added to is shown as the agent left it.
            if not (trail.removes and new and carried[-1].problem):
                return carried[-1].after, new, not any(step.problem for step in carried)
        return *await asyncio.to_thread(self._as_left, trail), True

    def _as_left(self, trail: Trail) -> tuple[Content | None, Content | None]:
        new = self.journal.fetch(trail.start)
        return None if trail.removes else trail.follow(self.journal, new)[-1].after, new


def _standing(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if record.standing != "reverted"]


def _own(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if record.change.state in ("own", "merged")]


def _reasons(records: Sequence[Record], state: str) -> dict[Path, str]:
    return {r.change.path: r.change.reason for r in records if r.change.state == state}


def _bounded(proposals: Sequence[Proposal], brief: bool) -> list[FileChange]:
    changes, room = [], MAX_TEXT_CHARS
    for change in (proposal.change for proposal in proposals):
        size = len(change.old_text or "") + len(change.new_text or "")
        fits = not brief and size <= room
        changes.append(change if fits else change.model_copy(update=_NAMED_ONLY))
        room -= size if fits else 0
    return changes
