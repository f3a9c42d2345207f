"""Keeps the triggers in step with the clients, and loads their code only when there are any."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentls.agents.extension import Extension
from agentls.agents.turn import Turn
from agentls.daemon.editor_knowledge import new_among
from agentls.policy.access import Access
from agentls.store.database import Write
from agentls_protocol.agents import TurnResult
from agentls_protocol.editor import EditorDiagnostic

if TYPE_CHECKING:
    from agentls.daemon.daemon import Daemon
    from agentls.triggers.service import TriggerService
    from agentls.triggers.workspace import WorkspaceTriggers


class Background(Extension):
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._service: TriggerService | None = None
        daemon.clients.listeners.append(self._update)
        daemon.reload_listeners.append(self._update)
        daemon.knowledge.listeners.append(self._diagnosed)

    def triggers(self, workspace: Path) -> WorkspaceTriggers | None:
        return self._service.workspaces.get(workspace) if self._service else None

    async def check_limits(self, turn: Turn) -> None:
        if turn.record.trigger:
            await self._loaded().check_limits(turn)

    async def before_request(self, turn: Turn) -> None:
        if turn.record.trigger:
            await self._loaded().before_request(turn)

    def before_call(self, turn: Turn, access: Access) -> None:
        if turn.record.trigger:
            self._loaded().before_call(turn, access)

    def ending(self, turn: Turn, result: TurnResult) -> Sequence[Write]:
        return self._loaded().ending(turn, result) if turn.record.trigger else ()

    def ended(self, turn: Turn, result: TurnResult) -> None:
        if turn.record.trigger:
            self._loaded().ended(turn, result)

    async def aclose(self) -> None:
        if self._service:
            await self._service.aclose()

    def _loaded(self) -> TriggerService:
        from agentls.triggers.service import TriggerService

        self._service = self._service or TriggerService(self._daemon.runtime)
        return self._service

    def _update(self, workspace: Path) -> None:
        sessions = self._daemon.clients.attached(workspace)
        profiles = (p for s in sessions for p in s.configurations[workspace].profiles.values())
        needed = self.triggers(workspace) or any(profile.triggers for profile in profiles)
        if not needed or self._daemon.runtime.closing:
            return
        from agentls.triggers.rule import Attachment

        attached = [
            Attachment(
                s,
                s.roots_in(workspace),
                s.configurations[workspace],
                s.options.triggers,
                s.arriving_since,
            )
            for s in sessions
        ]
        self._loaded().update(workspace, attached)

    def _diagnosed(
        self, path: Path, now: Sequence[EditorDiagnostic], before: Sequence[EditorDiagnostic]
    ) -> None:
        for workspace in self._service.workspaces.values() if self._service else ():
            if path.is_relative_to(workspace.path):
                self._daemon.runtime.spawn(workspace.diagnosed(path, now, new_among(now, before)))
