"""Commands outside a turn: agents' background jobs, and a client's own."""

from dataclasses import dataclass

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.registry import Registry
from agentls.supervisor.scripting.client_commands import ClientCommands
from agentls.tools.shell.jobs import Job, Jobs
from agentls_protocol import jobs, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty


@dataclass
class JobHandlers:
    _jobs: Jobs
    _registry: Registry
    _commands: ClientCommands

    @handles(methods.AGENT_EXEC)
    async def execute(self, session: Session, params: jobs.ExecParams) -> jobs.Executed:
        return await self._commands.run(await session.agent(params.agent_id), params, session.hello)

    @handles(methods.JOB_LIST)
    async def list_jobs(self, session: Session, params: jobs.JobQuery) -> jobs.Jobs:
        found = [job for job in self._jobs.running if job.command.workspace in session.workspaces]
        if params.agent_id is not None:
            family = await self._registry.family_ids(await session.agent(params.agent_id))
            found = [job for job in found if job.agent_id in family]
        return jobs.Jobs(jobs=[_described(job) for job in found])

    @handles(methods.JOB_STOP)
    async def stop(self, session: Session, params: jobs.JobRef) -> Empty:
        family = await self._registry.family_ids(await session.agent(params.agent_id))
        for job in self._jobs.running:
            if job.number == params.job and job.agent_id in family:
                await self._jobs.stop_for_user(job)
                return Empty()
        raise AgentlsError("not_found", f"This agent has no running job {params.job}.")


def _described(job: Job) -> jobs.Job:
    return jobs.Job(
        agent_id=job.agent_id,
        job=job.number,
        command=job.command.text,
        started_at=job.started_at,
        urls=list(job.command.urls.values()),
    )
