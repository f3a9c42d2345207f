"""Steers and follow-ups."""

from dataclasses import dataclass

from agentls.commands.catalog import Catalog
from agentls.conversation.prompt import Prompt
from agentls.conversation.records import new_id
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.agent import Agent
from agentls.supervisor.setups import Setups
from agentls.supervisor.supervisor import Supervisor
from agentls.system.waking import Signal
from agentls.turn.prompt.content import plain_prompt
from agentls_protocol import control, methods
from agentls_protocol.approvals import Answer
from agentls_protocol.content import RESOURCE_MENTION, Content
from agentls_protocol.wire import AgentRef, Empty


@dataclass
class QueueHandlers:
    _supervisor: Supervisor
    _commands: Catalog
    _setups: Setups
    _signal: Signal

    @handles(methods.AGENT_STEER)
    async def steer(self, session: Session, params: control.EnqueueParams) -> control.Queued:
        return await self._enqueue(session, params, "steer")

    @handles(methods.AGENT_FOLLOW_UP)
    async def follow_up(self, session: Session, params: control.EnqueueParams) -> control.Queued:
        return await self._enqueue(session, params, "follow_up")

    @handles(methods.QUEUE_LIST)
    async def list_queue(self, session: Session, params: AgentRef) -> control.Queue:
        agent = await session.current_agent(params.agent_id)
        return control.Queue(items=agent.conversation.queue.waiting())

    @handles(methods.QUEUE_HOLD)
    async def hold(self, session: Session, params: control.QueueItemRef) -> control.Composed:
        async with session.claimed(params.agent_id) as conversation:
            return conversation.queue.hold(params.item_id, session)

    @handles(methods.QUEUE_RELEASE)
    async def release(self, session: Session, params: control.QueueItemRef) -> Empty:
        agent = await session.agent(params.agent_id)
        agent.conversation.queue.hold(params.item_id, None)
        self._signal.stir()
        await self._supervisor.start_overdue(agent, session)
        return Empty()

    @handles(methods.QUEUE_EDIT)
    async def edit(self, session: Session, params: control.EditQueuedParams) -> Empty:
        agent = await session.agent(params.agent_id)
        async with agent.claimed() as conversation:
            prompt = await self._read(session, agent, params.content)
            await conversation.queue.edit(params.item_id, prompt)
        await self._supervisor.start_overdue(agent, session)
        return Empty()

    @handles(methods.QUEUE_REMOVE)
    async def remove(self, session: Session, params: control.QueueItemRef) -> Empty:
        agent = await session.agent(params.agent_id)
        async with agent.claimed() as conversation:
            await conversation.queue.remove(params.item_id)
        await self._supervisor.start_overdue(agent, session)
        return Empty()

    @handles(methods.QUEUE_TAKE)
    async def take(self, session: Session, params: AgentRef) -> control.TakenBack:
        async with session.claimed(params.agent_id) as conversation:
            return control.TakenBack(messages=await conversation.queue.take_all())

    async def _enqueue(
        self, session: Session, params: control.EnqueueParams, kind: control.QueueKind
    ) -> control.Queued:
        agent = await session.agent(params.agent_id)
        async with agent.controlled() as conversation:
            prompt = await self._read(session, agent, params.content)
            queued = await conversation.queue.add(kind, prompt)
            # Whoever writes while a plan waits wants another, and the turn then reads the message.
            for waiting in conversation.approvals.waiting:
                if waiting.kind == "plan" and kind == "steer" and agent.turn:
                    await conversation.approvals.respond(
                        waiting.approval_id, Answer(decision="deny")
                    )
            return queued

    async def _read(self, session: Session, agent: Agent, content: Content) -> Prompt:
        if isinstance(content, str) and not (
            content.lstrip().startswith("/") or RESOURCE_MENTION.search(content)
        ):
            return plain_prompt(content)
        setup = await self._setups.make(agent, session.hello, new_id("turn"))
        return await self._commands.read(content, setup)
