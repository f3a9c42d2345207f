"""Starts, resumes, retries and cancels turns."""

import asyncio
import sqlite3
from collections.abc import Sequence

from agentls.agents.agent import Agent
from agentls.agents.approvals import offer
from agentls.agents.content import plain_prompt, read_prompt
from agentls.agents.creation import require_idle
from agentls.agents.ending import abandon, see_through
from agentls.agents.hooking import has_hook
from agentls.agents.host import Client
from agentls.agents.limits import budgets_below, check_price
from agentls.agents.prompts import Prompt
from agentls.agents.queues import next_item, take_out
from agentls.agents.records import Origin, TurnRecord, new_id
from agentls.agents.state import clear_turn_state
from agentls.agents.summaries import family_ids
from agentls.agents.turn import Turn
from agentls.models.types import Message
from agentls.store.database import Write
from agentls.tools.schemas import check_schema
from agentls_protocol.agents import Options, TurnResult
from agentls_protocol.content import Content
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event, TurnResumed, TurnStarted
from agentls_protocol.wire import Json

MAX_NAME_CHARS = 60
_BUSY = "Add to its turn with agent/steer or agent/followUp, or cancel it."
_GO_ON = "Go on from where you stopped."


async def start_turn(
    agent: Agent,
    content: Content,
    starter: Client | None,
    *,
    client: Client | None = None,
    options: Options | None = None,
    output_schema: Json | None = None,
    trigger: str | None = None,
    cause: Turn | None = None,
    origin: Origin | None = None,
    turn_id: str | None = None,
    writes: Sequence[Write] = (),
) -> Turn:
    """Returns once the prompt is stored, together with `writes`.

    With no `starter`, nobody is prompted, and `client` supplies the environment. A turn takes its
    client, trigger and budgets from its `cause`, the turn of another agent, and is undone with it.
    An `origin` stands in for a cause that may have ended.
    """
    async with agent.controlled():
        if output_schema is not None:
            await asyncio.to_thread(check_schema, output_schema, "outputSchema")
        await _make_way(agent)
        origin = origin_of(cause) if cause else origin
        record = TurnRecord(
            turn_id=turn_id or new_id("turn"),
            base=agent.progress.head,
            options=options,
            output_schema=output_schema,
            trigger=trigger or (origin.trigger if origin else None),
            background=origin.background if origin else starter is None,
            cause=origin.turn_id if origin else None,
            budgets=origin.budgets if origin else [],
            tool_lists=origin.tool_lists if origin else [],
        )
        turn = Turn(agent, record, cause.starter if cause else starter)
        turn.client = cause.client if cause else client or turn.client
        if isinstance(content, str) and not turn.client:
            prompt = plain_prompt(content)
        else:
            prompt = await read_prompt(content, await turn.prepare())
            await check_price(turn)
        await _begin(turn, prompt, writes)
        return turn


async def start_overdue(agent: Agent, starter: Client) -> None:
    """A message that missed its turn, because one was being edited, gets a turn of its own."""
    if agent.turn:
        return
    async with agent.controlled():
        item = next_item(agent, "steer", "follow_up")
        if agent.progress.open_turn or not (item and item.overdue):
            return
        turn = Turn(agent, TurnRecord(turn_id=new_id("turn"), base=agent.progress.head), starter)
        await turn.prepare()
        if item is next_item(agent, item.kind):
            await _begin(turn, item.prompt, take_out(agent, [item]))


def origin_of(turn: Turn) -> Origin:
    record, tools = turn.record, turn.setup.options.tools
    return Origin(
        turn_id=turn.id,
        trigger=record.trigger,
        background=record.background,
        budgets=budgets_below(turn),
        tool_lists=record.tool_lists if tools is None else [*record.tool_lists, tools],
    )


async def retry_turn(agent: Agent, starter: Client) -> Turn:
    """A new turn that goes on from one that failed, was limited or was cancelled."""
    async with agent.controlled():
        await _make_way(agent)
        last = agent.progress.turn
        refused = last and last.prompt is not None and agent.progress.head == last.base
        if not last or not last.result or last.result.status == "completed" or refused:
            raise AgentlsError("conflict", "There is no unfinished turn to go on from. Prompt it.")
        record = TurnRecord(
            turn_id=new_id("turn"),
            base=agent.progress.head,
            options=last.options,
            output_schema=last.output_schema,
            opened=last.opened,
        )
        turn = Turn(agent, record, starter)
        await turn.prepare()
        await check_price(turn)
        await _begin(turn, None, ())
        return turn


async def resume_turn(agent: Agent, client: Client | None) -> Turn | TurnResult:
    """The running turn, or the interrupted one set going again, or else the last result."""
    async with agent.controlled():
        for one in agent.runtime.running.values():
            if client and agent in one.agent.lineage and (not one.starter or one.starter.gone):
                one.starter = client
                for pending in one.agent.pending.values():
                    offer(one, pending)
        if agent.turn:
            return agent.turn
        if not (record := agent.progress.turn):
            raise AgentlsError("not_found", f"The agent {agent.id} has no turn to resume.")
        if record.result:
            return record.result
        turn = Turn(agent, record, client)
        if turn.client:
            await turn.prepare()  # A client that lacks a model must not end the turn.
        await _launch(turn, TurnResumed(turn_id=turn.id))
        for extension in agent.runtime.extensions:
            extension.resumed(turn)
        return turn


async def cancel_turns(agent: Agent, *, graceful: bool = False) -> None:
    """Of the agent and all its descendants. Unless `graceful`, returns once they have ended."""
    runtime, done = agent.runtime, set[str]()
    for extension in runtime.extensions:
        await extension.cancelling(agent)
    # All at once first, so that none reacts to the end of another.
    for turn in runtime.running.values():
        if agent in turn.agent.lineage:
            _signal(turn, graceful)
    members = [agent.id]
    while members:
        for member in members:
            await _cancel_one(await runtime.agent(member), graceful)
        done.update(members)
        members = [member for member in await family_ids(runtime, agent.id) if member not in done]


def _signal(turn: Turn, graceful: bool) -> None:
    turn.stopping = True
    if not graceful:
        turn.cancelled = True
        turn.interrupt()


async def _cancel_one(agent: Agent, graceful: bool) -> None:
    if agent.compacting and not graceful:
        agent.compacting.cancel()
    async with agent.controlled():
        if turn := agent.turn:
            _signal(turn, graceful)
        elif agent.progress.open_turn:
            await abandon(agent, "It was cancelled.")
    if not graceful:
        await agent.runtime.jobs.stop_all(agent.id)
        if turn:
            await turn.over.wait()


async def _make_way(agent: Agent) -> None:
    require_idle(agent, _BUSY, interrupted_too=False)
    if agent.progress.open_turn:
        await abandon(agent, "A new turn began.")


async def _begin(turn: Turn, prompt: Prompt | None, writes: Sequence[Event | Write]) -> None:
    agent, record, history = turn.agent, turn.record, turn.agent.history
    if agent.runtime.closing:
        raise AgentlsError("disconnected", "The daemon is stopping.")
    if prompt:
        record.gated = not turn.prepared or has_hook(turn, "before_turn")
        record.prompt = prompt.text[:MAX_NAME_CHARS]
        history.add("prompt", prompt.message, turn.id, prompt.extra)
        if not agent.spec.named and (name := _name_from(prompt.text)):
            turn.rename(name)
    elif history.last and history.last.kind == "response" and not _takes_up_queue(agent):
        history.add("note", Message("user", _GO_ON), turn.id)
    agent.progress.turn, agent.archived = record, False
    row = (turn.id, agent.id, record.cause, agent.log.next_seq(1))

    def insert(connection: sqlite3.Connection) -> None:
        connection.execute("INSERT INTO turns VALUES (?, ?, ?, ?, NULL)", row)

    started = TurnStarted(
        turn_id=turn.id,
        text=prompt.shown_text if prompt else "",
        attachments=prompt.names if prompt else None,
        parent_entry_id=record.base,
        model=turn.setup.model_name if turn.prepared else "",
        agent_name=agent.spec.name,
        parent_id=agent.parent.id if agent.parent else None,
        trigger=record.trigger,
    )
    await _launch(turn, started, insert, clear_turn_state(agent), *writes)


def _takes_up_queue(agent: Agent) -> bool:
    """The last turn failed on a message that it gave back, so that is what a retry sends."""
    last = agent.progress.turn
    return bool(agent.queue and last and last.result and last.result.status == "failed")


async def _launch(turn: Turn, event: TurnStarted | TurnResumed, *writes: Event | Write) -> None:
    agent = turn.agent
    stored = asyncio.ensure_future(agent.commit(event, *writes))
    agent.turn = agent.runtime.running[agent.id] = turn
    agent.starter = turn.starter or agent.starter
    agent.hold()
    see_through(turn, stored)
    await asyncio.shield(stored)


def _name_from(prompt: str) -> str:
    words = " ".join("".join(filter(str.isprintable, word)) for word in prompt[:500].split())
    return words if len(words) <= MAX_NAME_CHARS else f"{words[: MAX_NAME_CHARS - 1].rstrip()}…"
