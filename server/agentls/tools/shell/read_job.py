"""read_job: what a background command has printed."""

from typing import Annotated

from pydantic import Field

from agentls.tools.base import Args, ToolContext, ToolResult, TypedTool
from agentls.tools.shell.jobs import Jobs

MAX_WAIT_SECONDS = 600


class ReadJobArgs(Args):
    job: int
    wait: Annotated[
        float, Field(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for its end")
    ] = 0


class ReadJob(TypedTool[ReadJobArgs]):
    name = "read_job"
    description = "Read what a background job has printed since the last read, and its state."
    kind = "read"
    args = ReadJobArgs

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    async def run(self, args: ReadJobArgs, context: ToolContext) -> ToolResult:
        job = self._jobs.get(context.agent_id, args.job)
        return await self._jobs.read(job, args.wait, context)
