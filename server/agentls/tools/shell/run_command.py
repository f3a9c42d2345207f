"""run_command: a shell command, in the foreground or as a job."""

import asyncio
from typing import Annotated

from pydantic import Field

from agentls.policy.access import Access
from agentls.tools.base import Args, ToolContext, ToolError, ToolResult, TypedTool
from agentls.tools.shell.command import Command
from agentls.tools.shell.jobs import Jobs

MAX_COMMAND_BYTES = 100_000
DEFAULT_SECONDS = 120
MAX_SECONDS = 24 * 3600
FIRST_LOOK_SECONDS = 1
MAX_TITLE_CHARS = 100


class RunCommandArgs(Args):
    command: str
    timeout: Annotated[float | None, Field(description="Seconds")] = None
    background: bool = False
    unsandboxed: Annotated[bool, Field(description="For network or git writes; asks")] = False


class RunCommand(TypedTool[RunCommandArgs]):
    name = "run_command"
    description = "Run a bash command in the workspace."
    kind = "command"
    args = RunCommandArgs

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    async def access(self, args: RunCommandArgs, context: ToolContext) -> Access:
        encoded = args.command.encode(errors="replace")
        if not args.command.strip() or "\0" in args.command or encoded.decode() != args.command:
            raise ToolError("command must be text, not empty and with no NUL character.")
        if len(encoded) > MAX_COMMAND_BYTES:
            raise ToolError(f"command is over {MAX_COMMAND_BYTES:,} bytes. Put it in a file.")
        if args.timeout is not None and not 0 < args.timeout <= MAX_SECONDS:
            raise ToolError(f"timeout is in seconds, above 0 and at most {MAX_SECONDS}.")
        line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in args.command.strip())
        title = f"Run {line[:MAX_TITLE_CHARS]}{'…' if len(line) > MAX_TITLE_CHARS else ''}"
        return Access(
            self.name, self.kind, title, command=args.command, unsandboxed=args.unsandboxed
        )

    async def run(self, args: RunCommandArgs, context: ToolContext) -> ToolResult:
        command = Command(
            args.command, context, unsandboxed=args.unsandboxed, background=args.background
        )
        if not args.background:
            return await command.run(args.timeout or DEFAULT_SECONDS, context.output)
        job = self._jobs.start(context.agent_id, command, args.timeout or MAX_SECONDS)
        started = asyncio.create_task(command.started.wait())
        try:
            await asyncio.wait([started, job.task], return_when=asyncio.FIRST_COMPLETED)
            return await self._jobs.read(job, FIRST_LOOK_SECONDS)
        except asyncio.CancelledError:
            await self._jobs.stop(job)
            raise
        finally:
            started.cancel()
