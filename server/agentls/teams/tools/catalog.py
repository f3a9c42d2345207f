"""The tools that `offering` names."""

from typing import Any

from agentls.teams.tools import board, delegation, mail, merge_draft, state
from agentls.teams.tools.base import TeamTool

TOOLS: list[type[TeamTool[Any]]] = [
    *(delegation.StartSubagent, delegation.SpawnTeammate, delegation.Transfer),
    *(merge_draft.MergeDraft, state.GetState, state.SetState),
    *(mail.SendMail, mail.ReplyMail, mail.ListTeam),
    *(board.ListTasks, board.AddTasks, board.ClaimTask, board.UpdateTask),
]
