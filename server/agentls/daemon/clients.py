"""The attached clients, by workspace. To agents, this is their `Host`."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentls.agents.agent import Agent
from agentls_protocol.wire import Json, Wire

if TYPE_CHECKING:
    from agentls.daemon.session import Session


class Clients:
    def __init__(self) -> None:
        self.sessions: list[Session] = []
        self.listeners: list[Callable[[Path], None]] = []
        """Told a workspace whenever its clients or their roots have changed."""
        self.providers: dict[str, Session] = {}
        self._attached: dict[Path, list[Session]] = {}
        self._arrival = asyncio.Event()

    def attached(self, workspace: Path) -> Sequence["Session"]:
        """The earliest first."""
        return self._attached.get(workspace, ())

    @property
    def workspaces(self) -> list[Path]:
        return list(self._attached)

    def update(self, session: "Session", workspace: Path) -> None:
        """`session` has gained or lost a root in `workspace`."""
        sessions = [other for other in self.attached(workspace) if other is not session]
        if workspace in session.workspaces:
            sessions.append(session)
        self._attached[workspace] = sessions
        if not sessions:
            del self._attached[workspace]
        self._arrival.set()
        for listener in self.listeners:
            listener(workspace)

    def latest_client(self, workspace: Path) -> "Session | None":
        return next(reversed(self.attached(workspace)), None)

    async def next_client(self, workspace: Path) -> "Session":
        while not (client := self.latest_client(workspace)):
            self._arrival.clear()
            await self._arrival.wait()
        return client

    def provider(self, agent_id: str) -> "Session | None":
        return self.providers.get(agent_id)

    def publish(self, agent: Agent, event: Json) -> None:
        turn = agent.progress.turn
        public = bool(turn and turn.trigger and turn.turn_id == event.get("turnId"))
        for session in self.attached(agent.workspace):
            session.subscriptions.deliver(agent, event, public=public)

    def broadcast(self, workspace: Path, method: str, params: Wire) -> None:
        if sessions := self.attached(workspace):
            data = params.to_json()
            for session in sessions:
                session.link.notify(method, data)

    def warn(self, workspace: Path, message: str) -> None:
        for session in self.attached(workspace):
            session.link.show_message("warning", message)
