"""Starting and stopping live conversations, and taking in their audio."""

import asyncio
import base64
import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.models.pool import Models
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.steps import TurnSteps
from agentls.supervisor.supervisor import Supervisor
from agentls.system.tasks import Tasks
from agentls.turn.turn import Turn
from agentls_protocol import methods, talk
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty, Json

if TYPE_CHECKING:
    from agentls.voice.talk import Talk

MAX_TALKS = 16


@dataclass
class TalkHandlers(SupervisorExtension):
    _supervisor: Supervisor
    _steps_of: Callable[[Agent, Turn], TurnSteps]
    _models: Models
    _tasks: Tasks
    _talks: dict[str, "Talk"] = field(default_factory=dict)
    _running: dict[str, asyncio.Task[None]] = field(default_factory=dict)

    @handles(methods.TALK_START)
    async def start(self, session: Session, params: talk.StartTalkParams) -> talk.TalkStarted:
        agent = await session.agent(params.agent_id)
        await self._models.build(lambda: importlib.import_module("agentls.voice.talk"))
        from agentls.voice.talk import Services, Talk

        if agent.id in self._talks:
            raise AgentlsError("agent_busy", f"Somebody already talks with {agent.id}.")
        if len(self._talks) >= MAX_TALKS:
            raise AgentlsError("limit", f"At most {MAX_TALKS} live conversations run at once.")
        session.subscriptions.follow(agent.id)
        services = Services(self._supervisor, self._steps_of, self._models)
        opened = self._talks[agent.id] = Talk(agent, session, session.link, params, services)
        task = self._running[agent.id] = self._tasks.spawn(opened.run())
        session.tasks.add(task)
        task.add_done_callback(session.tasks.discard)
        task.add_done_callback(lambda _: self._forget(agent.id))
        try:
            return talk.TalkStarted(model=await asyncio.shield(opened.started))
        except BaseException:
            await self._end(agent.id)
            raise

    @handles(methods.TALK_STOP)
    async def stop(self, session: Session, params: talk.StopTalkParams) -> Empty:
        agent = await session.agent(params.agent_id)
        if params.graceful and (opened := self._talks.get(agent.id)):
            await opened.until_answered()
        await self._end(agent.id)
        return Empty()

    @handles(methods.TALK_MICROPHONE)
    async def microphone(self, session: Session, params: talk.MicrophoneParams) -> Empty:
        if not (opened := self._own(session, params.agent_id)):
            raise AgentlsError("not_found", "This client does not talk with that agent.")
        await opened.switch_microphone(params.on)
        return Empty()

    @handles(methods.TALK_INPUT)
    async def input(self, session: Session, params: talk.TalkInput) -> None:
        try:
            data = base64.b64decode(params.data, validate=True)
        except ValueError:
            raise AgentlsError("invalid_params", "The audio is not base64.") from None
        if len(data) % 2:
            raise AgentlsError("invalid_params", "The audio ends in half a 16-bit sample.")
        # No audio passes unless every client is shown that the microphone is on.
        if data and (opened := self._own(session, params.agent_id)) and opened.listening:
            await opened.hear(data)

    def observe(self, agent: Agent, event: Json) -> None:
        for member in agent.lineage if self._talks else ():
            if opened := self._talks.get(member.id):
                opened.observe(agent, event)

    def ended(self, agent: Agent, turn: Turn, result: TurnResult) -> None:
        if opened := self._talks.get(agent.id):
            opened.turn_ended(result)

    async def aclose(self) -> None:
        await asyncio.gather(*map(self._end, self._running))

    def _own(self, session: Session, agent_id: str) -> "Talk | None":
        opened = self._talks.get(agent_id)
        return opened if opened and opened.client is session else None

    async def _end(self, agent_id: str) -> None:
        if task := self._running.get(agent_id):
            if not self._talks[agent_id].over:  # A second cancel would cut its clean-up short.
                task.cancel()
            await asyncio.wait([task])

    def _forget(self, agent_id: str) -> None:
        del self._talks[agent_id], self._running[agent_id]
