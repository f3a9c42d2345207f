"""The tools that `offering` names."""

from typing import Any

from agentls.supervisor.registry import Registry
from agentls.teams.roster import Roster
from agentls.teams.subagents import Subagents
from agentls.teams.teams import Teams
from agentls.teams.tools import board, delegation, explore, mail, merge_draft, plan, state
from agentls.tools.base import Tool
from agentls.workspace.drafts import Drafts


def team_tools(
    registry: Registry, teams: Teams, subagents: Subagents, roster: Roster, drafts: Drafts
) -> dict[str, Tool[Any]]:
    plain = (
        *(delegation.Transfer, state.GetState, state.SetState),
        *(mail.SendMail, mail.ReplyMail, mail.ListTeam),
        *(board.ListTasks, board.AddTasks, board.ClaimTask, board.UpdateTask, plan.UpdatePlan),
    )
    tools: list[Tool[Any]] = [
        delegation.StartSubagent(registry, teams, subagents),
        explore.Explore(registry, teams, subagents),
        delegation.SpawnTeammate(registry, teams, roster),
        merge_draft.MergeDraft(registry, teams, drafts),
        *(tool(registry, teams) for tool in plain),
    ]
    return {tool.name: tool for tool in tools}
