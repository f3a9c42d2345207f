"""A lone agent's checklist. Its steps are tasks on the board, so every client shows them."""

from typing import Literal

from pydantic import Field

from agentls.policy.access import Access
from agentls.teams import board
from agentls.teams.team import Team
from agentls.teams.tools.base import TeamChange
from agentls.tools.base import Args, ToolContext

MAX_STEPS = 50


class PlanStep(Args):
    step: str = Field(max_length=500)
    status: Literal["pending", "in_progress", "completed"]


class PlanArgs(Args):
    plan: list[PlanStep] = Field(max_length=MAX_STEPS)
    explanation: str | None = None


class UpdatePlan(TeamChange[PlanArgs]):
    name = "update_plan"
    description = (
        "Show the user your checklist for a job of several steps; skip it for a small one. Send "
        "the whole list each time, with one step in_progress, and update it as you go."
    )
    args = PlanArgs

    async def access(self, args: PlanArgs, context: ToolContext) -> Access:
        done = sum(one.status == "completed" for one in args.plan)
        now = next((f": {one.step}" for one in args.plan if one.status == "in_progress"), "")
        return Access(self.name, self.kind, f"Plan, {done} of {len(args.plan)} done{now}")

    async def change(self, args: PlanArgs, team: Team, actor: str, context: ToolContext) -> str:
        board.set_plan(team, actor, [(one.step, one.status) for one in args.plan])
        return "The plan is updated."
