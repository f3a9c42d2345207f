"""One run of a trigger: its agent, its turn, and what it may have written."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentls.conversation.records import new_id
from agentls.policy.access import Access
from agentls.supervisor.agent import Agent
from agentls.supervisor.lifecycle import Lifecycle, Place
from agentls.supervisor.registry import Registry
from agentls.supervisor.supervisor import Supervisor
from agentls.system.waking import Signal
from agentls.tools.shell.jobs import Jobs
from agentls.triggers.backlog import Chain
from agentls.triggers.rule import Rule
from agentls.triggers.store import Records, StoredRun
from agentls.turn.turn import Turn
from agentls_protocol.agents import CreateParams
from agentls_protocol.errors import AgentlsError

LISTED_RUNS = 5
"""The fresh agents of older runs are archived."""


@dataclass(slots=True)
class Run:
    chain: Chain
    """With its own trigger at the end."""
    agent_id: str = ""
    written: set[Path] = field(default_factory=set)
    hooked: bool = False
    calling_out: set[str] = field(default_factory=set)
    """The turns that have an MCP call under way."""

    def note_call(self, turn: Turn, access: Access) -> None:
        self.written.update(access.writes)
        self.hooked |= bool(turn.setup.hooks)
        if access.kind == "mcp":
            self.calling_out.add(turn.id)

    def may_have_written(self, path: Path) -> bool:
        """By an MCP server, or by a hook such as a formatter. Neither leaves a record."""
        return bool(self.calling_out) or (self.hooked and path in self.written)


@dataclass
class Launcher:
    _registry: Registry
    _supervisor: Supervisor
    _lifecycle: Lifecycle
    _jobs: Jobs
    _signal: Signal

    async def launch(
        self, rule: Rule, records: Records, run: Run, text: str, cause: str
    ) -> tuple[Agent, Turn]:
        last = await records.last_runs(1)
        agent = await self._continued(rule, last)
        if is_new := agent is None:
            agent = await self._lifecycle.create(
                CreateParams(profile=rule.profile.name, name=rule.id[:200]),
                Place(rule.config.workspace, rule.roots, rule.client.hello.config_dir),
                trigger=rule.id,
            )
        assert agent
        run.agent_id, turn_id = agent.id, new_id("turn")
        try:
            return agent, await self._supervisor.start(
                agent,
                text,
                None,
                client=rule.client,
                trigger=rule.id,
                turn_id=turn_id,
                parts=[records.add_run(turn_id, agent.id, cause)],
            )
        except AgentlsError:
            if is_new:
                await self._lifecycle.delete(agent, rule.client.hello)
            raise

    async def wind_up(self, agent: Agent) -> None:
        await self._signal.until(lambda: not self.at_work(agent) or _taken_over(agent))
        # Nobody is there to stop a job, and its writes are told apart only at its end.
        await asyncio.gather(*map(self._jobs.stop_all, await self._registry.family_ids(agent)))

    async def archive_older(self, rule: Rule, records: Records) -> None:
        """With its children. Not one that somebody has gone on talking to, or that has a draft."""
        runs = await records.last_runs(LISTED_RUNS + 1)
        if len(runs) <= LISTED_RUNS or runs[-1].agent_id == runs[-2].agent_id:
            return
        top = await self.agent_of(runs[-1])
        if not top or self.at_work(top) or not _is_spent(top):
            return
        for agent_id in await self._registry.family_ids(top):
            with suppress(AgentlsError):
                agent = await self._registry.get(agent_id)
                async with agent.controlled():
                    if _is_spent(agent):
                        await self._lifecycle.archive(agent, rule.client.hello)

    async def agent_of(self, run: StoredRun) -> Agent | None:
        """None if it was deleted."""
        try:
            agent = await self._registry.get(run.agent_id)
            await agent.refresh()
        except AgentlsError as error:
            if error.kind != "unknown_agent":
                raise
            return None
        return agent

    def at_work(self, agent: Agent) -> bool:
        """It or a descendant is in a turn, or waits for an answer."""
        return agent.status in ("running", "waiting") or self._supervisor.family_at_work(agent)

    async def _continued(self, rule: Rule, last: Sequence[StoredRun]) -> Agent | None:
        """An agent's roots are fixed, so other folders need another one."""
        if rule.trigger.agent != "continue" or not last:
            return None
        agent = await self.agent_of(last[0])
        folder = rule.client.hello.config_dir
        fits = (
            agent
            and not agent.conversation.archived
            and agent.roots == list(rule.roots)
            and agent.spec.profile == rule.profile.name
            and agent.spec.config_dir == (folder.as_uri() if folder else None)
        )
        return agent if fits else None


def _taken_over(agent: Agent) -> bool:
    """A person has prompted it. A lead's turn that its team's mail wakes is part of the run."""
    return bool(agent.turn and not agent.turn.record.trigger)


def _is_spent(agent: Agent) -> bool:
    turn = agent.progress.turn
    done = not turn or bool(turn.trigger and turn.result)
    return done and not agent.conversation.archived and not agent.spec.draft
