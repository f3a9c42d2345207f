"""Takes runs from a task queue. Temporal retries the run if its activity raises."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from temporalio import activity
from temporalio.client import Client as Temporal
from temporalio.exceptions import ApplicationError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from agentls_client import Client, daemon
from agentls_client.transports import Transport
from agentls_fleet.git import GitError, Refused
from agentls_fleet.state import Assignment, Outcome
from agentls_fleet.worker.folders import abandoned, work_folder
from agentls_fleet.worker.scrub import brief
from agentls_fleet.worker.shift import Shift, Superseded
from agentls_fleet.workflow import ACTIVITY, JobWorkflow
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Wire

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1
GIT_TRIES = 3
_WORKER_FAULTS = ("disconnected", "storage", "version_mismatch")


class WorkerSettings(Wire):
    slots: int = 4
    model: str | None = None
    sandbox: Literal["auto", "external"] | None = None
    config: str | None = None

    def transport(self, env: Mapping[str, str]) -> Transport:
        return daemon(env=env, model=self.model, sandbox=self.sandbox, config=self.config)


class Note(Wire):
    """For the worker's own log."""

    status: str
    job_id: str | None = None
    run: str | None = None
    detail: str = ""


@dataclass
class Service:
    _temporal: Temporal
    _settings: WorkerSettings
    _tell: Callable[[Note], None]

    async def serve(self, queue: str, until: Callable[[], Awaitable[object]]) -> None:
        """At the end, the runs are saved and handed to other workers."""
        await self._tidy()
        worker = Worker(
            self._temporal,
            task_queue=queue,
            workflows=[JobWorkflow],
            activities=[self._take],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=self._settings.slots,
            max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
            disable_eager_activity_execution=True,
        )
        async with worker:
            self._tell(Note(status="ready", detail=f"Taking runs from the queue {queue}"))
            await until()

    async def _tidy(self) -> None:
        for folder in abandoned():
            with suppress(AgentlsError):
                async with Client(self._settings.transport(os.environ), roots=folder) as client:
                    for info in await client.agents():
                        if not info.parent_id:
                            await client.agent(info.agent_id).cancel()
                            await client.agent(info.agent_id).delete()

    @activity.defn(name=ACTIVITY)
    async def _take(self, assignment: Assignment) -> Outcome:
        def tell(status: str, detail: str = "") -> None:
            job_id, run = assignment.job_id, assignment.run.name
            self._tell(Note(status=status, job_id=job_id, run=run, detail=detail))

        tell("running")
        try:
            outcome = await self._see_through(assignment)
        except Exception as error:
            if not isinstance(error, GitError | Superseded | AgentlsError | OSError):
                logger.exception("A run broke off")
            tell("queued", cause := brief(str(error) or repr(error)))
            raise ApplicationError(cause) from None
        outcome.detail = brief(outcome.detail)
        tell(outcome.status, outcome.detail)
        return outcome

    async def _see_through(self, assignment: Assignment) -> Outcome:
        job = self._temporal.get_workflow_handle_for(JobWorkflow.run, assignment.job_id)
        async with work_folder() as folder:
            shift = Shift(assignment, folder, self._settings.transport, job)
            working = asyncio.create_task(_outcome_of(shift))
            while not working.done():
                try:
                    activity.heartbeat(shift.progress)
                    await asyncio.wait([working], timeout=BEAT_SECONDS)
                except asyncio.CancelledError:
                    shift.stop(_why_cancelled())
        outcome = working.result()
        if outcome.status == "queued":
            raise Superseded(outcome.detail)
        outcome.usage = shift.progress.usage
        return outcome


async def _outcome_of(shift: Shift) -> Outcome:
    try:
        return await shift.work()
    except GitError as error:
        if not isinstance(error, Refused) and activity.info().attempt < GIT_TRIES:
            raise
        return Outcome(status="failed", detail=str(error))
    except AgentlsError as error:
        if error.kind in _WORKER_FAULTS:
            raise
        return Outcome(status="failed", detail=error.message)


def _why_cancelled() -> Outcome | Superseded:
    why = activity.cancellation_details()
    if why and (why.not_found or why.timed_out):
        return Superseded("Temporal has given the run to another worker.")
    if why and why.cancel_requested:
        return Outcome(status="cancelled")
    return Outcome(status="queued", detail="Its worker left.")
