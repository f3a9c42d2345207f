"""Running turns."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from agentls.commands.catalog import Catalog
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.agent import Agent
from agentls.supervisor.scripting.named_turns import NamedTurns
from agentls.supervisor.supervisor import Supervisor
from agentls.system.tasks import Tasks
from agentls.system.waking import Signal
from agentls.teams.dispatchers import Dispatchers
from agentls.turn.turn import Turn
from agentls_protocol import agents, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty

ELSEWHERE_POLL_SECONDS = 0.25


@dataclass
class TurnHandlers:
    _supervisor: Supervisor
    _named: NamedTurns
    _commands: Catalog
    _dispatchers: Dispatchers
    _tasks: Tasks
    _signal: Signal

    @handles(methods.AGENT_PROMPT)
    async def prompt(self, session: Session, params: agents.PromptParams) -> agents.TurnResult:
        agent = await session.agent(params.agent_id)
        start = partial(
            self._supervisor.start,
            agent,
            params.content,
            session,
            read=self._commands.read,
            options=params.options,
            output_schema=params.output_schema,
            turn_id=(turn_id := params.turn_id),
        )
        starting = self._named.once(agent, turn_id, session, start) if turn_id else start()
        return await self._to_the_end(session, agent, starting)

    @handles(methods.AGENT_RESUME)
    async def resume(self, session: Session, params: agents.ResumeParams) -> agents.TurnResult:
        agent = await session.agent(params.agent_id)
        self._dispatchers.stir(agent, session)
        return await self._to_the_end(session, agent, self._supervisor.resume(agent, session))

    @handles(methods.AGENT_RETRY)
    async def retry(self, session: Session, params: agents.ResumeParams) -> agents.TurnResult:
        agent = await session.agent(params.agent_id)
        return await self._to_the_end(session, agent, self._supervisor.retry(agent, session))

    @handles(methods.AGENT_CANCEL)
    async def cancel(self, session: Session, params: agents.CancelParams) -> Empty:
        await self._supervisor.cancel(
            await session.agent(params.agent_id), graceful=params.graceful
        )
        return Empty()

    @handles(methods.AGENT_WAIT)
    async def wait(self, session: Session, params: agents.WaitParams) -> agents.AgentInfo:
        agent = await session.current_agent(params.agent_id)

        def idle() -> bool:
            if agent.turn or agent.waits_for_answer or agent.unsettled:
                return False
            return not (params.team and self._supervisor.family_at_work(agent))

        with suppress(TimeoutError):
            async with asyncio.timeout(params.timeout):
                while agent.held_elsewhere:  # noqa: ASYNC110
                    await asyncio.sleep(ELSEWHERE_POLL_SECONDS)
                await agent.refresh()
                await self._signal.until(idle)
            return agent.info()
        raise AgentlsError(
            "timeout", f"{agent.id} was still busy after {params.timeout:g} seconds."
        )

    async def _to_the_end(
        self,
        session: Session,
        agent: Agent,
        starting: Coroutine[Any, Any, Turn | agents.TurnResult],
    ) -> agents.TurnResult:
        """Cancelling the request cancels the turn; losing the connection does not."""
        session.subscriptions.follow(agent.id)
        try:
            turn = await starting
            return await turn.result() if isinstance(turn, Turn) else turn
        except asyncio.CancelledError:
            if not session.gone and agent.turn and agent.turn.starter is session:
                # The reply waits for the end, so that the client can prompt again at once.
                await asyncio.wait([self._tasks.spawn(self._supervisor.cancel(agent))])
            raise
