"""What these tools share: they act on the calling turn, not only on files."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from agentls.agents.turn import Turn
from agentls.store.database import decode, encode
from agentls.teams.children import call_key
from agentls.teams.team import Team
from agentls.tools.base import M, ToolContext, ToolResult, TypedTool
from agentls_protocol.errors import AgentlsError

if TYPE_CHECKING:
    from agentls.teams.extension import Teams


class TeamTool(TypedTool[M]):
    def __init__(self, teams: "Teams") -> None:
        self.teams = teams

    def turn(self, context: ToolContext) -> Turn:
        return self.teams.runtime.running[context.agent_id]


class TeamChange(TeamTool[M]):
    """Its result is stored together with its effect, so after a crash it happens exactly once."""

    resumable = True

    @abstractmethod
    async def change(self, args: M, team: Team, actor: str, context: ToolContext) -> str: ...

    async def run(self, args: M, context: ToolContext) -> ToolResult:
        turn = self.turn(context)
        call = (context.agent_id, encode(call_key(turn, context.call_id)))
        select = "SELECT text FROM receipts WHERE agent_id = ? AND call_key = ?"
        if done := await turn.runtime.db.rows(select, *call):
            return ToolResult(decode(done[0][0]))
        async with self.teams.changing(turn.agent) as team:
            try:
                text = await self.change(args, team, team.member_of(turn.agent).name, context)
            except AgentlsError as error:
                if error.kind == "limit" and team.talked_out:
                    turn.record.count("mail refused")
                raise
            team.execute("REPLACE INTO receipts VALUES (?, ?, ?)", *call, encode(text))
        return ToolResult(text)
