"""Where delegation joins the turn loop. An agent that uses none of it pays a few checks."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from agentls.agents.agent import Agent
from agentls.agents.extension import Extension
from agentls.agents.hooking import Decided, screen
from agentls.agents.host import Client
from agentls.agents.runtime import Runtime
from agentls.agents.turn import Turn
from agentls.store.database import Write
from agentls.teams import mail, offering, roster, settling, subagents
from agentls.teams.dispatcher import Dispatcher
from agentls.teams.team import LEAD, USER, Team, lead_of, read_record, read_tasks
from agentls.tools.base import Tool
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.teams.tools.base import TeamTool


class Teams(Extension):
    tool_names = offering.TOOL_NAMES

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.changes = 0
        """Counts the changes to any team, for those who wait for one."""
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._dispatchers: dict[str, Dispatcher] = {}
        self._stopping: Counter[str] = Counter()

    @asynccontextmanager
    async def changing(self, agent: Agent, *, quietly: bool = False) -> AsyncIterator[Team]:
        """The agent's team, for one caller at a time. An error leaves it as it was."""
        lead = lead_of(agent)
        async with self._locks.setdefault(lead.id, asyncio.Lock()), lead.claimed():
            stored = await self.runtime.db.read(
                lambda db: (read_record(db, lead.id), read_tasks(db, lead.id))
            )
            team = Team(lead, *stored)
            yield team
            if parts := team.finish():
                try:
                    await lead.commit(*parts)
                finally:
                    self.changes += 1
                    self.runtime.stirred()
                    if not quietly:
                        self.stir(lead)

    def stir(self, agent: Agent, client: Client | None = None) -> None:
        """Have the agent's team, if it has one, take up whatever is waiting or interrupted."""
        lead = lead_of(agent)
        if not lead.spec.member or self.runtime.closing or self._stopping[lead.id]:
            return
        roster.offer_client(lead, client)
        if (dispatcher := self._dispatchers.get(lead.id)) and not dispatcher.task.done():
            dispatcher.due = True
            self.runtime.stirred()
            return
        dispatcher = self._dispatchers[lead.id] = Dispatcher(self, lead)
        dispatcher.task.add_done_callback(lambda _: self._forget(dispatcher))

    async def changed_since(self, seen: int, timeout: float) -> None:
        """Another process's changes go unnoticed, hence the timeout."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.runtime.until(lambda: self.changes != seen), timeout)

    def leads_at_work(self) -> list[Agent]:
        return [dispatcher.lead for dispatcher in self._dispatchers.values()]

    def tools(self, turn: Turn) -> Sequence[Tool[Any]]:
        return [self._tools[name] for name in offering.tool_names(turn)]

    def instructions(self, turn: Turn) -> str:
        return offering.instructions(turn)

    async def before_request(self, turn: Turn) -> None:
        await subagents.collect(turn)
        if turn.record.counts.get("mail refused"):
            raise AgentlsError("limit", mail.TALKED_OUT)
        if turn.agent.spec.member:
            if not turn.record.cause and turn.record.count("team told") == 1:
                await self._prompted(turn)
            await self._deliver(turn)

    async def before_end(self, turn: Turn) -> None:
        if await subagents.await_results(turn) or not turn.agent.spec.member:
            return
        if (left := await settling.loose_ends(turn)) and turn.record.count("loose ends") == 1:
            await turn.note(left)

    def ending(self, turn: Turn, result: TurnResult) -> Sequence[Write]:
        subagents.note_unreported(turn)
        return [settling.record_ending(turn, result)] if turn.agent.spec.member else []

    def ended(self, turn: Turn, result: TurnResult) -> None:
        if turn.record.subagents and result.status != "completed":
            self.runtime.spawn(subagents.stop_all(turn, turn.record.subagents))
        if turn.record.cause and not turn.agent.spec.member:
            self.runtime.spawn(self.runtime.jobs.stop_all(turn.agent.id))
        self.stir(turn.agent)

    def resumed(self, turn: Turn) -> None:
        if turn.record.subagents:
            self.runtime.spawn(subagents.resume_all(turn))
        self.stir(turn.agent, turn.starter)

    async def cancelling(self, agent: Agent) -> None:
        if not agent.spec.member:
            return
        lead = lead_of(agent)
        for turn in self.runtime.running.values():
            turn.stopping |= agent in turn.agent.lineage
        # A turn that the dispatcher is about to start would escape the cancel.
        self._stopping += Counter([lead.id])
        dispatcher = self._dispatchers.get(lead.id)
        try:
            if dispatcher:
                dispatcher.task.cancel()
                await asyncio.wait([dispatcher.task])
            async with self.changing(lead) as team:
                _stop(team, agent)
        except AgentlsError as error:
            if error.kind != "storage":  # A full disk must not keep commands running.
                raise
        finally:
            self._stopping -= Counter([lead.id])
            if dispatcher or agent is not lead:
                self.stir(lead)

    def busy(self, agent: Agent) -> bool:
        dispatcher = self._dispatchers.get(lead_of(agent).id)
        return bool(dispatcher and (dispatcher.due or dispatcher.looking))

    def observe(self, agent: Agent, event: Json) -> None:
        # A turn that waits for children has a message to take, or one call less at work.
        waits = agent.turn and agent.turn.record.subagents
        if waits and event["type"] in ("queue.changed", "tool.ended"):
            self.runtime.stirred()

    async def aclose(self) -> None:
        for dispatcher in self._dispatchers.values():
            dispatcher.task.cancel()

    @cached_property
    def _tools(self) -> "dict[str, TeamTool[Any]]":
        from agentls.teams.tools.catalog import TOOLS

        return {tool.name: tool(self) for tool in TOOLS}

    def _forget(self, dispatcher: Dispatcher) -> None:
        if self._dispatchers.get(dispatcher.lead.id) is dispatcher:
            del self._dispatchers[dispatcher.lead.id]
        self.runtime.stirred()

    async def _prompted(self, turn: Turn) -> None:
        async with self.changing(turn.agent) as team:
            if turn.stopping or not (member := team.find(turn.agent.id)):
                return
            member.revive()
            if member.name == LEAD:
                roster.follow(team, turn)
            else:
                roster.step_in(team, turn.starter, restart=True)

    async def _deliver(self, turn: Turn) -> None:
        agent = turn.agent
        letters, additions = [], []
        for letter in await mail.waiting(lead_of(agent), agent.spec.member or ""):
            decided = await screen(turn, letter.text) if letter.sender == USER else Decided()
            if decided.deny:
                await agent.commit(mail.take([letter], ""))
                continue
            letters.append(letter)
            additions += [decided.prompt] if decided.prompt else []
        if letters:
            text = "\n\n".join([mail.render(letters), *additions])
            await turn.note(text, mail.take(letters, turn.id))


def _stop(team: Team, agent: Agent) -> None:
    if agent is team.lead:
        team.record.halted = True
    elif (member := team.find(agent.id)) and member.state in ("active", "stuck"):
        member.state = "cancelled"
        freed = settling.free_tasks(team, member)
        mail.tell_lead(team, f"The user cancelled {member.name}.{freed}", wakes=False)
