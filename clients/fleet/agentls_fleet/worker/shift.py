"""One worker's time with one run: from its last checkpoint until it ends or needs a person."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from temporalio.client import WorkflowHandle

from agentls_client import Agent, Client, hook
from agentls_client.transports import Transport
from agentls_fleet.checkpoint import Checkpoint, Checkpoints, CommandLog, Tally
from agentls_fleet.git import Moved
from agentls_fleet.state import Assignment, JobState, Outcome, Progress, Question
from agentls_fleet.worker import wording
from agentls_fleet.worker.asking import Asking
from agentls_fleet.worker.budget import Budget
from agentls_fleet.worker.clone import Clone
from agentls_fleet.worker.scrub import brief, without_keys
from agentls_fleet.workflow import JobWorkflow
from agentls_protocol import methods
from agentls_protocol.agents import AgentChanged, Options
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import HookCall, HookReply
from agentls_protocol.wire import Preset, WorkspaceRef

LOOK_SECONDS = 2
SAVE_SECONDS = 3600


class Superseded(Exception):
    """Another worker has saved the run."""


class Shift:
    _saved: Checkpoint
    _budget: Budget
    _agent: Agent
    _identity: Mapping[str, str]

    def __init__(
        self,
        assignment: Assignment,
        folder: Path,
        transport: Callable[[Mapping[str, str]], Transport],
        job: WorkflowHandle[JobWorkflow, JobState],
    ) -> None:
        self.progress = Progress(step="Cloning")
        self._assignment, self._job, self._run = assignment, assignment.job, assignment.run
        self._transport, self._workflow = transport, job
        self._clone = Clone(folder, self._run)
        self._checkpoints = Checkpoints.of(self._clone.git, assignment.job_id, self._job, self._run)
        self._asking = Asking(folder, self._run.decisions)
        self._saving = asyncio.Lock()
        self._end: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._files_are_work = False
        """Not while they are being restored, or `setup` or `check` is at them."""

    def stop(self, reason: Outcome | BaseException) -> None:
        """The first reason counts. With an `Outcome`, the work so far is saved."""
        if self._end.done():
            return
        if isinstance(reason, Outcome):
            self._end.set_result(reason)
        else:
            self._end.set_exception(reason)

    async def work(self) -> Outcome:
        opening = asyncio.create_task(self._open())
        await self._until_stopped(opening)
        if opening.cancelled():
            return self._end.result()
        opening.result()
        if self._saved.phase != "push" and (outcome := await self._with_agent()):
            return outcome
        return await self._push()

    async def _until_stopped(self, *tasks: asyncio.Task[None]) -> None:
        awaited: list[asyncio.Future[Any]] = [self._end, *tasks]
        try:
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
        finally:
            async with self._saving:  # A push that is cut short may or may not have landed.
                for task in tasks:
                    task.cancel()
            await asyncio.wait(tasks)

    async def _open(self) -> None:
        await self._clone.create()
        self._identity = await self._clone.git.identity()
        saved = await self._checkpoints.load("--tags")
        self._saved = saved or await self._clone.fetch()
        if self._saved.tally.retries != self._run.retries:
            self._saved.tally = Tally(retries=self._run.retries, usage_before=self._saved.usage)
        self._budget = Budget(self._assignment, self._saved, self._workflow)
        self.progress.usage = self._saved.usage
        if saved:
            await self._save()  # Shuts out the earlier worker, should it still be alive.
        elif not self._assignment.has_rivals:
            await self._clone.require_free_branch(self._saved.base)
        await self._clone.check_out(self._saved.base)

    async def _with_agent(self) -> Outcome | None:
        """None if the work is ready to be pushed."""
        env = {name: v for name, v in os.environ.items() if not name.startswith("TEMPORAL_")}
        transport, folder = self._transport({**env, **self._identity}), self._clone.git.folder
        async with Client(transport, roots=folder, cancel_on_exit=True) as client:
            client.on(methods.AGENT_EVENT, self._asking.observe)
            client.on(methods.AGENT_CHANGED, self._show_step)
            self._agent = await self._make_agent(client)
            try:
                tasks = [asyncio.create_task(self._steps()), asyncio.create_task(self._look())]
                await self._until_stopped(*tasks)
                await self._agent.cancel()
                errors = [task.exception() for task in tasks if not task.cancelled()]
                if failure := next(filter(None, errors), None):
                    self.stop(failure)
                if not self._end.done():
                    return None
                outcome = self._end.result()
                await self._save()
                return outcome
            finally:
                with suppress(AgentlsError):
                    await self._agent.cancel()
                    await self._agent.delete()

    async def _make_agent(self, client: Client) -> Agent:
        name, saved = self._job.profile, self._saved
        known = (await client.call(methods.PROFILE_LIST, WorkspaceRef())).profiles
        unconfined = any(one.name == name and one.policy == "allow_all" for one in known)
        policy: Preset | None = "workspace_only" if unconfined else None
        if saved.conversation:
            agent = await client.import_agent(saved.conversation, profile=name, policy=policy)
        else:
            title = f"{self._assignment.job_id} {self._run.name}"
            agent = await client.create(profile=name, policy=policy, name=title)
        told = wording.instructions(self._job)
        await agent.configure(Options(mode="auto", extra_instructions=told))
        gate = hook("before_request", timeout=SAVE_SECONDS)(self._before_request)
        return await client.attach(agent.id, hooks=[gate], on_approval=self._on_approval)

    async def _steps(self) -> None:
        job, saved = self._job, self._saved
        # Always on the first commit, so that it does the same on each worker.
        if job.setup and not (setup := await self._command("setup", job.setup)).passed:
            return self.stop(Outcome(status="failed", detail=f"setup failed: {setup.output}"))
        if saved.phase != "start":
            await self._clone.check_out(saved.head, saved.files)
        self._files_are_work = True
        news = self._run.decisions[saved.decisions_told :]
        prompt = {"start": job.prompt, "work": wording.resumed(news)}.get(saved.phase)
        while prompt is None or await self._turn(prompt):
            if not job.check or (check := await self._check(job.check)).passed:
                return await self._conclude()
            saved.tally.failed_checks += 1
            if saved.tally.failed_checks >= job.limits.checks:
                return self.stop(Outcome(status="failed", detail=f"check failed: {check.output}"))
            prompt = wording.check_failed(job, check.output)
        return None

    async def _turn(self, prompt: str) -> bool:
        turn_id = f"fleet-{uuid4().hex}"
        result = await self._agent.prompt(prompt, turn_id=turn_id, team=True)
        if result.status != "completed":
            detail = result.error.message if result.error else "It was cancelled on its worker."
            self.stop(Outcome(status=result.status, detail=detail))
        return not self._end.done()

    async def _check(self, command: str) -> CommandLog:
        await self._agent.cancel()  # Its background jobs could change what is checked.
        await self._save("check")
        return await self._command("check", command)

    async def _command(self, name: Literal["setup", "check"], command: str) -> CommandLog:
        self.progress.step = f"Running {name}"
        before, self._files_are_work = self._files_are_work, False
        try:
            async with self._clone.ignoring_new_files():
                ran = await self._agent.exec(command, timeout=self._job.limits.command)
        except AgentlsError as error:
            raise AgentlsError(error.kind, f"{name} did not run. {error.message}") from None
        self._files_are_work = before
        log = CommandLog(name=name, passed=ran.succeeded, output=without_keys(ran.output))
        self._saved.commands[name] = log
        return log

    async def _conclude(self) -> None:
        """Commits what the agent has not."""
        saved, clone = self._saved, self._clone
        async with self._saving:
            await self._take_stock()
            self._files_are_work = False
            if saved.files != await clone.tree_of(saved.head):
                message = wording.commit_message(self._job)
                head = await clone.git.commit(saved.files, [saved.head], message, self._identity)
                saved.head = head
        await self._save("push")

    async def _push(self) -> Outcome:
        saved, run = self._saved, self._run
        self.progress.step = "Pushing"
        if saved.head == saved.base:
            return Outcome(status="succeeded", detail="Nothing changed, so nothing was pushed.")
        await self._clone.require_no_new_pointer(saved.base, saved.head)
        if self._assignment.has_rivals:
            holder = await self._workflow.execute_update(JobWorkflow.claim_branch, run.name)
            if holder != run.name:
                return Outcome(status="succeeded", detail=f"{holder} took the branch first.")
        await self._clone.push(saved.head)
        return Outcome(status="succeeded", detail=f"Pushed {run.branch}", commit=saved.head)

    async def _before_request(self, _: HookCall) -> HookReply | None:
        try:
            if not self._end.done():
                self._saved.decisions_told = len(self._run.decisions)
                await self._save("work")
                if outcome := await self._budget.exceeded():
                    self.stop(outcome)
        except Exception as error:
            self.stop(error)
        return HookReply(deny="The run is stopping.") if self._end.done() else None

    async def _look(self) -> None:
        """Sub-agents spend, and time passes, between the agent's own requests."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            before = self._saved.usage.requests
            await self._count()
            cap = self._job.limits.run.seconds
            late = cap is not None and self._saved.tally.seconds >= cap
            busy = self._saved.usage.requests > before and await self._agent.descendants()
            if (late or busy) and (outcome := await self._budget.exceeded()):
                return self.stop(outcome)

    def _on_approval(self, approval: Approval) -> Answer | None:
        if not isinstance(found := self._asking.consider(approval), Question):
            return found
        self.stop(Outcome(status="waiting", detail=found.title, question=found))
        return None

    def _show_step(self, change: AgentChanged) -> None:
        if change.agent.step and not change.agent.parent_id:
            self.progress.step = brief(change.agent.step, 120)

    async def _count(self) -> None:
        self._budget.count((await self._agent.usage()).total)
        self.progress.usage = self._saved.usage

    async def _take_stock(self) -> None:
        saved = self._saved
        if self._files_are_work and saved.phase != "start":
            await self._count()
            saved.conversation = without_keys(await self._agent.export())
            saved.head, saved.files = await self._clone.snapshot()

    async def _save(self, phase: Literal["work", "check", "push"] | None = None) -> None:
        async def save() -> None:
            async with self._saving:
                self._saved.phase = phase or self._saved.phase
                await self._take_stock()
                try:
                    await self._checkpoints.save(self._saved)
                except Moved:
                    raise Superseded("Another worker has taken the run over.") from None

        await asyncio.shield(save())  # A cancelled turn cancels its hook.
