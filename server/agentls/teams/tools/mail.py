"""Writing to the other members of a team."""

from typing import Literal

from pydantic import Field

from agentls.policy.access import Access
from agentls.teams import board, mail
from agentls.teams.team import Team
from agentls.teams.tools.base import TeamChange, TeamTool
from agentls.tools.base import Args, ToolContext, ToolResult


class SendArgs(Args):
    to: str = Field(description="A name, lead, user, or * for all")
    text: str
    kind: Literal["message", "request", "plan_approval", "shutdown"] = "message"


class SendMail(TeamChange[SendArgs]):
    name = "send_mail"
    description = "Write to your team. Any kind but `message` gets one reply."
    args = SendArgs

    async def access(self, args: SendArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Mail {args.to}: {args.text}")

    async def change(self, args: SendArgs, team: Team, actor: str, context: ToolContext) -> str:
        sent = await mail.send(team, actor, args.to, args.text, args.kind, context.turn_id)
        asleep = {
            member.name: member.state for member in team.teammates if member.state != "active"
        }
        return "\n".join(
            f"Sent {one.mail_id} to {one.to}."
            + (f" It is {asleep[one.to]}, so the mail waits." if one.to in asleep else "")
            for one in sent
        )


class ReplyArgs(Args):
    id: str
    text: str = ""
    approve: bool | None = Field(default=None, description="For a plan or a shutdown")


class ReplyMail(TeamChange[ReplyArgs]):
    name = "reply_mail"
    description = "Answer a request that was sent to you."
    args = ReplyArgs

    async def change(self, args: ReplyArgs, team: Team, actor: str, context: ToolContext) -> str:
        sent = await mail.reply(team, actor, args.id, args.text, args.approve, context.turn_id)
        return f"Answered {sent.to}."


class ListTeam(TeamTool[Args]):
    name = "list_team"
    description = "List the members and what each is doing."
    kind = "read"
    args = Args
    resumable = True

    async def run(self, args: Args, context: ToolContext) -> ToolResult:
        lines = []
        async with self._teams.changing(self.agent(context)) as team:
            for member in team.record.members:
                works = member.agent_id in self._registry.running
                state = "working" if works else member.state.replace("active", "idle")
                tasks = [f"task {task.task_id}" for task in board.in_progress(team, member.name)]
                lines.append(f"{member.name}: {', '.join([state, *tasks])}")
        return ToolResult("\n".join(lines))
