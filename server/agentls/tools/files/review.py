"""From a proposed text to what lands: the approver's choice, merged with what changed meanwhile."""

import asyncio
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agentls.tools.base import Plan, ToolError, ToolResult
from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.change_set import Accepted, ChangeSet, with_text
from agentls.workspace.edits.proposal import Proposal, reviewable
from agentls.workspace.edits.together import change_all
from agentls.workspace.files import Files
from agentls.workspace.text.diff import unified
from agentls.workspace.text.merge import merge
from agentls.workspace.views.view import Document
from agentls_protocol.approvals import Answer


def editable_text(name: str, content: Content) -> str:
    if (text := reviewable(content)) is None:
        raise ToolError(
            f"{name} is not valid text, so it cannot be edited exactly. It is untouched; "
            "use a command that knows its encoding."
        )
    # A draft's new file has no permission bits yet.
    if stat.S_IMODE(content.mode) and not content.mode & 0o222:
        raise ToolError(f"{name} is read-only, so it is untouched. Ask the user.")
    return text


def changed_meanwhile(name: str, old: str | None, new: str | None) -> ToolError:
    return ToolError(
        f"Nothing was written: {name} has changed, and your change conflicts with that. "
        f"View it again, and keep this:\n{unified(name, old, new)}"
    )


@dataclass(frozen=True, slots=True)
class Wanted:
    """What a call would make of one file. None stands for no file."""

    path: Path
    old: Content | None
    new: Content | None
    whole: str | None = None
    """The text as the model wrote it, if it wrote all of it."""
    note: str = ""
    moved_to: Path | None = None


class Review:
    """Of all that the approver accepts, everything lands or nothing."""

    def __init__(self, files: Files, wanted: Sequence[Wanted]) -> None:
        self._files = files
        self._wanted = {one.path: one for one in wanted}

    async def plan(self) -> Plan:
        sides = [(w.path, w.old, w.new) for w in self._wanted.values() if w.old != w.new]
        proposed = await asyncio.to_thread(ChangeSet.of, sides, self._files.show)
        changes, diff = await asyncio.to_thread(lambda: (proposed.changes, proposed.diff))
        return Plan(partial(self._land, proposed), changes, diff or None)

    async def _land(self, proposed: ChangeSet, answer: Answer) -> ToolResult:
        accepted = await self._accepted(proposed, answer)
        for path in accepted:
            await self._files.note_touched(path)
        decisions = {path: partial(decide, one) for path, one in accepted.items()}
        landed = await change_all(self._files.writer, decisions)
        lines, diff = list[str](), ""
        for path, wanted in self._wanted.items():
            name = self._files.show(path)
            if path in landed:
                told, part = await asyncio.to_thread(_report, accepted[path], *landed[path])
                lines, diff = lines + told, diff + part
            elif wanted.old == wanted.new:
                lines.append(f"Nothing to write: {name} stays as it is.")
            else:
                lines.append(f"The user refused your change to {name}. It is untouched.")
                continue
            await self._remember(wanted)
            lines += [wanted.note] * bool(wanted.note)
        return ToolResult("\n".join(lines), diff=diff or None)

    async def _accepted(self, proposed: ChangeSet, answer: Answer) -> dict[Path, Accepted]:
        found = await asyncio.to_thread(proposed.accepted, answer.hunks, answer.amended)
        offered = {proposal.path for proposal in proposed.proposals}
        refused = offered - {one.proposal.path for one in found}
        # Half of a move would be a deletion.
        found = [one for one in found if refused.isdisjoint(self._moves(one.proposal.path))]
        if offered and not found:
            names = ", ".join(proposal.name for proposal in proposed.proposals)
            verb = "are" if len(offered) > 1 else "is"
            raise ToolError(f"The user accepted none of the change. {names} {verb} untouched.")
        # Deletions come last, so that a crash in between loses nothing.
        return {one.proposal.path: one for one in sorted(found, key=lambda a: a.content is None)}

    def _moves(self, path: Path) -> set[Path]:
        """Where this file goes, and where that one goes in turn."""
        targets = set[Path]()
        while (target := self._wanted[path].moved_to) and target not in targets:
            targets.add(path := target)
        return targets

    async def _remember(self, wanted: Wanted) -> None:
        """The model knows only its own version, so others' lines are safe from its next write."""
        files, old, new = self._files, reviewable(wanted.old), reviewable(wanted.new)
        if new is None:
            return
        if wanted.whole is not None:
            files.note_seen(wanted.path, wanted.whole)
        elif (seen := await files.last_seen(wanted.path) or "") or not old:
            merged = await asyncio.to_thread(merge, old or "", seen, new)
            files.note_seen(wanted.path, merged.text)


def decide(accepted: Accepted, now: Document) -> Content | None:
    """What to write, given the file as it is by now."""
    proposal, chosen, name = accepted.proposal, accepted.content, accepted.proposal.name
    if now.content == proposal.old:
        return chosen
    if chosen is None:
        if now.content is None:
            return None
        raise ToolError(f"{name} has changed meanwhile, so it was not deleted. View it again.")
    text = reviewable(now.content)
    if now.content and text is not None and text == reviewable(chosen):
        return now.content
    if text is None or proposal.old_text is None:
        raise changed_meanwhile(name, proposal.old_text, text)
    merged = merge(proposal.old_text, text, reviewable(chosen) or "")
    if merged.conflicts:
        raise changed_meanwhile(name, proposal.old_text, text)
    return with_text(now.content, merged.text)


def _report(accepted: Accepted, before: Document, after: Content | None) -> tuple[list[str], str]:
    proposal, name = accepted.proposal, accepted.proposal.name
    landed = Proposal(proposal.path, name, before.content, after)
    lines = [f"{'Deleted' if not after else 'Edited' if before.content else 'Created'} {name}."]
    if before.content == after:
        lines = [f"Nothing to write: {name} stays as it is."]
    if accepted.content != proposal.new:
        lines.append(
            f"The user changed or refused part of your edit. Only this landed:\n{landed.diff}"
        )
    if proposal.old and after and landed.old_text != proposal.old_text:
        theirs = unified(name, proposal.old_text, landed.old_text)
        lines.append(f"The file had changed meanwhile. That was kept:\n{theirs}")
    return lines, landed.diff


def accept_whole(answer: Answer, name: str) -> None:
    """For a change that is one hunk and has no text to amend."""
    if answer.amended or (answer.hunks is not None and set(answer.hunks) != {0}):
        raise ToolError(f"The user did not accept the change as it is. {name} is untouched.")
