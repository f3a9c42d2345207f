"""Review after the fact: keeping and reverting parts of a net change, and taking that back."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.disk import Changed, Content
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.edits.carry import carry
from agentls.workspace.edits.change_set import BadChoice, Show, with_text
from agentls.workspace.edits.net_change import Net
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.edits.revert import LAST_COPY, NO_WAY_BACK
from agentls.workspace.edits.together import remove_folder, unless_taken
from agentls.workspace.edits.undo_report import problems
from agentls.workspace.edits.writer import Writer
from agentls.workspace.store.decisions import Decided, Decision, Decisions, Verdict
from agentls.workspace.store.journal import Change
from agentls.workspace.store.undo_store import digest_of
from agentls.workspace.views.live import LiveFiles
from agentls.workspace.views.view import Document
from agentls_protocol.changes import ReviewAction, Reviewed

MAX_NAMED_LINES = 20


class Selection(NamedTuple):
    """With neither, everything."""

    hunks: Collection[int] | None
    paths: Sequence[Path] | None

    def takes_whole(self, path: Path) -> bool:
        return (self.hunks is None and self.paths is None) or self.names(path)

    def names(self, path: Path) -> bool:
        return root_of(path, self.paths or ()) is not None


class _Write(NamedTuple):
    path: Path
    base: Content | None
    wanted: Content | None


@dataclass
class Verdicts:
    """For one request. `writer` records nothing: to undo, a revert is an edit of the user's."""

    writer: Writer
    show: Show
    places: list[str] = field(default_factory=list)
    """The files that were written, each with its lines if the rest of its change stays."""
    _conflicts: dict[str, str] = field(default_factory=dict)

    async def keep(self, net: Net, selection: Selection) -> Reviewed:
        rests = await asyncio.to_thread(self._rests, net, selection)
        names = sorted(self.show(rest.change.path) for rest in rests)
        decision = await self._remember("keep", rests)
        return self._result("keep", decision, names, "kept")

    async def revert(self, net: Net, selection: Selection) -> Reviewed:
        writes = await asyncio.to_thread(self._writes, net, selection)
        # Stored first, so that no crash parts a file from its only copy.
        decision = await self._remember(
            "revert", await asyncio.to_thread(self._copies, net, writes)
        )
        written: set[Path] = set()
        for write in _in_order(writes):
            if reason := _last_copy(net, selection, write, written):
                self._conflicts[self.show(write.path)] = reason
                continue
            await self._restore_folders(net, write)
            if await self._write(write):
                written.add(write.path)
                self.places.append(_place(net.proposals[write.path], write.wanted))
                await self._remove_folders(net, write)
        if decision is not None:
            left = {write.path for write in writes} - written
            await asyncio.to_thread(self._decisions.drop, decision, left)
        names = sorted(map(self.show, written))
        return self._result("revert", decision if written else None, names, "reverted")

    async def take_back(self, decision: Decision) -> Reviewed:
        """A file with a conflict stays in the decision, for another try."""
        done = list({decided.change.path for decided in decision.files})
        if decision.verdict == "revert":
            writes = await asyncio.to_thread(self._writes_back, decision)
            done = [write.path for write in _in_order(writes) if await self._write(write)]
            self.places += map(self.show, done)
        await asyncio.to_thread(self._decisions.drop, decision.id, done)
        did = "restored" if decision.verdict == "revert" else "put up for review again"
        return self._result("take_back", decision.id, sorted(map(self.show, done)), did)

    @property
    def _decisions(self) -> Decisions:
        return Decisions(self.writer.writes.journal.store)

    async def _remember(self, verdict: Verdict, files: Sequence[Decided]) -> int | None:
        if not files:
            return None
        agent_id = self.writer.author.agent_id
        return await asyncio.to_thread(self._decisions.add, agent_id, verdict, files)

    def _rests(self, net: Net, selection: Selection) -> list[Decided]:
        """Blocking. A file that has no copy to compare can be kept too, as a whole."""
        rests = {path: Change(path) for path in net.problems if selection.takes_whole(path)}
        for proposal, _, settled in net.change_set.accepted(self._chosen(net, selection), None):
            path, new = proposal.path, proposal.new
            journal = self.writer.writes.journal
            rests[path] = Change(path) if settled == new else journal.keep(path, settled, new)
        covers: dict[Path, set[int]] = {path: set() for path in rests}
        for record in net.standing:
            path, is_own = record.change.path, record.change.state in ("own", "merged")
            if path in covers and (is_own or selection.takes_whole(path)):
                covers[path].add(record.id)
        return [Decided(rest, frozenset(covers[path])) for path, rest in rests.items()]

    def _writes(self, net: Net, selection: Selection) -> list[_Write]:
        """Blocking."""
        chosen, writes = self._chosen(net, selection), []
        for proposal in net.change_set.proposals:
            staying = set(proposal.hunk_ids) - chosen
            if not staying:
                writes.append(_Write(proposal.path, proposal.new, proposal.old))
            elif not chosen.isdisjoint(proposal.hunk_ids):
                part = with_text(proposal.new, proposal.text_with(staying))
                writes.append(_Write(proposal.path, proposal.new, part))
        return writes

    def _copies(self, net: Net, writes: Sequence[_Write]) -> list[Decided]:
        """Blocking. With what is left to review, which a merge could misplace among like lines."""
        journal = self.writer.writes.journal
        copies = [Decided(journal.keep(*write)) for write in writes]
        for path, _, wanted in () if net.with_kept else writes:
            if (old := net.proposals[path].old) != wanted:
                copies.append(Decided(journal.keep(path, old, wanted), net.own_ids[path]))
        return copies

    def _writes_back(self, decision: Decision) -> list[_Write]:
        """Blocking."""
        fetch = self.writer.writes.journal.fetch
        return [
            _Write(c.path, fetch(c.new), fetch(c.old)) for c, covers in decision.files if not covers
        ]

    def _chosen(self, net: Net, selection: Selection) -> set[int]:
        proposals = net.change_set.proposals
        chosen = set(selection.hunks or ())
        if unknown := chosen.difference(*(proposal.hunk_ids for proposal in proposals)):
            raise BadChoice(f"There is no hunk {min(unknown)}, so nothing was changed.")
        known = {place for p in (*net.proposals, *net.problems) for place in (p, *p.parents)}
        if unknown_paths := set(selection.paths or ()) - known:
            name = self.show(min(unknown_paths))[:500]
            raise BadChoice(f"No change to {name} waits for review, so nothing was changed.")
        return chosen.union(*(p.hunk_ids for p in proposals if selection.takes_whole(p.path)))

    async def _write(self, write: _Write) -> bool:
        """All of the change or none, onto what the file has become."""

        def decide(document: Document) -> Content | None:
            content, problem = carry(write.base, document.content, write.wanted)
            if problem:
                raise FileError(problem)
            if content is None and document.content and document.standing == "user":
                raise FileError("It has unsaved changes in the editor.")
            return content

        try:
            before, _ = await self.writer.change(write.path, decide)
            if before.buffer:
                await self._write_through(write)
        except FileError as error:
            self._conflicts[self.show(write.path)] = str(error)
            return False
        return True

    async def _write_through(self, write: _Write) -> None:
        """An editor that cannot be asked to save would leave the change on disk."""
        if isinstance(live := self.writer.view, LiveFiles):
            async with live.buffers.lock(write.path):
                document = await live.read(write.path)
                carried, _ = await asyncio.to_thread(
                    carry, write.base, document.saved, write.wanted
                )
                if document.standing == "agent" and carried != document.saved:
                    with suppress(Changed):
                        await live.write_through(document)

    async def _restore_folders(self, net: Net, write: _Write) -> None:
        """Before the file, which would make them with default permissions."""
        if write.wanted and not write.base:
            with suppress(FileError):
                for path in filter(net.old_folders.__contains__, reversed(write.path.parents)):
                    await self.writer.change(path, partial(unless_taken, net.old_folders[path]))

    async def _remove_folders(self, net: Net, write: _Write) -> None:
        """Those that were made for a file go with it, once they are empty."""
        if write.wanted is None and isinstance(self.writer.view, LiveFiles):
            with suppress(FileError):
                for folder in takewhile(net.new_folders.__contains__, write.path.parents):
                    await self.writer.change(folder, remove_folder)

    def _result(
        self, action: ReviewAction, decision: int | None, names: list[str], did: str
    ) -> Reviewed:
        files = "1 file" if len(names) == 1 else f"{len(names)} files"
        summary = f"Changes to {files} {did}" if names else f"Nothing was {did}"
        left = f", {len(self._conflicts)} left alone" if self._conflicts else ""
        return Reviewed(
            action=action,
            decision_id=decision,
            summary=f"{summary}{left}.",
            paths=names,
            conflicts=problems(self._conflicts),
        )


def _in_order(writes: Sequence[_Write]) -> list[_Write]:
    """Removals come last, since a file may be all that is left of another, unless in the way."""
    written = {write.path for write in writes if write.wanted}
    above = {folder for path in written for folder in path.parents}

    def rank(write: _Write) -> int:
        is_in_the_way = write.path in above or not written.isdisjoint(write.path.parents)
        return 1 if write.wanted else 0 if is_in_the_way else 2

    return sorted(writes, key=rank)


def _last_copy(net: Net, selection: Selection, write: _Write, written: set[Path]) -> str | None:
    """Why "revert all" leaves a new file. Whoever names the file or its hunk has seen it."""
    if write.wanted or not write.base or selection != (None, None):
        return None
    if net.uncaptured and write.path not in net.typed:
        return f"{LAST_COPY} Revert it by itself if it is not."
    sources = net.deleted.get(digest_of(write.base.data), ())
    return NO_WAY_BACK if sources and written.isdisjoint(sources) else None


def _place(proposal: Proposal, now: Content | None) -> str:
    """Lines by number only: the text may be one that the model is not allowed to read."""
    if now == proposal.old:
        return proposal.name + ("" if now else " (deleted)")
    text = Proposal(proposal.path, proposal.name, now, proposal.new)
    lines = [str(span.start + 1) for span in text.spans[:MAX_NAMED_LINES]]
    return f"{proposal.name} (only at line {', '.join(lines)})"
