"""Gives a new agent a conversation that took place elsewhere: a fork, or an import."""

import contextlib
import itertools
import sqlite3
import time
from collections.abc import Iterator, Sequence

from agentls.agents.agent import Agent
from agentls.agents.branches import close_branch, require_entry
from agentls.agents.creation import store_agent
from agentls.agents.entries import Entry, read_branch
from agentls.agents.gate import parse_arguments
from agentls.agents.records import new_id
from agentls.agents.summaries import unknown_agent
from agentls.store.database import Write
from agentls.tools.base import ToolError
from agentls_protocol import events
from agentls_protocol.agents import CreateParams
from agentls_protocol.usage import Usage


async def whole_branch(agent: Agent, head: int | None = None) -> list[Entry]:
    """By default up to the stored head: a running turn's latest entry may not be stored yet."""

    def read(connection: sqlite3.Connection) -> list[Entry]:
        select = "SELECT json_extract(progress, '$.head') FROM agents WHERE id = ?"
        if not (stored := connection.execute(select, (agent.id,)).fetchone()):
            raise unknown_agent(agent.id)
        return read_branch(connection, agent.id, stored[0] if head is None else head)

    return await agent.runtime.db.scan(read)


async def fork(source: Agent, entry_id: int | None, agent_id: str | None) -> Agent:
    """It keeps the policy, ceilings included, and gets no grants, queue, state or draft changes."""
    require_entry(source, entry_id or 0)
    branch = await whole_branch(source, entry_id)
    fresh = {"created_at": time.time(), "trigger": None, "member": None}
    spec = source.spec.model_copy(update=fresh)
    wish = CreateParams(agent_id=agent_id, draft=spec.draft is not None)
    agent = await store_agent(source.runtime, source.workspace, spec, wish)
    await source.runtime.files.outdate_views(source.id, agent.id)
    await fill(agent, branch)
    return agent


async def fill(agent: Agent, branch: Sequence[Entry]) -> None:
    """Add the entries to an empty agent, with the events that clients draw them from."""
    async with agent.controlled():
        stored, numbers = [], dict[int, int]()
        for old_turn, run in itertools.groupby(branch, lambda entry: entry.turn_id):
            entries, turn_id = list(run), old_turn and new_id("turn")
            if turn_id:
                stored.append(agent.commit(*_opening(agent, turn_id, entries[0])))
            for old in entries:
                extra = old.extra
                if "kept" in extra:
                    extra = extra | {"kept": [numbers[kept] for kept in extra["kept"]]}
                entry = agent.history.add(old.kind, old.message, turn_id, extra)
                numbers[old.id] = entry.id
                stored.append(agent.commit(*_events(agent, entry) if turn_id else ()))
            if turn_id:
                stored.append(agent.commit(_closing(turn_id, entries[-1])))
            while stored:
                await stored.pop(0)
        await agent.move_head(agent.progress.head)
        close_branch(agent)
        await agent.commit()
    agent.announce()


def _opening(agent: Agent, turn_id: str, first: Entry) -> tuple[events.Event, Write]:
    row = (turn_id, agent.id, agent.log.next_seq(1))
    started = events.TurnStarted(
        turn_id=turn_id,
        text=first.message.text if first.kind == "prompt" else "",
        parent_entry_id=agent.progress.head,
        model="",
        agent_name=agent.spec.name,
    )
    return started, lambda db: db.execute("INSERT INTO turns VALUES (?, ?, NULL, ?, NULL)", row)


def _closing(turn_id: str, last: Entry) -> events.Event:
    answered = last.kind == "response" and not last.message.calls
    return events.TurnEnded(
        turn_id=turn_id,
        status="completed" if answered else "cancelled",
        text=last.message.text if answered else "",
        usage=Usage(),
    )


def _events(agent: Agent, entry: Entry) -> Iterator[events.Event]:
    message, turn_id = entry.message, entry.turn_id
    if entry.kind in ("steer", "follow_up", "note"):
        yield events.MessageAdded(turn_id=turn_id, kind=entry.kind, text=message.text)
    elif entry.kind == "response":
        if message.text:
            yield events.TextDelta(turn_id=turn_id, text=message.text)
        yield events.RequestEnded(turn_id=turn_id, model="", usage=Usage(), entry_id=entry.id)
    elif entry.kind == "result" and (reply := agent.history.round()[0]):
        call = next(call for call in reply.message.calls if call.id == message.call_id)
        args = {}
        with contextlib.suppress(ToolError):
            args = parse_arguments(call.arguments)
        kind = next((t.kind for t in agent.runtime.tools if t.name == call.name), "other")
        yield events.ToolStarted(
            turn_id=turn_id, call_id=call.id, tool=call.name, args=args, title=call.name, kind=kind
        )
        status = entry.extra.get("status", "ok")
        yield events.ToolEnded(
            turn_id=turn_id, call_id=call.id, tool=call.name, status=status, output=message.text
        )
