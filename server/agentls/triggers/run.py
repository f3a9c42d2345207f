"""One run of a trigger: its agent, its turn, and what it may have written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentls.agents.agent import Agent
from agentls.agents.creation import create_agent, delete_agent, say_goodbye
from agentls.agents.records import new_id
from agentls.agents.runtime import Runtime
from agentls.agents.summaries import family_ids
from agentls.agents.turn import Turn
from agentls.agents.turns import start_turn
from agentls.policy.access import Access
from agentls.triggers.backlog import Chain
from agentls.triggers.records import Records, StoredRun
from agentls.triggers.rule import Rule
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


async def agent_of(runtime: Runtime, run: StoredRun) -> Agent | None:
    """None if it was deleted."""
    try:
        agent = await runtime.agent(run.agent_id)
        await agent.refresh()
    except AgentlsError as error:
        if error.kind != "unknown_agent":
            raise
        return None
    return agent


def at_work(agent: Agent) -> bool:
    """It or a descendant is in a turn, or waits for an answer."""
    runtime = agent.runtime
    return (
        agent.status in ("running", "waiting")
        or any(agent in turn.agent.lineage for turn in runtime.running.values())
        or any(extension.busy(agent) for extension in runtime.extensions)
    )


def taken_over(agent: Agent) -> bool:
    """A person has prompted it. A lead's turn that its team's mail wakes is part of the run."""
    return bool(agent.turn and not agent.turn.record.trigger)


async def launch(
    runtime: Runtime, rule: Rule, records: Records, run: Run, text: str, cause: str
) -> Turn:
    last = await records.last_runs(1)
    agent = await _continued(runtime, rule, last)
    if is_new := agent is None:
        agent = await create_agent(
            runtime,
            CreateParams(profile=rule.profile.name, name=rule.id[:200]),
            workspace=rule.config.workspace,
            roots=rule.roots,
            config_dir=rule.client.hello.config_dir,
            trigger=rule.id,
        )
    assert agent
    run.agent_id, turn_id = agent.id, new_id("turn")
    try:
        return await start_turn(
            agent,
            text,
            None,
            client=rule.client,
            trigger=rule.id,
            turn_id=turn_id,
            writes=[records.add_run(turn_id, agent.id, cause)],
        )
    except AgentlsError:
        if is_new:
            await delete_agent(agent, rule.client.hello)
        raise


async def archive_older(runtime: Runtime, rule: Rule, records: Records) -> None:
    """With its children. Not one that somebody has gone on talking to, or that has a draft."""
    runs = await records.last_runs(LISTED_RUNS + 1)
    if len(runs) <= LISTED_RUNS or runs[-1].agent_id == runs[-2].agent_id:
        return
    top = await agent_of(runtime, runs[-1])
    if not top or at_work(top) or not _is_spent(top):
        return
    for agent_id in await family_ids(runtime, top.id):
        with suppress(AgentlsError):
            agent = await runtime.agent(agent_id)
            async with agent.controlled():
                if _is_spent(agent):
                    await say_goodbye(agent, rule.client.hello)
                    agent.archived = True
                    await agent.commit()
                    agent.announce()


def _is_spent(agent: Agent) -> bool:
    turn = agent.progress.turn
    done = not turn or bool(turn.trigger and turn.result)
    return done and not agent.archived and not agent.spec.draft


async def _continued(runtime: Runtime, rule: Rule, last: Sequence[StoredRun]) -> Agent | None:
    """An agent's roots are fixed, so other folders need another one."""
    if rule.trigger.agent != "continue" or not last:
        return None
    agent = await agent_of(runtime, last[0])
    folder = rule.client.hello.config_dir
    fits = (
        agent
        and not agent.archived
        and agent.roots == list(rule.roots)
        and agent.spec.profile == rule.profile.name
        and agent.spec.config_dir == (folder.as_uri() if folder else None)
    )
    return agent if fits else None
