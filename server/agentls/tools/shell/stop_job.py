"""stop_job: end a background command and all that it started."""

from agentls.tools.base import Args, ToolContext, ToolResult, TypedTool
from agentls.tools.shell.jobs import Jobs


class StopJobArgs(Args):
    job: int


class StopJob(TypedTool[StopJobArgs]):
    name = "stop_job"
    description = "Stop a background job and all that it started."
    args = StopJobArgs

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    async def run(self, args: StopJobArgs, context: ToolContext) -> ToolResult:
        return await self._jobs.stop(self._jobs.get(context.agent_id, args.job))
