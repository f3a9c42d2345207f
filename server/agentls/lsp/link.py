"""The daemon's way back to an LSP client."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from agentls.lsp.abilities import Abilities
from agentls.lsp.diagnostics import Diagnostics
from agentls.lsp.peer import Peer
from agentls.lsp.progress import Progress
from agentls.lsp.prompts import Prompts
from agentls.lsp.wording import ending
from agentls.system.bounded import drop_oldest
from agentls.transport.connection import Connection
from agentls_protocol import methods
from agentls_protocol.agents import TurnResult
from agentls_protocol.approvals import Answer, Approval, ApprovalChanged
from agentls_protocol.configuration import ProblemsChanged, TrustStatus
from agentls_protocol.errors import AgentlsError
from agentls_protocol.findings import FindingsChanged
from agentls_protocol.wire import Json

logger = logging.getLogger(__name__)

MAX_REMEMBERED = 256
_EVENT = methods.AGENT_EVENT.name
_TOLD_EVENTS = frozenset({"turn.started", "turn.ended", "notice"})


class LspLink:
    def __init__(
        self,
        connection: Connection,
        peer: Peer,
        can: Abilities,
        progress: Progress,
        diagnostics: Diagnostics,
    ) -> None:
        self._connection, self._peer, self._native = connection, peer, can.native
        self._progress, self._diagnostics = progress, diagnostics
        self._prompts = Prompts(peer, can_prompt=can.prompts)
        self._recorded: list[tuple[str, Json]] | None = None
        self._trigger_turns: dict[str, str] = {}
        self._said: dict[str, None] = {}

    def notify(self, method: str, params: Json) -> None:
        self._connection.send({"jsonrpc": "2.0", "method": method, "params": params})
        if method == _EVENT and (self._native or params["type"] not in _TOLD_EVENTS):
            return
        try:
            if method == _EVENT:
                self._tell_of(params)
                return
            if self._recorded is not None:
                self._recorded.append((method, params))
            self._draw(method, params)
        except Exception:
            logger.exception("Could not show %s", method)

    @contextmanager
    def catching_up(self) -> Iterator[None]:
        """What arrives while lists are fetched is newer than they are, so it is drawn again."""
        recorded: list[tuple[str, Json]] = []
        self._recorded = recorded
        try:
            yield
        finally:
            self._recorded = None
            for method, params in recorded:
                self._draw(method, params)

    async def request(self, method: str, params: Json) -> Json:
        result = await self._peer.ask(method, params)
        if result is not None and not isinstance(result, dict):
            raise AgentlsError("invalid_params", f"The reply to {method} must be an object.")
        return result or {}

    async def drained(self) -> None:
        await self._connection.drained()

    async def prompt(self, approval: Approval) -> Answer | None:
        if self._native or approval.background:
            return None
        return await self._prompts.approval(approval)

    @property
    def is_native(self) -> bool:
        return self._native

    async def confirm_trust(self, status: TrustStatus) -> bool:
        return not self._native and await self._prompts.trust(status)

    def show_message(self, level: Literal["info", "warning", "error"], message: str) -> None:
        self._peer.show(level, message)
        self._remember(message)  # The end of a trigger's turn may say the same.

    def _draw(self, method: str, params: Json) -> None:
        match method:
            case methods.AGENT_CHANGED.name:
                self._progress.agent_changed(params["agent"], deleted=params.get("deleted", False))
            case methods.APPROVAL_CHANGED.name if not self._native:
                change = ApprovalChanged.model_validate(params)
                self._diagnostics.set_approval(change.approval, pending=change.pending)
            case methods.FINDING_CHANGED.name:
                found = FindingsChanged.model_validate(params)
                self._diagnostics.set_findings(found.uri, found.findings)
            case methods.PROFILE_CHANGED.name:
                loaded = ProblemsChanged.model_validate(params)
                self._diagnostics.set_problems(loaded.workspace, loaded.problems)

    def _tell_of(self, event: Json) -> None:
        """A plain editor draws no events, yet a trigger's trouble must not go unseen."""
        if event["type"] == "notice":
            if event["level"] == "warning":  # A turn's result repeats what the others say.
                self._warn_once(event["message"])
        elif event["type"] == "turn.started":
            if event.get("trigger") and len(self._trigger_turns) < MAX_REMEMBERED:
                self._trigger_turns[event["agentId"]] = event["trigger"]
        elif trigger := self._trigger_turns.pop(event["agentId"], None):
            if event["status"] == "failed":
                return  # The daemon tells every client of that.
            if text := ending(TurnResult.model_validate(event)):
                self._warn_once(f"{trigger}: {text}")
            else:
                prefix = f"{trigger}: "  # It is well again, so new trouble is news.
                self._said = {said: None for said in self._said if not said.startswith(prefix)}

    def _warn_once(self, message: str) -> None:
        if message not in self._said:
            self._peer.show("warning", message)
            self._remember(message)

    def _remember(self, message: str) -> None:
        self._said[message] = None
        drop_oldest(self._said, MAX_REMEMBERED)
