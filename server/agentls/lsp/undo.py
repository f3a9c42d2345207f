"""Undo and redo for a user who cannot name an agent."""

from agentls.lsp.surroundings import Surroundings
from agentls.lsp.wording import listing
from agentls_protocol import methods
from agentls_protocol.changes import NextUndoParams, UndoParams, UndoResult
from agentls_protocol.errors import AgentlsError


class Undo:
    def __init__(self, around: Surroundings) -> None:
        self.has_undone = False
        self.unclear: list[str] = []
        """What the last undo left for the user's word."""
        self.is_blocked = False
        self._last: UndoParams | None = None
        self._was_redo = False
        self._session, self._peer = around.session, around.peer

    async def undo(self) -> None:
        await self._next(redo=False)

    async def redo(self) -> None:
        await self._next(redo=True)

    async def include(self, path: str | None) -> None:
        if not self._last or path not in self.unclear:
            raise AgentlsError("not_found", "The last undo did not list that file as unclear.")
        await self._revert(self._last.model_copy(update={"include": [path]}), redo=False)

    async def skip(self) -> None:
        if not self._last or not self.is_blocked:
            raise AgentlsError("not_found", "No undo or redo is blocked.")
        await self._revert(self._last.model_copy(update={"skip": True}), redo=self._was_redo)

    async def _next(self, *, redo: bool) -> None:
        found = await self._session.call(methods.UNDO_NEXT, NextUndoParams(redo=redo, drafts=False))
        if found.agent_id:
            await self._revert(
                UndoParams(agent_id=found.agent_id, turn_id=found.turn_id), redo=redo
            )
        else:
            self.has_undone &= not redo
            self._peer.show("info", f"No agent's changes are left to {'redo' if redo else 'undo'}.")

    async def _revert(self, params: UndoParams, *, redo: bool) -> None:
        result = await self._session.call(
            methods.AGENT_REDO if redo else methods.AGENT_UNDO, params
        )
        self._last = UndoParams(agent_id=params.agent_id, turn_id=params.turn_id)
        self._was_redo, self.is_blocked = redo, bool(result.conflicts) and not params.skip
        self.unclear = [problem.path for problem in result.unclear]
        self.has_undone |= bool(result.changed) and not redo
        self._report("Redid" if redo else "Undid", result)

    def _report(self, did: str, result: UndoResult) -> None:
        parts = [result.summary]
        if result.changed:
            parts.append(f"{did} changes to {listing(result.changed)}.")
        if problems := [*result.conflicts, *result.unclear, *result.uncaptured]:
            parts.append(f"Left: {listing([f'{each.path} ({each.reason})' for each in problems])}.")
        if self.is_blocked or self.unclear:
            parts.append("The code actions offer ways on.")
        self._peer.show("warning" if problems else "info", " ".join(parts))
