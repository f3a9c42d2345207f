"""Starts, reads and controls the jobs of one Temporal namespace."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from agentls_fleet.state import UNSUCCESSFUL, Answer, Decision, JobState, Progress, Retry, Run
from agentls_fleet.workflow import WORKFLOW, JobWorkflow
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Wire

POLL_SECONDS = 1
MAX_LISTED = 100
PATIENCE = timedelta(seconds=15)
_PASSING = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.FAILED_PRECONDITION,
)


class Listed(Wire):
    job_id: str
    over: bool
    started_at: float


@dataclass
class Fleet:
    client: Client

    async def start(self, state: JobState, queue: str) -> None:
        await self.client.start_workflow(JobWorkflow.run, state, id=state.job_id, task_queue=queue)

    async def is_running(self, job_id: str) -> bool:
        return (await self._describe(job_id)).status == WorkflowExecutionStatus.RUNNING

    async def jobs(self) -> list[Listed]:
        """The latest first."""
        found: dict[str, Listed] = {}
        async for one in self.client.list_workflows(f"WorkflowType='{WORKFLOW}'", limit=1000):
            started = one.start_time.timestamp()
            if one.id not in found or found[one.id].started_at < started:
                over = one.status != WorkflowExecutionStatus.RUNNING
                found[one.id] = Listed(job_id=one.id, over=over, started_at=started)
        return sorted(found.values(), key=lambda job: -job.started_at)[:MAX_LISTED]

    async def resolve(self, given: str) -> str:
        """A job's id, or `last`."""
        if given != "last":
            return given
        if not (jobs := await self.jobs()):
            raise AgentlsError("invalid_params", "There is no job yet.")
        return jobs[0].job_id

    async def state(self, job_id: str) -> JobState:
        described = await self._describe(job_id)
        handle = self.client.get_workflow_handle_for(JobWorkflow.run, job_id)
        if described.status == WorkflowExecutionStatus.COMPLETED:
            return await handle.result()
        if described.history_length <= 2:  # No worker has seen it, so none could tell of it.
            first = await anext(handle.fetch_history_events())
            given = first.workflow_execution_started_event_attributes.input.payloads
            state: JobState = (await self.client.data_converter.decode(given, [JobState]))[0]
            for run in state.runs:
                if run.status == "queued":
                    run.detail = f"No worker is on the queue {described.task_queue} yet."
            return state
        try:
            state = await handle.query(JobWorkflow.state, rpc_timeout=PATIENCE)
        except RPCError as error:
            if error.status not in _PASSING:
                raise
            message = f"No worker answers on the queue {described.task_queue}."
            raise AgentlsError("timeout", f"{message} Start one: agentls fleet worker") from None
        if described.status == WorkflowExecutionStatus.RUNNING:
            await self._add_progress(state, described)
        else:
            for run in state.runs:
                if run.status != "succeeded" and run.status not in UNSUCCESSFUL:
                    run.status, run.detail = "cancelled", "The job was ended in Temporal."
        return state

    async def watch(self, job_id: str) -> AsyncIterator[JobState | str]:
        """Its state until it is over; while that cannot be had, the reason."""
        while True:
            try:
                yield (state := await self.state(job_id))
                if state.over:
                    return
            except RPCError as error:
                if error.status not in _PASSING:
                    raise
                yield "The Temporal server does not answer."
            except AgentlsError as error:
                if error.kind != "timeout":
                    raise
                yield error.message
            await asyncio.sleep(POLL_SECONDS)

    async def cancel(self, job_id: str, runs: list[str]) -> None:
        """Without `runs`, all of them. Temporal keeps the wish until a worker takes it."""
        await self._describe(job_id)
        with suppress(_Closed):
            await self._signal(job_id, "cancel", runs)

    async def retry(self, state: JobState, runs: list[str], cost: float | None) -> list[str]:
        """Gives the runs that go on."""
        chosen = [state.run(name) for name in runs] or state.runs
        wish = Retry(runs=[run.name for run in chosen if run.status in UNSUCCESSFUL], cost=cost)
        if not wish.runs:
            raise AgentlsError("conflict", "No such run has failed, met a limit or been cancelled.")
        state.retry(wish)
        if state.spent:
            raise AgentlsError("limit", "The job has spent its money. Raise its cap with --cost.")
        try:
            await self._signal(state.job_id, "retry", wish)
        except _Closed:
            (state := await self.state(state.job_id)).retry(wish)
            await self.start(state, (await self._describe(state.job_id)).task_queue)
        return wish.runs

    async def answer(self, job_id: str, run: Run, *, allow: bool, text: str) -> None:
        if not (asked := run.question):
            raise AgentlsError("conflict", f"{run.name} waits for nobody.")
        if asked.kind == "question" and allow and not text:
            raise AgentlsError("invalid_params", f"{run.name} asks a question. Use --answer.")
        decision = Decision(key=asked.key, title=asked.title, allow=allow, text=text)
        await self._signal(job_id, "answer", Answer(run=run.name, decision=decision))

    async def _signal(self, job_id: str, name: str, argument: object) -> None:
        try:
            await self.client.get_workflow_handle(job_id).signal(name, argument)
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                raise _Closed("conflict", f"{job_id} is over.") from None
            raise

    async def _describe(self, job_id: str) -> WorkflowExecutionDescription:
        try:
            described = await self.client.get_workflow_handle(job_id).describe()
            if described.workflow_type == WORKFLOW:
                return described
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
        message = f"There is no job `{job_id}`. `agentls fleet status` lists them."
        raise AgentlsError("invalid_params", message)

    async def _add_progress(self, state: JobState, described: WorkflowExecutionDescription) -> None:
        runs = {run.name: run for run in state.runs if run.status == "running"}
        for activity in described.raw_description.pending_activities:
            if not (run := runs.get(activity.activity_id)):
                continue
            if not activity.HasField("last_started_time"):
                run.status, run.detail = "queued", activity.last_failure.message
                continue
            run.worker = activity.last_worker_identity or None
            if beats := activity.heartbeat_details.payloads:
                (progress,) = await self.client.data_converter.decode(beats, [Progress])
                run.detail, run.usage = progress.step, progress.usage or run.usage


class _Closed(AgentlsError):
    """The workflow has ended."""
