"""Giving work to another profile: as a sub-agent, as a teammate, or by transfer."""

from dataclasses import dataclass

from pydantic import Field

from agentls.policy.access import Access
from agentls.policy.modes import narrowest
from agentls.policy.widening import widens
from agentls.supervisor.modes import default_mode
from agentls.teams import children, transfer
from agentls.teams.offering import subagents_of
from agentls.teams.roster import Roster
from agentls.teams.subagents import Subagents
from agentls.teams.team import Team
from agentls.teams.tools.base import TeamChange, TeamTool
from agentls.tools.base import Args, Plan, ToolContext, ToolError, ToolResult
from agentls_protocol.agents import CreateParams
from agentls_protocol.approvals import Answer
from agentls_protocol.teams import SpawnParams
from agentls_protocol.wire import Name


class SubagentArgs(Args):
    profile: str
    task: str = Field(pattern=r"\S")
    name: str | None = Field(default=None, max_length=60)
    background: bool = Field(default=False, description="Go on; its result comes later")
    draft: bool = Field(default=False, description="Keep its edits private until merge_draft")


@dataclass(eq=False)
class StartSubagent(TeamTool[SubagentArgs]):
    name = "start_subagent"
    description = "Give a task to a new agent that knows nothing else. Several can run at once."
    args = SubagentArgs
    concurrent = resumable = True

    _subagents: Subagents

    async def access(self, args: SubagentArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Ask {args.name or args.profile}: {args.task}")

    async def run(self, args: SubagentArgs, context: ToolContext) -> ToolResult:
        turn = self.turn(context)
        profile = children.listed_profile(args.profile, subagents_of(turn))
        wish = CreateParams(
            agent_id=children.child_id_for(turn, context.call_id),
            profile=profile,
            name="".join(filter(str.isprintable, args.name or "")).strip() or profile,
            draft=args.draft,
        )
        background = args.background or bool(turn.setup.live)  # The talk must go on.
        child = await self._subagents.start(turn, wish, args.task, background=background)
        if background:
            return ToolResult(f"Started {child.id}. Its result will come by itself.")
        await self._subagents.wait_for(turn, child)
        text, completed = await self._subagents.report(child)
        return ToolResult(text, is_error=not completed)


class TeammateArgs(Args):
    name: Name
    profile: str
    prompt: str | None = None
    auto_claim: bool = Field(default=False, description="It takes ready tasks by itself")
    retire_when_idle: bool = False
    draft: bool = False


@dataclass(eq=False)
class SpawnTeammate(TeamChange[TeammateArgs]):
    name = "spawn_teammate"
    description = "Add a lasting teammate, who works beside you."
    args = TeammateArgs

    _roster: Roster

    async def access(self, args: TeammateArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Add {args.name} ({args.profile}) to the team")

    async def change(self, args: TeammateArgs, team: Team, actor: str, context: ToolContext) -> str:
        turn = self.turn(context)
        if turn.stopping:
            raise ToolError("The turn is being stopped.")
        wish = SpawnParams(agent_id=team.lead.id, **dict(args))
        await self._roster.spawn(team, wish, turn, children.child_id_for(turn, context.call_id))
        return f"{args.name} has joined the team."


class TransferArgs(Args):
    profile: str


class Transfer(TeamTool[TransferArgs]):
    name = "transfer"
    description = "Hand this conversation to another profile, which then stays in charge."
    args = TransferArgs

    async def access(self, args: TransferArgs, context: ToolContext) -> Access:
        turn = self.turn(context)
        target = transfer.target_of(turn, args.profile)
        # The ceilings hold before and after, so only the agent's own profile is compared.
        setup = turn.setup
        then = setup.options.mode or default_mode(setup.spec, target, setup.config)
        wider = widens([setup.profile], target) or narrowest(setup.policy.mode, then) != then
        title = f"Transfer to {target.name}" + (f" ({target.policy})" if wider else "")
        return Access(self.name, self.kind, title, widens=wider)

    async def plan(self, args: TransferArgs, context: ToolContext) -> Plan:
        turn = self.turn(context)
        target = transfer.target_of(turn, args.profile)

        async def run(answer: Answer) -> ToolResult:
            await transfer.transfer(turn, target)
            return ToolResult(f"Transferred. You are now {target.name}; go on with the request.")

        return Plan(run)
