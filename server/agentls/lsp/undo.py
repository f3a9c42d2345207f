"""Undo and redo for a user who cannot name an agent."""

from agentls.lsp.surroundings import Surroundings
from agentls.lsp.wording import listing
from agentls_protocol import methods
from agentls_protocol.agents import ListParams
from agentls_protocol.changes import UndoParams, UndoResult
from agentls_protocol.errors import AgentlsError

AGENTS_SEARCHED = 200


class Undo:
    def __init__(self, around: Surroundings) -> None:
        self.undone: list[UndoParams] = []
        self._session, self._peer = around.session, around.peer

    async def undo(self) -> None:
        """Of the most recently active agent that has changes to undo."""
        listed = await self._session.call(methods.AGENT_LIST, ListParams(limit=AGENTS_SEARCHED))
        for agent in listed.agents:
            if agent.parent_id or agent.draft or agent.policy == "read_only":
                continue
            params = UndoParams(agent_id=agent.agent_id)
            result = await self._session.call(methods.AGENT_UNDO, params)
            if result.turn_id:
                self.undone.append(UndoParams(agent_id=agent.agent_id, turn_id=result.turn_id))
                self._report(f"Undid a turn of {agent.name}", result)
                return
        self._peer.show("info", "No agent's changes are left to undo.")

    async def redo(self) -> None:
        if not self.undone:
            raise AgentlsError("not_found", "Nothing was undone from this editor.")
        result = await self._session.call(methods.AGENT_REDO, self.undone.pop())
        self._report("Redid the turn", result)

    def _report(self, done: str, result: UndoResult) -> None:
        text = f"{done}: {listing(result.changed) or 'no file changed'}."
        if problems := [*result.conflicts, *result.unclear, *result.uncaptured]:
            text += (
                f" Left alone: {listing([f'{each.path} ({each.reason})' for each in problems])}."
            )
        self._peer.show("warning" if problems else "info", text)
