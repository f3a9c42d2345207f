"""Bringing a child's draft into the files that its parent works on."""

import asyncio
from dataclasses import dataclass

from pydantic import PrivateAttr

from agentls.policy.access import Access
from agentls.supervisor.agent import Agent
from agentls.teams.tools.base import TeamTool
from agentls.tools.base import Args, Plan, ToolContext, ToolError, ToolResult
from agentls.workspace.drafts import Drafts
from agentls.workspace.edits.change_set import ChangeSet
from agentls_protocol.approvals import Answer
from agentls_protocol.changes import Choice
from agentls_protocol.errors import AgentlsError


class MergeArgs(Args):
    agent: str
    _judged: ChangeSet = PrivateAttr()


@dataclass(eq=False)
class MergeDraft(TeamTool[MergeArgs]):
    name = "merge_draft"
    description = "Apply the draft of a sub-agent (by id) or a teammate (by name)."
    kind = "edit"
    args = MergeArgs

    _drafts: Drafts

    async def access(self, args: MergeArgs, context: ToolContext) -> Access:
        child = await self._child(args, context)
        args._judged = await self._drafts.changes(child.id, context.files.show)
        paths = [proposal.path for proposal in args._judged.proposals]
        # A folder on the way may have become a link since the child wrote there.
        real = [context.files.resolve(str(path.parent)) / path.name for path in paths]
        writes = tuple(dict.fromkeys([*paths, *real]))
        return Access(self.name, self.kind, f"Merge the draft of {child.spec.name}", writes=writes)

    async def plan(self, args: MergeArgs, context: ToolContext) -> Plan:
        draft, drafts, files = args._judged, self._drafts, context.files
        if not draft.proposals:
            raise ToolError("That draft has no changes to merge.")
        changes, diff = await asyncio.to_thread(lambda: (draft.changes, draft.diff))

        async def run(answer: Answer) -> ToolResult:
            child = await self._child(args, context)
            choice = Choice(revision=draft.revision, hunks=answer.hunks, amended=answer.amended)
            try:
                accepted = await drafts.choose(child.id, files, choice)
            except AgentlsError as error:
                raise ToolError(error.message) from None
            merged = await drafts.land(child.id, files, accepted)
            lines = [f"Merged: {', '.join(merged.changed) or 'nothing'}."]
            lines += [f"{one.path} stays in the draft: {one.reason}" for one in merged.conflicts]
            if answer.hunks is not None:
                lines.append("The user chose the hunks. Any others stay in the draft.")
            if answer.amended:
                lines.append(f"The user reworded: {', '.join(answer.amended)}.")
            stuck = {one.path for one in merged.conflicts}
            if wanted := [a.proposal.diff for a in accepted if a.proposal.name in stuck]:
                lines.append(f"To resolve that, work this in yourself:\n{''.join(wanted)}")
            whole = answer.hunks is None and not answer.amended and not stuck
            return ToolResult("\n".join(lines), bool(stuck), diff if whole else None)

        return Plan(run, changes, diff)

    async def _child(self, args: MergeArgs, context: ToolContext) -> Agent:
        parent, given = self.agent(context), args.agent.strip()
        team, _ = await self._teams.store_of(parent).load()
        named = {member.name.casefold(): member.agent_id for member in team.members}
        child = await self._registry.find(named.get(given.casefold(), given))
        if not child or child.parent is not parent or child.spec.draft != child.id:
            raise ToolError(f"{given[:200]!r} is none of your agents with a draft of its own.")
        if any(turn.conversation.spec.draft == child.id for turn in child.family_turns.values()):
            raise ToolError(f"{child.spec.name} is still at work on its draft.")
        return child
