"""Gives agents what native editors know, and tells them of the errors that their edits bring."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from agentls.daemon.clients import Clients
from agentls.daemon.session import Session
from agentls.policy.access import Access
from agentls.system.bounded import drop_oldest
from agentls.system.waking import Signal
from agentls.tools.base import Tool, ToolError
from agentls.tools.editor_tools import (
    Diagnostics,
    FindSymbol,
    GetDiagnostics,
    describe_diagnostics,
    may_show,
)
from agentls.turn.extension import TurnExtension
from agentls.turn.turn import Turn
from agentls.workspace.disk.paths import root_of, uri_to_path
from agentls.workspace.views.buffers import Buffers
from agentls_protocol.editor import DiagnosticsParams, EditorDiagnostic
from agentls_protocol.wire import Json

MAX_FILES = 5000
"""For each client; past this, the file that was reported longest ago is forgotten."""
SETTLE_SECONDS = 0.75
"""How long the result of an edit to an open file waits for a language server to react."""

Listener = Callable[[Path, Sequence[EditorDiagnostic], Sequence[EditorDiagnostic]], None]


@dataclass(slots=True)
class _Edits:
    known: dict[Path, Sequence[EditorDiagnostic]] = field(default_factory=dict)
    """By edited file, the diagnostics that are no news."""
    awaited: set[Path] = field(default_factory=set)


def new_among(
    now: Sequence[EditorDiagnostic], before: Sequence[EditorDiagnostic]
) -> list[EditorDiagnostic]:
    """Lines move as text is edited, so only the messages are compared."""
    old = Counter((d.severity, d.message) for d in before)
    fresh = []
    for diagnostic in now:
        old[diagnostic.severity, diagnostic.message] -= 1
        if old[diagnostic.severity, diagnostic.message] < 0:
            fresh.append(diagnostic)
    return fresh


class EditorKnowledge(TurnExtension):
    tool_names = ("get_diagnostics", "find_definition", "find_references")

    def __init__(self, clients: Clients, buffers: Buffers, signal: Signal) -> None:
        self.listeners: list[Listener] = []
        """Told a file with its diagnostics and the new ones, whenever a client forwards them."""
        self._clients = clients
        self._buffers = buffers
        self._signal = signal
        self._reported: WeakKeyDictionary[Session, dict[Path, list[EditorDiagnostic]]] = (
            WeakKeyDictionary()
        )
        self._edits: WeakKeyDictionary[Turn, _Edits] = WeakKeyDictionary()

    def take(self, session: Session, params: DiagnosticsParams) -> None:
        if not (path := uri_to_path(params.uri)) or not root_of(path, session.roots):
            return
        reported = self._reported.setdefault(session, {})
        before = reported.pop(path, [])
        if params.diagnostics:
            reported[path] = params.diagnostics
        drop_oldest(reported, MAX_FILES)
        for edits in self._edits.values():
            edits.awaited.discard(path)
        self._signal.stir()
        for listener in self.listeners:
            listener(path, params.diagnostics, new_among(params.diagnostics, before))

    def tools(self, turn: Turn) -> Sequence[Tool[Any]]:
        """None in a draft, whose files the editor does not see."""
        editors = (
            []
            if turn.conversation.spec.draft
            else self._clients.attached(turn.conversation.workspace)
        )
        tools: list[Tool[Any]] = []
        if any(editor.options.diagnostics for editor in editors):
            tools.append(GetDiagnostics(lambda _: self._current(turn)))
        if any(editor.options.navigation for editor in editors):
            for what in ("definition", "references"):
                ask = partial(self._navigate, turn, f"editor/{what}")
                tools.append(FindSymbol(f"find_{what}", what, ask))
        return tools

    def before_call(self, turn: Turn, access: Access) -> None:
        editors = self._clients.attached(turn.conversation.workspace)
        if not access.writes or turn.conversation.spec.draft:
            return
        if any(editor.options.diagnostics for editor in editors):
            edits, current = self._edits.setdefault(turn, _Edits()), self._current(turn)
            for path in access.writes:
                edits.known.setdefault(path, current.get(path, ()))
                if self._buffers.get(path):
                    edits.awaited.add(path)

    async def after_call(self, turn: Turn, access: Access) -> str:
        if not access.writes or not (edits := self._edits.get(turn)):
            return ""
        # A cancelled turn must not part an edit that has landed from its result.
        if turn.work and not turn.work.cancelling():
            settled = self._signal.until(lambda: not edits.awaited)
            with suppress(TimeoutError, asyncio.CancelledError):
                await asyncio.wait_for(settled, SETTLE_SECONDS)
        edits.awaited.clear()
        listed = self._news(turn, edits, access.writes)
        return listed and f"The editor now reports new errors:\n{listed}"

    async def before_request(self, turn: Turn) -> None:
        """For the errors that came too late for the edit's own result."""
        if (edits := self._edits.get(turn)) and (listed := self._news(turn, edits, edits.known)):
            await turn.conversation.add_note(
                f"Since your edits, the editor reports new errors:\n{listed}"
            )

    def _news(self, turn: Turn, edits: _Edits, paths: Iterable[Path]) -> str:
        """Each error is told once."""
        files, hidden = turn.setup.files, turn.setup.policy.hidden("get_diagnostics")
        current, news = self._current(turn), {}
        for path in edits.known.keys() & paths:
            known, edits.known[path] = edits.known[path], current.get(path, ())
            errors = [d for d in new_among(edits.known[path], known) if d.severity == "error"]
            if errors and may_show(path, files, hidden):
                news[path] = errors
        return describe_diagnostics(news, files)

    def _current(self, turn: Turn) -> Diagnostics:
        sessions = self._clients.attached(turn.conversation.workspace)
        return {p: found for s in sessions for p, found in self._reported.get(s, {}).items()}

    async def _navigate(self, turn: Turn, method: str, path: Path, place: Json) -> Json:
        able = [
            session
            for session in self._clients.attached(turn.conversation.workspace)
            if session.options.navigation and root_of(path, session.roots)
        ]
        if not able:
            raise ToolError("No editor that has this file is attached. Use search_dir.")
        return await (turn.starter if turn.starter in able else able[-1]).request(method, place)
