"""Running turns, and adding to them."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from agentls.agents import queues
from agentls.agents.agent import Agent
from agentls.agents.content import plain_prompt, read_prompt
from agentls.agents.prompts import Prompt, prompt_of_turn
from agentls.agents.records import new_id
from agentls.agents.setup import make_setup
from agentls.agents.turn import Turn
from agentls.agents.turns import cancel_turns, resume_turn, retry_turn, start_overdue, start_turn
from agentls.daemon.handlers.table import handles
from agentls_protocol import agents, control, methods
from agentls_protocol.content import Content
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import AgentRef, Empty

if TYPE_CHECKING:
    from agentls.daemon.session import Session

ELSEWHERE_POLL_SECONDS = 0.25


async def _to_the_end(
    session: Session, agent: Agent, starting: Coroutine[Any, Any, Turn | agents.TurnResult]
) -> agents.TurnResult:
    """Cancelling the request cancels the turn; losing the connection does not."""
    session.subscriptions.follow(agent.id)
    try:
        turn = await starting
        return await turn.result() if isinstance(turn, Turn) else turn
    except asyncio.CancelledError:
        if not session.gone and agent.turn and agent.turn.starter is session:
            # The reply waits for the end, so that the client can prompt again at once.
            await asyncio.wait([session.runtime.spawn(cancel_turns(agent))])
        raise


@handles(methods.AGENT_PROMPT)
async def prompt(session: Session, params: agents.PromptParams) -> agents.TurnResult:
    agent = await session.agent(params.agent_id)
    starting = start_turn(
        agent, params.content, session, options=params.options, output_schema=params.output_schema
    )
    return await _to_the_end(session, agent, starting)


@handles(methods.AGENT_RESUME)
async def resume(session: Session, params: agents.ResumeParams) -> agents.TurnResult:
    agent = await session.agent(params.agent_id)
    session.daemon.teams.stir(agent, session)
    return await _to_the_end(session, agent, resume_turn(agent, session))


@handles(methods.AGENT_RETRY)
async def retry(session: Session, params: agents.ResumeParams) -> agents.TurnResult:
    agent = await session.agent(params.agent_id)
    return await _to_the_end(session, agent, retry_turn(agent, session))


@handles(methods.AGENT_CANCEL)
async def cancel(session: Session, params: agents.CancelParams) -> Empty:
    await cancel_turns(await session.agent(params.agent_id), graceful=params.graceful)
    return Empty()


@handles(methods.AGENT_WAIT)
async def wait(session: Session, params: agents.WaitParams) -> agents.AgentInfo:
    agent, runtime = await session.current_agent(params.agent_id), session.runtime

    def idle() -> bool:
        if agent.turn or agent.pending or agent.unsettled:
            return False
        return not params.team or not (
            any(agent in turn.agent.lineage for turn in runtime.running.values())
            or any(extension.busy(agent) for extension in runtime.extensions)
        )

    with suppress(TimeoutError):
        async with asyncio.timeout(params.timeout):
            while runtime.leases.held_elsewhere(agent.id):  # noqa: ASYNC110
                await asyncio.sleep(ELSEWHERE_POLL_SECONDS)
            await agent.refresh()
            await runtime.until(idle)
        return agent.info()
    raise AgentlsError("timeout", f"{agent.id} was still busy after {params.timeout:g} seconds.")


async def _read(session: Session, agent: Agent, content: Content) -> Prompt:
    if isinstance(content, str):
        return plain_prompt(content)
    return await read_prompt(content, await make_setup(agent, session.hello, new_id("turn")))


async def _enqueue(
    session: Session, params: control.EnqueueParams, kind: control.QueueKind
) -> control.Queued:
    agent = await session.agent(params.agent_id)
    async with agent.controlled():
        return await queues.enqueue(agent, kind, await _read(session, agent, params.content))


@handles(methods.AGENT_STEER)
async def steer(session: Session, params: control.EnqueueParams) -> control.Queued:
    return await _enqueue(session, params, "steer")


@handles(methods.AGENT_FOLLOW_UP)
async def follow_up(session: Session, params: control.EnqueueParams) -> control.Queued:
    return await _enqueue(session, params, "follow_up")


@handles(methods.QUEUE_LIST)
async def list_queue(session: Session, params: AgentRef) -> control.Queue:
    return control.Queue(items=queues.waiting(await session.current_agent(params.agent_id)))


@handles(methods.QUEUE_HOLD)
async def hold_queued(session: Session, params: control.QueueItemRef) -> control.Composed:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        return queues.hold(agent, params.item_id, session)


@handles(methods.QUEUE_RELEASE)
async def release_queued(session: Session, params: control.QueueItemRef) -> Empty:
    agent = await session.agent(params.agent_id)
    queues.hold(agent, params.item_id, None)
    session.runtime.stirred()
    await start_overdue(agent, session)
    return Empty()


@handles(methods.QUEUE_EDIT)
async def edit_queued(session: Session, params: control.EditQueuedParams) -> Empty:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        await queues.edit(agent, params.item_id, await _read(session, agent, params.content))
    await start_overdue(agent, session)
    return Empty()


@handles(methods.QUEUE_REMOVE)
async def remove_queued(session: Session, params: control.QueueItemRef) -> Empty:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        await queues.remove(agent, params.item_id)
    await start_overdue(agent, session)
    return Empty()


@handles(methods.QUEUE_TAKE)
async def take_queued(session: Session, params: AgentRef) -> control.TakenBack:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        return control.TakenBack(messages=await queues.take_all(agent))


@handles(methods.AGENT_RECALL)
async def recall(session: Session, params: control.RecallParams) -> control.Composed:
    agent = await session.agent(params.agent_id)
    said = await session.runtime.db.scan(lambda db: prompt_of_turn(db, agent.id, params.turn_id))
    return said.composed()
