"""Decides when one trigger runs: after the debounce, when it is free, and within its caps."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from agentls.sandbox.probe import SandboxProbe
from agentls.store.database import Database
from agentls.supervisor.agent import Agent
from agentls.system.leases import Leases
from agentls.system.tasks import Tasks
from agentls.system.waking import Signal, wait_for_news
from agentls.triggers.backlog import Backlog, Batch
from agentls.triggers.briefing import briefing, cause
from agentls.triggers.caps import HOUR, Block, run_block
from agentls.triggers.chains import Chains, is_own
from agentls.triggers.feed import RETRY_SECONDS
from agentls.triggers.rule import Rule
from agentls.triggers.run import Launcher, Run
from agentls.triggers.sieve import Sieve
from agentls.triggers.store import Records, StoredRun
from agentls.turn.turn import Turn
from agentls.workspace.service import FileService
from agentls_protocol.errors import AgentlsError

MIN_INTERVAL_SECONDS = 1.0
RECHECK_SECONDS = 2.0
"""For what another process may change."""
MAX_SLEEP_SECONDS = 60.0
"""Timers stand still while the machine sleeps."""
ELSEWHERE = "Another agentls process runs this trigger."

logger = logging.getLogger(__name__)


class Site(Protocol):
    """What a runner needs of its workspace."""

    path: Path
    chains: Chains

    @property
    def waits_for_git(self) -> bool: ...

    async def catch_up(self) -> None: ...

    def say_once(self, message: str, seconds: float = ...) -> bool: ...

    def unsay(self, prefix: str) -> None: ...

    def announce(self, runner: "Runner") -> None: ...


class Runner:
    def __init__(
        self,
        db: Database,
        leases: Leases,
        files: FileService,
        sandbox: SandboxProbe,
        launcher: Launcher,
        tasks: Tasks,
        signal: Signal,
        workspace: Site,
        rule: Rule,
    ) -> None:
        self.rule = rule
        self.backlog = Backlog()
        self.records = Records(db, workspace.path, rule.id)
        self.run: Run | None = None
        self._lease = f"trigger {workspace.path.as_uri()} {rule.id}"
        self._leases, self._files, self._sandbox = leases, files, sandbox
        self._launcher, self._tasks, self._signal = launcher, tasks, signal
        self._workspace = workspace
        self._wake = asyncio.Event()
        self._starting = asyncio.Lock()
        self._serving: asyncio.Task[None] | None = None
        self._not_before = 0.0
        self._interval_from = 0.0
        self.update(rule)

    def update(self, rule: Rule) -> None:
        self.rule, self._not_before = rule, 0.0
        if not rule.active:
            self.stop()
        elif not self._serving:
            self._leases.acquire(self._lease)
            self._serving = self._tasks.spawn(self._serve())
        self.wake()

    def stop(self) -> None:
        """A run that has begun goes on."""
        if self._serving:
            self._serving.cancel()
        self._serving, self.backlog = None, Backlog()
        self._release()

    def wake(self) -> None:
        self._wake.set()

    async def sieve(self, rule: Rule | None = None) -> Sieve:
        return Sieve(self._files, rule or self.rule, await self._sandbox.result())

    @property
    def runs_elsewhere(self) -> bool:
        return self._leases.held_elsewhere(self._lease)

    async def status_of(self, run: StoredRun) -> str:
        if run.status:
            return run.status
        agent = await self._launcher.agent_of(run)
        return "running" if agent and agent.status != "interrupted" else "interrupted"

    async def busy_agent(self) -> Agent | None:
        """That of the last run, if the next must wait for it."""
        for last in await self.records.last_runs(1):
            if (agent := await self._launcher.agent_of(last)) and self._occupied(agent):
                turn = agent.progress.turn
                if self.rule.trigger.agent == "continue" or (turn and turn.trigger):
                    return agent
        return None

    async def fire(self, rule: Rule, paths: Sequence[Path]) -> str:
        """By hand, even if it is paused. Returns the agent's id."""
        await self._workspace.catch_up()
        async with self._starting:
            if self.run and not await self.busy_agent():
                await self._signal.until(lambda: not self.run)  # It is being wound up.
            if agent := await self.busy_agent():
                message = f"{rule.id} is still running, as {agent.id}. Wait for it, or cancel it."
                raise AgentlsError("agent_busy", message)
            if block := await run_block(self.records, rule.trigger.caps):
                raise AgentlsError("limit", f"{rule.id}: {block.message}")
            if not self._leases.acquire(self._lease):
                raise AgentlsError("conflict", f"{rule.id}: {ELSEWHERE} Fire it there.")
            try:
                batch, sieve = await self._take(rule)
                chosen = [path for path in paths if not sieve.hides(path)]
                return await self._start(batch, sieve, "by hand", chosen)
            finally:
                self._release()

    def tell_of(self, block: Block) -> None:
        seconds = max(block.until - time.time(), HOUR)
        if self._workspace.say_once(f"{self.rule.id}: {block.message}", seconds):
            self._workspace.announce(self)

    async def _serve(self) -> None:
        last = await self.records.last_runs(1)
        self._interval_from = last[0].started_at if last else await self.records.first_seen()
        while True:
            if (seconds := self._seconds_to_go()) is None or seconds > 0:
                await wait_for_news(self._wake, None, seconds and min(seconds, MAX_SLEEP_SECONDS))
                continue
            # Without the lease it queues nothing, or it would repeat runs when it takes over.
            if self._leases.acquire(self._lease):
                await self._until_free()
            await self._workspace.catch_up()
            if self._workspace.waits_for_git:
                self._not_before = time.time() + RETRY_SECONDS
            elif (seconds := self._seconds_to_go()) is not None and seconds <= 0:
                # Shielded: a client that leaves just now must not leave half a run behind.
                await asyncio.shield(self._tasks.spawn(self._attempt()))

    def _seconds_to_go(self) -> float | None:
        due = self.backlog.due_at(self.rule.trigger.debounce)
        waits = [] if due is None else [due - time.monotonic()]
        if (tick := self._next_tick()) is not None:
            waits.append(tick - time.time())
        return max(min(waits), self._not_before - time.time()) if waits else None

    def _next_tick(self) -> float | None:
        every = self.rule.trigger.every
        return None if every is None else self._interval_from + max(every, MIN_INTERVAL_SECONDS)

    async def _until_free(self) -> None:
        await self._signal.until(lambda: not self.run)
        while agent := await self.busy_agent():
            with suppress(TimeoutError):
                async with asyncio.timeout(RECHECK_SECONDS):
                    await self._signal.until(lambda: not self._occupied(agent))

    async def _attempt(self) -> None:
        try:
            async with self._starting:
                if self._serving and not self.run:
                    await self._start_if_allowed()
        except Exception as error:
            self._not_before = time.time() + MIN_INTERVAL_SECONDS
            if isinstance(error, AgentlsError):
                self._workspace.say_once(f"{self.rule.id} cannot run: {error.message}")
            else:
                logger.exception("The trigger %s failed", self.rule.id)
        finally:
            self._release()

    async def _start_if_allowed(self) -> None:
        rule, backlog, now = self.rule, self.backlog, time.time()
        ticked = (self._next_tick() or now + 1) <= now
        paused, ours = await self.records.paused(), self._leases.acquire(self._lease)
        if ours and not paused and (block := await run_block(self.records, rule.trigger.caps)):
            self._not_before = block.until
            self.tell_of(block)
            return
        if ticked:
            self._interval_from = now
        if not ours:
            backlog.note(backlog.take().edits, f"Dropped: {ELSEWHERE}")
        elif paused:
            backlog.carry_over(backlog.take(), "the trigger was paused.")
        else:
            batch, sieve = await self._take(rule)
            if batch.chain is not None or ticked:
                await self._start(batch, sieve, "interval" if batch.chain is None else None)
            else:
                backlog.carry_over(batch, None)

    async def _take(self, rule: Rule) -> tuple[Batch, Sieve]:
        sieve, batch = await self.sieve(rule), self.backlog.take()
        author = self._files.author

        def sift() -> tuple[dict[Path, str], dict[Path, tuple[str, str] | None]]:
            dropped = sieve.sift(batch)
            return dropped, {p: author(p) for p, edit in batch.edits.items() if not edit.certain}

        dropped, authors = await asyncio.to_thread(sift)
        for path, late in authors.items():
            if late and is_own(await self._workspace.chains.of(late[0]), rule.id):
                del batch.edits[path]
                dropped[path] = "The agent's own background command wrote it."
        for path, why in dropped.items():
            self.backlog.note([path], f"Dropped. {why}")
        return batch, sieve

    async def _start(
        self, batch: Batch, sieve: Sieve, why: str | None, chosen: Sequence[Path] = ()
    ) -> str:
        rule = sieve.rule
        run = self.run = Run((*(() if why else batch.chain or ()), rule.id))
        try:
            text = await briefing(batch, sieve, chosen)
            why = why or cause(batch, sieve)
            agent, turn = await self._launcher.launch(rule, self.records, run, text, why)
        except BaseException:
            self.run = None
            self._signal.stir()
            self.backlog.carry_over(batch, "the last one could not start.")
            raise
        self._workspace.chains.remember(run.agent_id, run.chain)
        self._interval_from = time.time()
        self.backlog.ran(batch, run.agent_id)
        self._tasks.spawn(self._see_through(agent, turn, batch))
        self._workspace.announce(self)
        return run.agent_id

    async def _see_through(self, agent: Agent, turn: Turn, batch: Batch) -> None:
        try:
            await turn.over.wait()
            if self._tasks.closing:
                return
            result = turn.record.result
            error = result.error if result and result.status == "failed" else None
            if error:  # Silence would look like a run that found nothing.
                self._workspace.say_once(f"{self.rule.id} failed: {error.message}")
            elif result and result.status == "completed":
                self._workspace.unsay(f"{self.rule.id} failed: ")
            if error and error.kind != "context_overflow":
                self.backlog.carry_over(batch, "the last one failed.")
            await self._launcher.wind_up(agent)
            await self._workspace.catch_up()
        finally:
            self.run = None
            self._release()
            self._signal.stir()
        await self._launcher.archive_older(self.rule, self.records)

    def _release(self) -> None:
        if not (self._serving or self.run):
            self._leases.release(self._lease)

    def _occupied(self, agent: Agent) -> bool:
        """An answer to a stored approval is kept first, and the turn resumed just after."""
        lately = time.time() - agent.conversation.updated_at < RECHECK_SECONDS
        resuming = lately and agent.status == "interrupted"
        return resuming or self._launcher.at_work(agent)
