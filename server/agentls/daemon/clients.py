"""The attached clients, by workspace. To agents, this is their `Host`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from agentls.daemon.session import Session
from agentls.supervisor.host import Attachment
from agentls.system.waking import Signal
from agentls_protocol.wire import Json, Wire


class Clients:
    def __init__(self, signal: Signal) -> None:
        self.sessions: list[Session] = []
        self.providers: dict[str, Session] = {}
        self._signal = signal
        self._listeners: list[Callable[[Path], None]] = []
        self._attached: dict[Path, list[Session]] = {}

    def add(self, session: Session) -> None:
        self.sessions.append(session)
        self._signal.stir()

    def remove(self, session: Session) -> bool:
        """False if it has gone already."""
        if session not in self.sessions:
            return False
        self.sessions.remove(session)
        self.providers = {a: s for a, s in self.providers.items() if s is not session}
        self._signal.stir()
        return True

    def forget(self, agent_id: str) -> None:
        self.providers.pop(agent_id, None)
        for session in self.sessions:
            session.subscriptions.drop(agent_id)

    def attached(self, workspace: Path) -> Sequence[Session]:
        """The earliest first."""
        return self._attached.get(workspace, ())

    @property
    def workspaces(self) -> list[Path]:
        return list(self._attached)

    def update(self, session: Session, workspace: Path) -> None:
        """`session` has gained or lost a root in `workspace`."""
        sessions = [other for other in self.attached(workspace) if other is not session]
        if workspace in session.workspaces:
            sessions.append(session)
        self._attached[workspace] = sessions
        if not sessions:
            del self._attached[workspace]
        self._signal.stir()
        self.changed(workspace)

    def changed(self, workspace: Path) -> None:
        for listener in self._listeners:
            listener(workspace)

    def listen(self, changed: Callable[[Path], None]) -> None:
        self._listeners.append(changed)

    def attachments(self, workspace: Path) -> list[Attachment]:
        return [
            Attachment(
                session,
                session.roots_in(workspace),
                session.configurations[workspace],
                session.options.triggers,
                session.arriving_since,
            )
            for session in self.attached(workspace)
        ]

    def latest_client(self, workspace: Path) -> Session | None:
        return next(reversed(self.attached(workspace)), None)

    async def next_client(self, workspace: Path) -> Session:
        await self._signal.until(lambda: self.attached(workspace))
        return self.attached(workspace)[-1]

    def provider(self, agent_id: str) -> Session | None:
        return self.providers.get(agent_id)

    def publish(self, workspace: Path, lineage: Sequence[str], event: Json, public: bool) -> None:
        for session in self.attached(workspace):
            session.subscriptions.deliver(lineage, event, public=public)

    def broadcast(self, workspace: Path, method: str, params: Wire) -> None:
        if sessions := self.attached(workspace):
            data = params.to_json()
            for session in sessions:
                session.link.notify(method, data)

    def warn(self, workspace: Path, message: str) -> None:
        for session in self.attached(workspace):
            session.link.show_message("warning", message)
