"""run_command: a shell command, in the foreground or as a job."""

import asyncio
import os
from pathlib import Path

from pydantic import Field, PrivateAttr

from agentls.policy.access import Access
from agentls.policy.environment import is_provider_key
from agentls.policy.lending import Lent
from agentls.system.shell import command_shell
from agentls.tools.base import Args, ToolContext, ToolError, ToolResult, TypedTool
from agentls.tools.masked import refuse_marks
from agentls.tools.shell.command import Command
from agentls.tools.shell.jobs import Jobs

MAX_COMMAND_BYTES = 100_000
DEFAULT_SECONDS = 120
MAX_SECONDS = 24 * 3600
FIRST_LOOK_SECONDS = 1
MAX_TITLE_CHARS = 100
MAX_SECRETS = 4
"""For one call, so that the question to the user names each."""


class RunCommandArgs(Args):
    command: str
    cwd: str | None = Field(default=None, description="Its folder; the first root by default")
    timeout: float | None = Field(
        default=None, description=f"Seconds; {DEFAULT_SECONDS} by default"
    )
    background: bool = Field(
        default=False, description="For servers and watchers: go on as a job, for read_job"
    )
    unsandboxed: bool = Field(default=False, description="Only if the sandbox is in the way; asks")
    secrets: list[str] = Field(
        default=[],
        max_length=MAX_SECRETS,
        description="Hidden files or variables that it needs; asks",
    )
    _judged: Access = PrivateAttr()


class RunCommand(TypedTool[RunCommandArgs]):
    name = "run_command"
    description = (
        f"Run a {'bash' if command_shell().is_bash else 'PowerShell'} command. "
        "Each call has a new shell: cd and variables do not last, and what it "
        "leaves running is ended. It has no input or terminal, so pass flags that avoid prompts "
        "and editors. Long output is cut and saved to a file. To read, search or edit files, "
        "prefer the file tools."
    )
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
        refuse_marks(args.command)
        line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in args.command.strip())
        title = f"Run {line[:MAX_TITLE_CHARS]}{'…' if len(line) > MAX_TITLE_CHARS else ''}"
        if folder := await _folder(args.cwd, context):
            title = f"In {context.files.show(folder)}, r{title[1:]}"
        wanted = [_secret(name, context) for name in dict.fromkeys(args.secrets)]
        args._judged = Access(
            self.name,
            self.kind,
            title,
            command=args.command,
            cwd=folder,
            unsandboxed=args.unsandboxed and not context.policy.external,
            secret_files=tuple(path for path in wanted if isinstance(path, Path)),
            variables=tuple(name for name in wanted if isinstance(name, str)),
        )
        return args._judged

    async def run(self, args: RunCommandArgs, context: ToolContext) -> ToolResult:
        lent = Lent.of(args._judged, await context.grants(), context.config.workspace)
        command = Command(
            args.command,
            context,
            lent,
            self._jobs.questions,
            unsandboxed=args._judged.unsandboxed,
            background=args.background,
            cwd=await _folder(args.cwd, context),
        )
        if not args.background:
            async with self._jobs.questions.through(context):
                return await command.run(args.timeout or DEFAULT_SECONDS, context.output)
        job = self._jobs.start(context.agent_id, command, args.timeout or MAX_SECONDS)
        started = asyncio.create_task(command.started.wait())
        try:
            await asyncio.wait([started, job.task], return_when=asyncio.FIRST_COMPLETED)
            return await self._jobs.read(job, FIRST_LOOK_SECONDS, context)
        except asyncio.CancelledError:
            await self._jobs.stop(job)
            raise
        finally:
            started.cancel()


async def _folder(given: str | None, context: ToolContext) -> Path | None:
    """None for the first root."""
    files, hidden = context.files, context.policy.hidden("run_command")
    if not given or (path := files.resolve(given)) == files.roots[0]:
        return None
    content = None if hidden and hidden(path) else (await files.view.read(path)).content
    if not content or not content.is_folder:
        raise ToolError(f"cwd: {files.show(path)} is not a folder that commands can enter.")
    return path


def _secret(given: str, context: ToolContext) -> Path | str | None:
    """A file or a variable's name. None for one that commands get anyway."""
    name, settings = given.strip().removeprefix("$"), context.config.settings
    if name in context.env:
        if name in context.policy.environment(context.env):
            return None
        if is_provider_key(name, settings):
            raise ToolError(f"{name} is a provider's key. Only the profile's sandbox.env gives it.")
        return name
    path = context.files.resolve(given, follow=False)
    if not os.path.isfile(path):
        raise ToolError(f"secrets: {given[:200]} is neither a file nor a variable that is set.")
    return path if context.files.is_secret(path) else None
