"""Keeps a dispatcher going for each team that has work, and follows its members' turns."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence

from agentls.conversation.change import Part
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.system.tasks import Tasks
from agentls.system.waking import Signal
from agentls.teams import mail, roster, settling
from agentls.teams.dispatcher import Dispatcher
from agentls.teams.team import Team, lead_of
from agentls.teams.teams import Teams
from agentls.turn.client import Client
from agentls.turn.turn import Turn
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError


class Dispatchers(SupervisorExtension):
    def __init__(
        self, teams: Teams, make: Callable[[Agent], Dispatcher], tasks: Tasks, signal: Signal
    ) -> None:
        self._teams = teams
        self._make = make
        self._tasks = tasks
        self._signal = signal
        self._running: dict[str, tuple[Dispatcher, asyncio.Task[None]]] = {}
        self._stopping: Counter[str] = Counter()
        teams.listeners.append(self.stir)

    def stir(self, agent: Agent, client: Client | None = None) -> None:
        """Have the agent's team, if it has one, take up whatever is waiting or interrupted."""
        lead = lead_of(agent)
        if not lead.spec.member or self._tasks.closing or self._stopping[lead.id]:
            return
        roster.offer_client(lead, client)
        if (running := self._running.get(lead.id)) and not running[1].done():
            running[0].due = True
            self._signal.stir()
            return
        dispatcher = self._make(lead)
        task = self._tasks.spawn(dispatcher.run())
        self._running[lead.id] = dispatcher, task
        task.add_done_callback(lambda _: self._forget(dispatcher))

    def ending(self, agent: Agent, turn: Turn, result: TurnResult) -> Sequence[Part]:
        """Stored with the turn's end, so that it is settled even after a crash."""
        if not agent.spec.member:
            return []
        brief = result.model_copy(update={"text": result.text[: mail.MAX_CHARS], "output": None})
        return [self._teams.store_of(agent).add_ending(agent.id, brief)]

    def ended(self, agent: Agent, turn: Turn, result: TurnResult) -> None:
        self.stir(agent)

    def resumed(self, agent: Agent, turn: Turn) -> None:
        self.stir(agent, turn.starter)

    async def cancelling(self, agent: Agent) -> None:
        if not agent.spec.member:
            return
        lead = lead_of(agent)
        for turn in agent.family_turns.values():
            turn.stop(graceful=True)
        # A turn that the dispatcher is about to start would escape the cancel.
        self._stopping += Counter([lead.id])
        running = self._running.get(lead.id)
        try:
            if running:
                running[1].cancel()
                await asyncio.wait([running[1]])
            async with self._teams.changing(lead) as team:
                _stop(team, agent)
        except AgentlsError as error:
            if error.kind != "storage":  # A full disk must not keep commands running.
                raise
        finally:
            self._stopping -= Counter([lead.id])
            if running or agent is not lead:
                self.stir(lead)

    def busy(self, agent: Agent) -> bool:
        running = self._running.get(lead_of(agent).id)
        return bool(running and (running[0].due or running[0].looking))

    def tended(self) -> Sequence[Agent]:
        return [dispatcher.lead for dispatcher, _ in self._running.values()]

    async def aclose(self) -> None:
        for _, task in self._running.values():
            task.cancel()

    def _forget(self, dispatcher: Dispatcher) -> None:
        if (running := self._running.get(dispatcher.lead.id)) and running[0] is dispatcher:
            del self._running[dispatcher.lead.id]
        self._signal.stir()


def _stop(team: Team, agent: Agent) -> None:
    if agent is team.lead:
        team.record.halted = True
    elif (member := team.find(agent.id)) and member.state in ("active", "stuck"):
        member.state = "cancelled"
        freed = settling.free_tasks(team, member)
        mail.tell_lead(team, f"The user cancelled {member.name}.{freed}", wakes=False)
