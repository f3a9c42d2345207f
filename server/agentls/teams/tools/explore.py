"""A read-only sub-agent that needs no profile, and whose reading stays out of the main context."""

from dataclasses import dataclass

from pydantic import Field

from agentls.policy.access import Access
from agentls.teams import children
from agentls.teams.subagents import Subagents
from agentls.teams.tools.base import TeamTool
from agentls.tools.base import Args, ToolContext, ToolResult
from agentls.turn.prompt.wording import text
from agentls.turn.toolbox import offers
from agentls_protocol.agents import CreateParams

_READING = (
    *("view_file", "list_dir", "find_file", "search_dir"),
    *("find_definition", "find_references"),
)


class ExploreArgs(Args):
    task: str = Field(pattern=r"\S", description="The question, with all that it needs to know")


@dataclass(eq=False)
class Explore(TeamTool[ExploreArgs]):
    name = "explore"
    description = (
        "Have a read-only agent answer a question that takes many searches and files; you get only "
        "its answer. Several can run at once. For a known file or name, look yourself."
    )
    args = ExploreArgs
    concurrent = resumable = True

    _subagents: Subagents

    async def access(self, args: ExploreArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Explore: {args.task}")

    async def run(self, args: ExploreArgs, context: ToolContext) -> ToolResult:
        turn = self.turn(context)
        profile = {
            "name": "explorer",
            "policy": "read_only",
            "instructions": text("explorer"),
            "tools": [name for name in _READING if offers(turn, name, "read")],
        }
        child_id = children.child_id_for(turn, context.call_id)
        wish = CreateParams(agent_id=child_id, profile=profile, name="explorer")
        child = await self._subagents.start(turn, wish, args.task, background=False)
        await self._subagents.wait_for(turn, child)
        answer, completed = await self._subagents.report(child)
        return ToolResult(answer, is_error=not completed)
