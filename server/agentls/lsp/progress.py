"""`$/progress` for the turns of a client's workspaces."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from lsprotocol import types

from agentls.lsp.peer import Id, Peer
from agentls.lsp.wording import inert, one_line
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

CREATE_SECONDS = 30
MAX_HELD_REPORTS = 16
_BUSY = {"running": "Working", "waiting": "Waiting"}


@dataclass(eq=False, slots=True)
class _Bar:
    token: Id
    step: str | None = None
    """None until it has begun."""
    ended: bool = False
    held: list[Json] | None = None
    """What waits for the client to accept the token."""


@dataclass(slots=True)
class Turn:
    name: str
    step: str
    is_child: bool
    own_bar: _Bar | None = field(default=None, repr=False)


class Progress:
    def __init__(self, peer: Peer, *, can_create: bool) -> None:
        self.turns: dict[str, Turn] = {}
        """By agent, those that run now."""
        self._peer, self._can_create = peer, can_create
        self._lent: dict[str, list[_Bar]] = {}

    def agent_changed(self, agent: Json, *, deleted: bool = False) -> None:
        agent_id = agent["agentId"]
        bars = list(self._lent.get(agent_id, ()))
        if deleted or agent["status"] not in _BUSY:
            self._finish(agent_id)
            return
        if (turn := self.turns.get(agent_id)) is None:
            turn = self.turns[agent_id] = Turn("", "", bool(agent.get("parentId")))
            if self._can_create and not bars:
                turn.own_bar = _Bar(f"agentls/{uuid.uuid4()}", held=[])
                self._peer.spawn(self._create(turn.own_bar))
        turn.name, turn.step = agent["name"], agent.get("step") or _BUSY[agent["status"]]
        for bar in [*bars, turn.own_bar] if turn.own_bar else bars:
            self._show(bar, turn)

    def reset(self, agents: Sequence[Json]) -> None:
        """Start again from a list, after the client's folders changed."""
        for agent_id in self.turns.keys() - {agent["agentId"] for agent in agents}:
            self._finish(agent_id)
        for agent in agents:
            self.agent_changed(agent)

    @contextmanager
    def lend(self, agent_id: str, token: Id) -> Iterator[None]:
        """Report on a request's `workDoneToken`, which is valid until the reply."""
        bar = _Bar(token)
        self._lent.setdefault(agent_id, []).append(bar)
        if turn := self.turns.get(agent_id):
            self._show(bar, turn)
        try:
            yield
        finally:
            self._end(bar)
            self._lent[agent_id].remove(bar)
            if not self._lent[agent_id]:
                del self._lent[agent_id]

    def agent_of(self, token: Id) -> str | None:
        for agent_id, turn in self.turns.items():
            bars = [turn.own_bar, *self._lent.get(agent_id, ())]
            if any(bar and bar.token == token for bar in bars):
                return agent_id
        return None

    def _finish(self, agent_id: str) -> None:
        if (turn := self.turns.pop(agent_id, None)) and turn.own_bar:
            self._end(turn.own_bar)

    async def _create(self, bar: _Bar) -> None:
        method = types.WINDOW_WORK_DONE_PROGRESS_CREATE
        try:
            await self._peer.ask(method, {"token": bar.token}, CREATE_SECONDS)
        except AgentlsError:
            bar.ended = True
            return
        held, bar.held = bar.held or [], None
        for value in held:
            self._send(bar, value)

    def _show(self, bar: _Bar, turn: Turn) -> None:
        if bar.ended or bar.step == turn.step:
            return
        value = {"kind": "report", "cancellable": True, "message": inert(one_line(turn.step, 120))}
        if bar.step is None:
            value |= {"kind": "begin", "title": inert(one_line(turn.name, 40))}
        bar.step = turn.step
        self._send(bar, value)

    def _end(self, bar: _Bar) -> None:
        if bar.step is not None and not bar.ended:
            self._send(bar, {"kind": "end"})
        bar.ended = True

    def _send(self, bar: _Bar, value: Json) -> None:
        if bar.held is None:
            self._peer.tell(types.PROGRESS, {"token": bar.token, "value": value})
        else:
            bar.held[MAX_HELD_REPORTS:] = [value]
