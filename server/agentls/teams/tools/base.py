"""What these tools share: they act on the calling turn, not only on files."""

from abc import abstractmethod
from dataclasses import dataclass

from agentls.supervisor.agent import Agent
from agentls.supervisor.registry import Registry
from agentls.teams.children import call_key
from agentls.teams.team import Team
from agentls.teams.teams import Teams
from agentls.tools.base import M, ToolContext, ToolResult, TypedTool
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError


@dataclass(eq=False)
class TeamTool(TypedTool[M]):
    _registry: Registry
    _teams: Teams

    def turn(self, context: ToolContext) -> Turn:
        return self._registry.running[context.agent_id]

    def agent(self, context: ToolContext) -> Agent:
        return self._registry.of(self.turn(context))


class TeamChange(TeamTool[M]):
    """Its result is stored together with its effect, so after a crash it happens exactly once."""

    resumable = True

    @abstractmethod
    async def change(self, args: M, team: Team, actor: str, context: ToolContext) -> str: ...

    async def run(self, args: M, context: ToolContext) -> ToolResult:
        turn, agent = self.turn(context), self.agent(context)
        key = call_key(turn, context.call_id)
        if (done := await self._teams.store_of(agent).receipt(agent.id, key)) is not None:
            return ToolResult(done)
        async with self._teams.changing(agent) as team:
            try:
                text = await self.change(args, team, team.member_of(agent).name, context)
            except AgentlsError as error:
                if error.kind == "limit" and team.talked_out:
                    turn.record.count("mail refused")
                raise
            team.parts.append(team.store.add_receipt(agent.id, key, text))
        return ToolResult(text)
