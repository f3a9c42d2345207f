"""Puts the edits of one reply to a person as one approval, and shares out the answer."""

import asyncio
import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agentls.policy.policy import strictest
from agentls.tools.base import Plan, ToolResult
from agentls.turn.gate.gate import Gate, Previewed, Vetted
from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.change_set import with_text
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.views.staged import Staged
from agentls_protocol.approvals import Answer
from agentls_protocol.changes import FileChange

MAX_CHARS = 4 * 2**20
"""Of the files in one review. The edits beyond that ask by themselves."""
_FOLDED = "The user reviewed this with your first edit of {}, whose result says what landed."


@dataclass
class _Item:
    """One call's changes, or those of several calls to one file."""

    calls: list[tuple[Gate, Vetted]]
    changes: list[FileChange]
    diff: str
    old: Content | None = None
    """Of a file that a later call may build on."""
    joined: Proposal | None = None

    @property
    def hunks(self) -> list[int]:
        return [hunk.id for change in self.changes for hunk in change.hunks]


async def review_together(gates: Sequence[Gate]) -> dict[str, Previewed]:
    """By call, how far it has come. A call that is left out passes its gate in the usual way."""
    asking = [gate for gate in gates if await gate.would_ask()]
    if len(asking) < 2:
        return {}
    items = await _preview(gates, asking)
    if sum(len(item.calls) for item in items) > 1:
        answer, first = await _ask(items), 0
        for item in items:
            await asyncio.to_thread(_share_out, answer, item, first)
            first += len(item.hunks)
    return {gate.call.id: gate.previewed for gate in asking if gate.previewed}


async def _preview(gates: Sequence[Gate], asking: Sequence[Gate]) -> list[_Item]:
    files = copy.copy(gates[0].setup.files)
    staged = files.view = Staged(files.view)
    items, extensible, taken, room = list[_Item](), dict[Path, _Item](), set[Path](), MAX_CHARS
    for gate in gates:
        vetted = await gate.preview(files) if gate in asking else None
        paths = gate.access.writes if gate.access else ()
        earlier = extensible.pop(paths[0], None) if len(paths) == 1 else None
        # What such a call finds is known only once those before it have run.
        depends = _overlap(paths, taken)
        room -= sum(map(_size, vetted.plan.changes)) if vetted and not earlier else 0
        if not vetted or depends or room < 0:
            taken.update(paths)
            continue
        change = _lone_text_change(vetted)
        if earlier and change and gate.call.name != "create_file":
            item = earlier
            item.calls.append((gate, vetted))
        elif earlier or _overlap(paths, extensible):
            taken.update(paths)
            continue
        else:
            items.append(
                item := _Item([(gate, vetted)], vetted.plan.changes, vetted.plan.diff or "")
            )
        if not change:
            taken.update(paths)
            continue
        [path] = paths
        before = (await staged.read(path)).content
        after = await asyncio.to_thread(with_text, before, change.new_text or "")
        staged.contents[path], extensible[path] = after, item
        if item is earlier:
            await asyncio.to_thread(_join, item, Proposal(path, change.path, item.old, after))
        else:
            item.old = before
    staged.contents.clear()  # The plans keep these files, and run against what is really there.
    return items


def _lone_text_change(vetted: Vetted) -> FileChange | None:
    match vetted.plan.changes, vetted.access.writes:
        case [change], [_] if change.new_text is not None and not change.opaque:
            return change
    return None


def _join(item: _Item, proposal: Proposal) -> None:
    item.joined, item.changes, item.diff = proposal, [proposal.change], proposal.diff


def _overlap(paths: Iterable[Path], others: Iterable[Path]) -> bool:
    return any(a.is_relative_to(b) or b.is_relative_to(a) for b in others for a in paths)


def _size(change: FileChange) -> int:
    return len(change.old_text or "") + len(change.new_text or "")


async def _ask(items: Sequence[_Item]) -> Answer:
    calls = [call for item in items for call in item.calls]
    changes = list(_numbered(items))
    names = ", ".join(change.path for change in changes)
    title = f"Change {len(changes)} files: {names}" if changes[1:] else f"Edit {names}"
    leader, vetted = calls[0]
    return await leader.ask_for_all(
        [gate for gate, _ in calls],
        replace(vetted.access, title=title),
        strictest([replace(one.verdict, action="ask") for _, one in calls], ()),
        replace(vetted.plan, changes=changes, diff="".join(item.diff for item in items)),
    )


def _numbered(items: Sequence[_Item]) -> Iterator[FileChange]:
    first = 0
    for item in items:
        for change in item.changes:
            hunks = [hunk.model_copy(update={"id": first + hunk.id}) for hunk in change.hunks]
            yield change.model_copy(update={"hunks": hunks})
        first += len(item.hunks)


def _share_out(answer: Answer, item: _Item, first: int) -> None:
    """`first` is the number that the item's first hunk had in the approval."""
    hunks = [n for n in item.hunks if answer.hunks is None or first + n in answer.hunks]
    names = {change.path for change in item.changes}
    amended = {name: text for name, text in (answer.amended or {}).items() if name in names}
    share = Answer(decision="allow", reason=answer.reason)
    if answer.decision == "deny" or not (hunks or amended):
        share.decision = "deny"
    elif amended or hunks != item.hunks:
        if not (joined := item.joined):
            share.hunks, share.amended = hunks, amended or None
        else:
            # A hunk may span several calls, so the first one writes all that was chosen.
            share.amended = amended or {joined.name: joined.text_with(hunks)}
            (gate, vetted), *later = item.calls
            gate.settle(vetted, share)
            for gate, vetted in later:
                gate.settle(vetted._replace(plan=_folded(joined.name)), Answer(decision="allow"))
            return
    for gate, vetted in item.calls:
        gate.settle(vetted, share)


def _folded(name: str) -> Plan:
    async def run(answer: Answer) -> ToolResult:
        return ToolResult(_FOLDED.format(name))

    return Plan(run)
