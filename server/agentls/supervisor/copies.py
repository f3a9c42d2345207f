"""Gives a new agent a conversation that took place elsewhere: a fork, or an import."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence

from agentls.conversation.entry import Entry
from agentls.conversation.history import History
from agentls.conversation.prompt import Prompt
from agentls.conversation.records import Progress, new_id
from agentls.conversation.store import agents, entries, turns
from agentls.conversation.store.events import append_events, stored_form
from agentls.store.database import Write
from agentls.tools.base import ToolError
from agentls.turn.gate.arguments import parse_arguments
from agentls_protocol import events
from agentls_protocol.usage import Usage


class Copy:
    """A branch as a new agent stores it, with the events that clients draw it from.

    It is written in the transaction that creates the agent, so there is all of it or no agent.
    """

    def __init__(
        self,
        agent_id: str,
        name: str,
        branch: Sequence[Entry],
        kinds: Mapping[str, events.ToolKind],
    ) -> None:
        self._agent_id, self._name = agent_id, name
        self._kinds = kinds
        self._time = round(time.time(), 3)
        self._progress = Progress()
        self._history = History(self._progress, ())
        self._numbers: dict[int, int] = {}
        """By an entry's old id, its new one."""
        self._rows: list[Write] = []
        self._events: list[tuple[int, str]] = []
        for old_turn, run in itertools.groupby(branch, lambda entry: entry.turn_id):
            self._add_turn(old_turn and new_id("turn"), list(run))
        self._store(*self._history.close_round())
        self._rows.append(agents.set_progress(agent_id, self._progress))
        self.writes = [append_events(agent_id, self._events, (), self._rows, pack=True)]

    def _add_turn(self, turn_id: str | None, run: Sequence[Entry]) -> None:
        if turn_id:
            self._tell(_opening(turn_id, run[0], self._progress.head, self._name))
            self._rows.append(turns.add(turn_id, self._agent_id, None, len(self._events)))
        for old in run:
            extra = old.extra
            if "kept" in extra:
                extra = extra | {"kept": [self._numbers[kept] for kept in extra["kept"]]}
            entry = self._history.add(old.kind, old.message, turn_id, extra)
            self._numbers[old.id] = entry.id
            for event in _events(self._history, entry, self._kinds) if turn_id else ():
                self._tell(event)
            self._store(entry)
        if turn_id:
            self._tell(_closing(turn_id, run[-1]))

    def _store(self, *added: Entry) -> None:
        self._rows.append(entries.add(self._agent_id, added, len(self._events)))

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
