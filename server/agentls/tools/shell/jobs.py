"""Commands that go on in the background, such as a development server."""

import asyncio
import itertools
import time
from dataclasses import dataclass, field

from agentls.tools.base import ToolContext, ToolError, ToolResult
from agentls.tools.shell.command import Command
from agentls.tools.shell.questions import Questions

MAX_RUNNING_PER_AGENT = 4
MAX_RUNNING = 32
MAX_KEPT = 128
"""Past this, the oldest jobs that have ended are forgotten, with their unread output."""


@dataclass(frozen=True, slots=True)
class Job:
    agent_id: str
    number: int
    command: Command
    task: asyncio.Task[ToolResult]
    started_at: float = field(default_factory=time.time)


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[int, Job] = {}
        self._numbers = itertools.count(1)
        self.questions = Questions()

    @property
    def running(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.task.done()]

    def start(self, agent_id: str, command: Command, timeout: float) -> Job:
        running = self.running
        own = [str(job.number) for job in running if job.agent_id == agent_id]
        if len(own) >= MAX_RUNNING_PER_AGENT:
            raise ToolError(f"Jobs {', '.join(own)} are running, which is the limit. Stop one.")
        if len(running) >= MAX_RUNNING:
            raise ToolError(f"{MAX_RUNNING} jobs are running, which is the limit for all agents.")
        if len(self._jobs) >= MAX_KEPT:
            del self._jobs[next(job.number for job in self._jobs.values() if job.task.done())]
        task = asyncio.create_task(command.run(timeout, stream=None))
        job = Job(agent_id, next(self._numbers), command, task)
        self._jobs[job.number] = job
        return job

    def get(self, agent_id: str, number: int) -> Job:
        job = self._jobs.get(number)
        if job is None or job.agent_id != agent_id:
            known = ", ".join(str(job.number) for job in self._of(agent_id)) or "none"
            raise ToolError(f"There is no job {number}. Your jobs: {known}.")
        return job

    async def read(self, job: Job, wait: float, context: ToolContext) -> ToolResult:
        """The output since the last read. A job that has ended is then forgotten."""
        async with self.questions.through(context):
            await asyncio.wait([job.task], timeout=wait)
        return self._report(job)

    def _report(self, job: Job) -> ToolResult:
        if job.task.done():
            self._jobs.pop(job.number, None)
            if not job.task.cancelled():
                result = job.task.result()
                return ToolResult(f"{result.text}\n[Job {job.number} has ended]", result.is_error)
        state = "was stopped" if job.task.done() else "is running"
        text = job.command.output.take().removesuffix("\n") or "(no new output)"
        links = {} if job.task.done() else job.command.urls
        notes = [
            *job.command.withheld.notes(text, failed=False),
            *job.command.hosts.take_notes(),
            *(f"The user reaches its port {port} at {url}" for port, url in links.items()),
            f"Job {job.number} {state}",
        ]
        return ToolResult("\n".join([text, *(f"[{note}]" for note in notes)]))

    async def stop(self, job: Job) -> ToolResult:
        await self._end([job])
        return self._report(job)

    async def stop_for_user(self, job: Job) -> None:
        """It stays known, so that the model can read its output and learn that it was stopped."""
        job.task.cancel()
        await asyncio.wait([job.task])

    async def stop_all(self, agent_id: str) -> None:
        await self._end(self._of(agent_id))

    async def aclose(self) -> None:
        await self._end(list(self._jobs.values()))

    def _of(self, agent_id: str) -> list[Job]:
        return [job for job in self._jobs.values() if job.agent_id == agent_id]

    async def _end(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._jobs.pop(job.number, None)
            job.task.cancel()
        await asyncio.gather(*(job.task for job in jobs), return_exceptions=True)
