"""Working with the task board."""

from pydantic import ConfigDict, Field

from agentls.policy.access import Access
from agentls.teams import board
from agentls.teams.records import LEAD
from agentls.teams.team import Team
from agentls.teams.tools.base import TeamChange, TeamTool
from agentls.tools.base import Args, ToolContext, ToolResult
from agentls_protocol.teams import TaskStatus
from agentls_protocol.wire import Name


class BoardArgs(Args):
    # Models often send the id "3" as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class TaskArgs(BoardArgs):
    id: str | None = None


class ListTasks(TeamTool[TaskArgs]):
    name = "list_tasks"
    description = "Show the task board, or one task in full."
    kind = "read"
    args = TaskArgs
    resumable = True

    async def run(self, args: TaskArgs, context: ToolContext) -> ToolResult:
        async with self._teams.changing(self.agent(context)) as team:
            if args.id:
                return ToolResult(board.describe(board.find(team, args.id), full=True))
            lines = map(board.describe, team.tasks.values())
            return ToolResult("\n".join([board.summary(team), *lines]))


class NewTask(BoardArgs):
    title: str = Field(max_length=500)
    description: str = Field(default="", max_length=20_000)
    id: Name | None = None
    depends_on: list[str] = Field(default=[], max_length=200)


class AddArgs(BoardArgs):
    tasks: list[NewTask] = Field(min_length=1)


class AddTasks(TeamChange[AddArgs]):
    name = "add_tasks"
    description = "Put tasks on the board, which the user sees as the plan."
    args = AddArgs

    async def change(self, args: AddArgs, team: Team, actor: str, context: ToolContext) -> str:
        tasks = [board.draft_task(t.id, t.title, t.description, t.depends_on) for t in args.tasks]
        board.add(team, tasks)
        return f"Added: {', '.join(task.task_id for task in tasks)}."


class ClaimTask(TeamChange[TaskArgs]):
    name = "claim_task"
    description = "Start a task; by default the first that is ready."
    args = TaskArgs

    async def change(self, args: TaskArgs, team: Team, actor: str, context: ToolContext) -> str:
        team.record.news |= actor != LEAD
        return board.describe(board.claim(team, actor, args.id or None), full=True)


class UpdateArgs(BoardArgs):
    id: str
    status: TaskStatus | None = None
    owner: str | None = None
    depends_on: list[str] | None = Field(default=None, max_length=200)


class UpdateTask(TeamChange[UpdateArgs]):
    name = "update_task"
    description = "Complete, assign or change a task."
    args = UpdateArgs

    async def access(self, args: UpdateArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Task {args.id}: {args.status or 'change'}")

    async def change(self, args: UpdateArgs, team: Team, actor: str, context: ToolContext) -> str:
        task = board.update(team, actor, args.id, args.status, args.owner, args.depends_on)
        return board.describe(task)
