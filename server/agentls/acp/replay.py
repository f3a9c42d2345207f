"""An ACP client's sessions, as the relay remembers them for the next daemon."""

from __future__ import annotations

from agentls.transport.replay import Replay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentls_protocol.wire import Json

CURSOR = "agentls/seq"
"""In `_meta`: the event that an update came from, or that a resumed session goes on after."""


class AcpReplay(Replay):
    uses_lines = True
    cancel_method = "$/cancel_request"
    cancel_field = "requestId"

    def __init__(self) -> None:
        super().__init__()
        self._sessions: dict[str, Json] = {}
        self._cursors: dict[str, int] = {}

    def note_answered(self, method: str, params: Json, result: Json) -> None:
        if method in ("session/new", "session/fork"):
            self._sessions[result["sessionId"]] = {**params, "sessionId": result["sessionId"]}
        elif method in ("session/load", "session/resume"):
            self._sessions[params["sessionId"]] = params
        elif method in ("session/close", "session/delete"):
            self._sessions.pop(params["sessionId"], None)
            self._cursors.pop(params["sessionId"], None)

    def note_received(self, method: str, params: Json) -> None:
        if method == "session/update" and "_meta" in params:
            self._cursors[params["sessionId"]] = params["_meta"][CURSOR]

    def resend(self) -> list[Json]:
        return [
            self.own_request(
                "session/resume", {**params, "_meta": {CURSOR: self._cursors.get(key)}}
            )
            for key, params in self._sessions.items()
        ]
