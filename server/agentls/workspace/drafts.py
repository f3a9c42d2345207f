"""Reviewing drafts. What lands is tied, by its revision, to the diff that somebody saw."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agentls.workspace.commands.mirror import Mirrors
from agentls.workspace.edits import draft_merge
from agentls.workspace.edits.change_set import Accepted, BadChoice, ChangeSet, Show
from agentls.workspace.edits.draft_conflicts import Conflict, conflicts_of
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.files import Files
from agentls.workspace.store.drafts import Drafted
from agentls.workspace.store.errors import for_clients
from agentls.workspace.views.draft import Draft
from agentls.workspace.views.view import View
from agentls_protocol.changes import Choice, DraftDiff, FileProblem, MergeDraftResult
from agentls_protocol.errors import AgentlsError

_NOT_SEEN = "Nothing was merged: hunk numbers count in a diff, and none was asked for yet."
_OUTDATED = "Nothing was merged: {} changed since that diff. Review it again."


class Drafts:
    """A draft has the id of its agent. `into` is what it merges into: the workspace, or a draft."""

    def __init__(
        self, draft: Callable[[str], Draft], view: Callable[[str | None], View], mirrors: Mirrors
    ) -> None:
        self._draft = draft
        self._view = view
        self._mirrors = mirrors
        self._held: dict[str, dict[Path, Accepted]] = {}
        """What each draft's last merge accepted of the files that conflicted."""

    async def changes(self, name: str, show: Show) -> ChangeSet:
        with for_clients():
            drafted = await asyncio.to_thread(self._draft(name).changes)
        return await asyncio.to_thread(draft_merge.change_set_of, drafted, show)

    async def diff(self, name: str, into: str | None, show: Show, *, hand_out: bool) -> DraftDiff:
        changes = await self.changes(name, show)
        with for_clients():
            drafted = [Drafted(p.path, p.old, p.new) for p in changes.proposals]
            conflicts = await conflicts_of(drafted, self._view(into))
            if hand_out:
                await asyncio.to_thread(self._draft(name).hand_out, changes.revision)
        return await asyncio.to_thread(_diff, changes, conflicts, show)

    async def conflicts(self, name: str, into: str | None, show: Show) -> DraftDiff:
        """From each file as it is now to the same with the draft's changes."""
        conflicts, _ = await self._conflicts(name, self._view(into), show)
        return await asyncio.to_thread(lambda: _diff(_offered(conflicts, show), conflicts, show))

    async def choose(self, name: str, into: Files, choice: Choice) -> list[Accepted]:
        """What an answer to `diff` lets land."""
        changes, revision = await self.changes(name, into.show), choice.revision
        if revision is None and (choice.hunks is not None or choice.amended):
            with for_clients():
                revision = await asyncio.to_thread(self._draft(name).handed_out)
            if revision is None:
                raise AgentlsError("conflict", _NOT_SEEN)
        if revision not in (None, changes.revision):
            raise AgentlsError("conflict", _OUTDATED.format("the draft"))
        return await _accepted(changes, choice)

    async def settle(self, name: str, into: Files, choice: Choice) -> list[Accepted]:
        """The same for `conflicts`. A hunk that is not chosen leaves the draft too."""
        if choice.revision is None:
            raise AgentlsError("invalid_params", "revision: give that of draft/conflicts.")
        conflicts, held = await self._conflicts(name, into.view, into.show)
        offered = await asyncio.to_thread(_offered, conflicts, into.show)
        if choice.revision != offered.revision:
            raise AgentlsError("conflict", _OUTDATED.format("the draft or a conflicting file"))
        chosen = {one.proposal.path: one.content for one in await _accepted(offered, choice)}
        return [
            Accepted(p, chosen.get(p.path, p.old), held[p.path].settled) for p in offered.proposals
        ]

    async def land(self, name: str, into: Files, accepted: Sequence[Accepted]) -> MergeDraftResult:
        """Recorded for undo under the turn of `into`."""
        writer = replace(into.writer, merged_from=name)
        with for_clients():
            landing = draft_merge.land(self._draft(name), writer, accepted)
            result = await into.writer.to_the_end(landing)
        stuck = {problem.path for problem in result.conflicts}
        self._held.pop(name, None)
        if stuck:
            self._held[name] = {a.proposal.path: a for a in accepted if a.proposal.name in stuck}
        else:
            await self._mirrors.release(name)
        return result

    async def mark_conflicts(
        self, name: str, into: str | None, show: Show
    ) -> tuple[list[str], list[FileProblem]]:
        """Bring the other side of each conflict into the draft. Also returns those that cannot."""
        proposals = (await self.changes(name, show)).proposals
        marked, left = [], []
        with for_clients():
            drafted = [Drafted(p.path, p.old, p.new) for p in proposals]
            for conflict in await conflicts_of(drafted, self._view(into)):
                if updated := await asyncio.to_thread(conflict.for_the_agent):
                    await asyncio.to_thread(self._draft(name).replace, updated)
                    marked.append(show(conflict.path))
                else:
                    left.append(FileProblem(path=show(conflict.path), reason=conflict.reason))
        return marked, left

    async def discard(self, name: str) -> None:
        with for_clients():
            await asyncio.to_thread(self._draft(name).discard)
        self._held.pop(name, None)
        await self._mirrors.remove(name)

    async def _conflicts(
        self, name: str, view: View, show: Show
    ) -> tuple[list[Conflict], dict[Path, Accepted]]:
        """Of what the last merge accepted, so that no refused hunk comes back; else of all."""
        proposals = (await self.changes(name, show)).proposals
        last = self._held.get(name, {})
        held = {p.path: last[p.path] for p in proposals if _is_about(last.get(p.path), p)}
        held = held or {p.path: Accepted(p, p.new, p.new) for p in proposals}
        with for_clients():
            wanted = [Drafted(path, one.proposal.old, one.content) for path, one in held.items()]
            return await conflicts_of(wanted, view), held


async def _accepted(changes: ChangeSet, choice: Choice) -> list[Accepted]:
    try:
        return await asyncio.to_thread(changes.accepted, choice.hunks, choice.amended)
    except BadChoice as error:
        raise AgentlsError("invalid_params", str(error)) from None


def _is_about(accepted: Accepted | None, now: Proposal) -> bool:
    return bool(accepted and (accepted.proposal.old, accepted.proposal.new) == (now.old, now.new))


def _offered(conflicts: Sequence[Conflict], show: Show) -> ChangeSet:
    return ChangeSet.of(((one.path, one.current, one.for_a_person()) for one in conflicts), show)


def _diff(changes: ChangeSet, conflicts: Sequence[Conflict], show: Show) -> DraftDiff:
    return DraftDiff(
        revision=changes.revision,
        diff=changes.diff,
        changes=changes.changes,
        conflicts=[FileProblem(path=show(one.path), reason=one.reason) for one in conflicts],
    )
