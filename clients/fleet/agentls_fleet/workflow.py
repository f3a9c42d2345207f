"""A job as a Temporal workflow. Temporal replays it, so it must do the same thing each time."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, TimeoutError

from agentls_fleet.state import (
    UNDER_WAY,
    Answer,
    Assignment,
    JobState,
    Outcome,
    Retry,
    Run,
    Spent,
    cap_reached,
)

WORKFLOW, ACTIVITY = "AgentlsJob", "AgentlsRun"
MAX_HANDOVERS = 10
# Temporal ends a workflow at 51,200 events or 50 MB.
MAX_EVENTS, MAX_BYTES = 25_000, 20 * 2**20


@workflow.defn(name=WORKFLOW)
class JobWorkflow:
    @workflow.init
    def __init__(self, state: JobState) -> None:
        self._state = state
        self._runs = {run.name: run for run in state.runs}
        self._active: dict[str, workflow.ActivityHandle[Outcome]] = {}
        self._stops: dict[str, Outcome] = {}
        """How each active run ends that was told to stop."""
        self._changed = False

    @workflow.run
    async def run(self, _: JobState) -> JobState:
        state = self._state
        while True:
            self._changed = False
            self._collect()
            if state.spent:
                self._stop(state.runs, Outcome(status="limited", detail=cap_reached(state.job)))
            if state.over:
                return state
            if not _history_is_long():
                queued = [run for run in state.runs if run.status == "queued"]
                for run in queued[: state.job.parallel - len(self._active)]:
                    self._start(run)
            elif not self._active:
                workflow.continue_as_new(state)
            try:
                await workflow.wait_condition(
                    lambda: self._changed or any(one.done() for one in self._active.values())
                )
            except asyncio.CancelledError:  # From Temporal's own tools.
                self.cancel([])

    @workflow.query
    def state(self) -> JobState:
        return self._state

    @workflow.signal
    def cancel(self, names: list[str]) -> None:
        runs = [run for run in self._state.runs if not names or run.name in names]
        self._stop(runs, Outcome(status="cancelled"))
        self._changed = True

    @workflow.signal
    def retry(self, wish: Retry) -> None:
        self._state.retry(wish)
        self._changed = True

    @workflow.signal
    def answer(self, answer: Answer) -> None:
        run = self._runs.get(answer.run)
        if run and run.question and run.question.key == answer.decision.key:
            run.decisions.append(answer.decision)
            run.status, run.detail, run.question = "queued", "", None
            self._changed = True

    @workflow.update
    def spend(self, spent: Spent) -> bool:
        """Whether the job has money left."""
        run = self._runs[spent.run]
        run.usage = max(run.usage, spent.usage, key=lambda usage: usage.cost or 0)
        self._changed = True
        return not self._state.spent

    @workflow.update
    def claim_branch(self, name: str) -> str:
        """The run that may push: the first to ask."""
        run = self._runs[name]
        holder = next((one for one in self._state.rivals(run) if one.holds_branch), run)
        holder.holds_branch = True
        return holder.name

    def _start(self, run: Run) -> None:
        state = self._state
        own = [repo for repo in state.job.repos if repo.url == run.url][:1]
        run.status = "running"
        self._active[run.name] = workflow.start_activity(
            ACTIVITY,
            Assignment(
                job_id=state.job_id,
                job=state.job.model_copy(update={"repos": own}),
                run=run,
                has_rivals=bool(state.rivals(run)),
            ),
            result_type=Outcome,
            activity_id=run.name,
            start_to_close_timeout=timedelta(days=7),
            heartbeat_timeout=timedelta(seconds=state.job.limits.heartbeat),
            retry_policy=RetryPolicy(
                maximum_attempts=MAX_HANDOVERS, maximum_interval=timedelta(minutes=1)
            ),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )

    def _collect(self) -> None:
        for name in [name for name, activity in self._active.items() if activity.done()]:
            outcome, stop = _outcome_of(self._active.pop(name)), self._stops.pop(name, None)
            if stop and outcome.status != "succeeded":
                outcome = stop.model_copy(update={"usage": outcome.usage})
            _settle(self._runs[name], outcome)

    def _stop(self, runs: list[Run], outcome: Outcome) -> None:
        for run in runs:
            if run.name not in self._active:
                if run.status in UNDER_WAY:
                    _settle(run, outcome)
            elif run.name not in self._stops:
                self._stops[run.name] = outcome
                self._active[run.name].cancel()


def _settle(run: Run, outcome: Outcome) -> None:
    run.status, run.detail = outcome.status, outcome.detail
    run.commit, run.question = outcome.commit, outcome.question
    run.holds_branch = run.holds_branch and outcome.status == "succeeded"
    run.usage = max(outcome.usage or run.usage, run.usage, key=lambda usage: usage.cost or 0)


def _outcome_of(activity: workflow.ActivityHandle[Outcome]) -> Outcome:
    try:
        return activity.result()
    except asyncio.CancelledError:
        return Outcome(status="cancelled")
    except ActivityError as error:
        cause = "Its worker fell silent." if isinstance(error.cause, TimeoutError) else error.cause
        return Outcome(status="failed", detail=f"No worker could finish it. {cause}")


def _history_is_long() -> bool:
    info = workflow.info()
    events, size = info.get_current_history_length(), info.get_current_history_size()
    return events > MAX_EVENTS or size > MAX_BYTES
