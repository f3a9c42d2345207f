"""Bringing a child's draft into the files that its parent works on."""

from pydantic import PrivateAttr

from agentls.agents.agent import Agent
from agentls.agents.records import stored_path
from agentls.policy.access import Access
from agentls.teams.children import find_agent
from agentls.teams.team import read_record
from agentls.teams.tools.base import TeamTool
from agentls.tools.base import Args, Plan, ToolContext, ToolError, ToolResult
from agentls_protocol.approvals import Answer
from agentls_protocol.changes import DraftDiff


class MergeArgs(Args):
    agent: str
    _judged: DraftDiff = PrivateAttr()


class MergeDraft(TeamTool[MergeArgs]):
    name = "merge_draft"
    description = "Apply the draft of a sub-agent (by id) or a teammate (by name)."
    kind = "edit"
    args = MergeArgs

    async def access(self, args: MergeArgs, context: ToolContext) -> Access:
        child = await self._child(args, context)
        args._judged = await child.runtime.files.draft_diff(child.id, child.roots)
        paths = [stored_path(change.uri) for change in args._judged.changes]
        # A folder on the way may have become a link since the child wrote there.
        real = [context.files.resolve(str(path.parent)) / path.name for path in paths]
        writes = tuple(dict.fromkeys([*paths, *real]))
        return Access(self.name, self.kind, f"Merge the draft of {child.spec.name}", writes=writes)

    async def plan(self, args: MergeArgs, context: ToolContext) -> Plan:
        draft, files = args._judged, self.teams.runtime.files
        if not draft.changes:
            raise ToolError("That draft has no changes to merge.")

        async def run(answer: Answer) -> ToolResult:
            if answer.amended:
                raise ToolError("Nothing was merged: the user wants a different text.")
            child = await self._child(args, context)
            if (await files.draft_diff(child.id, child.roots)).changes != draft.changes:
                raise ToolError("Nothing was merged: the draft has changed. Call this again.")
            merged = await files.merge_draft(child.id, context.files, answer.hunks)
            lines = [f"Merged: {', '.join(merged.changed) or 'nothing'}."]
            lines += [f"{one.path} stays in the draft: {one.reason}" for one in merged.conflicts]
            if answer.hunks is not None:
                lines.append("The user chose the hunks. Any others stay in the draft.")
            whole = answer.hunks is None and not merged.conflicts
            failed = bool(merged.conflicts)
            return ToolResult("\n".join(lines), failed, draft.diff if whole else None)

        return Plan(run, draft.changes, draft.diff)

    async def _child(self, args: MergeArgs, context: ToolContext) -> Agent:
        parent, given = self.turn(context).agent, args.agent.strip()
        team = await parent.runtime.db.read(lambda db: read_record(db, parent.id))
        named = {member.name.casefold(): member.agent_id for member in team.members}
        child = await find_agent(parent, named.get(given.casefold(), given))
        if not child or child.parent is not parent or child.spec.draft != child.id:
            raise ToolError(f"{given[:200]!r} is none of your agents with a draft of its own.")
        if any(turn.agent.spec.draft == child.id for turn in parent.runtime.running.values()):
            raise ToolError(f"{child.spec.name} is still at work on its draft.")
        return child
