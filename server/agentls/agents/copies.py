"""Gives a new agent a conversation that took place elsewhere: a fork, or an import."""

import asyncio
import contextlib
import itertools
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agentls.agents.agent import Agent
from agentls.agents.branches import require_entry
from agentls.agents.creation import store_agent
from agentls.agents.entries import Entry, insert_entry, read_branch
from agentls.agents.event_store import insert_events, stored_form
from agentls.agents.gate import parse_arguments
from agentls.agents.history import History
from agentls.agents.prompts import Prompt
from agentls.agents.records import Progress, new_id
from agentls.agents.rounds import NOT_STARTED
from agentls.agents.summaries import unknown_agent
from agentls.models.types import Message
from agentls.store.database import encode
from agentls.tools.base import Tool, ToolError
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
    runtime, agent_id = source.runtime, agent_id or new_id("agent")
    wish = CreateParams(agent_id=agent_id, draft=spec.draft is not None)
    copy = await asyncio.to_thread(Copy, agent_id, spec.name, branch, runtime.tools)
    agent = await store_agent(runtime, source.workspace, spec, wish, writes=[copy.write])
    await runtime.files.outdate_views(source.id, agent.id)
    return agent


class Copy:
    """A branch as a new agent stores it, with the events that clients draw it from.

    It is written in the transaction that creates the agent, so there is all of it or no agent.
    """

    def __init__(
        self, agent_id: str, name: str, branch: Sequence[Entry], tools: Sequence[Tool[Any]]
    ) -> None:
        self._agent_id, self._name = agent_id, name
        self._kinds = {tool.name: tool.kind for tool in tools}
        self._time = round(time.time(), 3)
        self._progress = Progress()
        self._history = History(self._progress, ())
        self._numbers: dict[int, int] = {}
        """By an entry's old id, its new one."""
        self._entries: list[tuple[Entry, int]] = []
        self._events: list[tuple[int, str]] = []
        self._turns: list[tuple[str, str, int]] = []
        for old_turn, entries in itertools.groupby(branch, lambda entry: entry.turn_id):
            self._add_turn(old_turn and new_id("turn"), list(entries))
        # A branch that ends in the middle of a round must not run the rest of it.
        for call in self._history.open_calls():
            message = Message("tool", NOT_STARTED, call_id=call.id, tool=call.name, is_error=True)
            entry = self._history.add("result", message, None, {"status": "not_started"})
            self._entries.append((entry, len(self._events)))

    def write(self, connection: sqlite3.Connection) -> None:
        progress = encode(self._progress.to_json())
        update = "UPDATE agents SET progress = ? WHERE id = ?"
        connection.execute(update, (progress, self._agent_id))
        for entry, seq in self._entries:
            insert_entry(connection, self._agent_id, entry, seq)
        insert = "INSERT INTO turns (id, agent_id, first_seq) VALUES (?, ?, ?)"
        connection.executemany(insert, self._turns)
        insert_events(connection, self._agent_id, self._events, pack=True)

    def _add_turn(self, turn_id: str | None, entries: Sequence[Entry]) -> None:
        if turn_id:
            self._tell(_opening(turn_id, entries[0], self._progress.head, self._name))
            self._turns.append((turn_id, self._agent_id, len(self._events)))
        for old in entries:
            extra = old.extra
            if "kept" in extra:
                extra = extra | {"kept": [self._numbers[kept] for kept in extra["kept"]]}
            entry = self._history.add(old.kind, old.message, turn_id, extra)
            self._numbers[old.id] = entry.id
            for event in _events(self._history, entry, self._kinds) if turn_id else ():
                self._tell(event)
            self._entries.append((entry, len(self._events)))
        if turn_id:
            self._tell(_closing(turn_id, entries[-1]))

    def _tell(self, event: events.Event) -> None:
        seq = len(self._events) + 1
        stamp = {"agentId": self._agent_id, "seq": seq, "time": self._time}
        self._events.append((seq, stored_form(event.to_json() | stamp)))


def _opening(turn_id: str, first: Entry, head: int, name: str) -> events.Event:
    prompt = Prompt(first.message, first.extra) if first.kind == "prompt" else None
    return events.TurnStarted(
        turn_id=turn_id,
        text=prompt.shown_text if prompt else "",
        attachments=prompt.names if prompt else None,
        parent_entry_id=head,
        model="",
        agent_name=name,
    )


def _closing(turn_id: str, last: Entry) -> events.Event:
    answered = last.kind == "response" and not last.message.calls
    return events.TurnEnded(
        turn_id=turn_id,
        status="completed" if answered else "cancelled",
        text=last.message.text if answered else "",
        usage=Usage(),
    )


def _events(
    history: History, entry: Entry, kinds: Mapping[str, events.ToolKind]
) -> Iterator[events.Event]:
    message, turn_id = entry.message, entry.turn_id
    if entry.kind in ("steer", "follow_up", "note"):
        said = Prompt(message, entry.extra)
        yield events.MessageAdded(
            turn_id=turn_id, kind=entry.kind, text=said.shown_text, attachments=said.names
        )
    elif entry.kind == "response":
        if message.text:
            yield events.TextDelta(turn_id=turn_id, text=message.text)
        yield events.RequestEnded(turn_id=turn_id, model="", usage=Usage(), entry_id=entry.id)
    elif entry.kind == "result" and (reply := history.round()[0]):
        call = next(call for call in reply.message.calls if call.id == message.call_id)
        args = {}
        with contextlib.suppress(ToolError):
            args = parse_arguments(call.arguments)
        kind = kinds.get(call.name, "other")
        yield events.ToolStarted(
            turn_id=turn_id, call_id=call.id, tool=call.name, args=args, title=call.name, kind=kind
        )
        status = entry.extra.get("status", "ok")
        yield events.ToolEnded(
            turn_id=turn_id, call_id=call.id, tool=call.name, status=status, output=message.text
        )
