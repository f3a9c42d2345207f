"""Holds a run to its job's limits. The daemon never hears of them, so they lift none of its own."""

import time

from temporalio.client import WorkflowHandle

from agentls_fleet.checkpoint import Checkpoint
from agentls_fleet.state import Assignment, JobState, Outcome, Spent, cap_reached
from agentls_fleet.workflow import JobWorkflow
from agentls_protocol.usage import Usage

REPORTS_PER_JOB = 2000
"""A run reports each such part of the cap, which bounds the job's history."""
_NO_PRICE = (
    "The job has a cap in money, but the price of the model is not known. Give one under `models` "
    "in the workers' config.yaml."
)


class Budget:
    def __init__(
        self, assignment: Assignment, saved: Checkpoint, job: WorkflowHandle[JobWorkflow, JobState]
    ) -> None:
        self._assignment, self._saved, self._job = assignment, saved, job
        self._usage_before = saved.usage
        self._began = time.monotonic() - saved.tally.seconds
        self._reported = assignment.run.usage.cost or 0

    def count(self, here: Usage) -> None:
        """With all that this worker has spent on the run."""
        self._saved.usage = self._usage_before + here
        self._saved.tally.seconds = time.monotonic() - self._began

    async def exceeded(self) -> Outcome | None:
        job, usage, tally = self._assignment.job, self._saved.usage, self._saved.tally
        limits, before, cost = job.limits, tally.usage_before, usage.cost or 0
        if (limits.cost or limits.run.cost) and _unpriced(usage) > _unpriced(before):
            return Outcome(status="failed", detail=_NO_PRICE)
        if limits.cost and cost - self._reported >= limits.cost / REPORTS_PER_JOB:
            spent = Spent(run=self._assignment.run.name, usage=usage)
            if not await self._job.execute_update(JobWorkflow.spend, spent):
                return Outcome(status="limited", detail=cap_reached(job))
            self._reported = cost
        used = {
            "cost": cost - (before.cost or 0),
            "tokens": usage.tokens - before.tokens,
            "requests": usage.requests - before.requests,
            "seconds": tally.seconds,
        }
        for name, cap in limits.run:
            if cap is not None and used[name] >= cap:
                detail = f"The run reached its limit of {cap:,.10g} (limits.run.{name})."
                return Outcome(status="limited", detail=detail)
        return None


def _unpriced(usage: Usage) -> int:
    return usage.requests if usage.cost is None else usage.unpriced_requests or 0
