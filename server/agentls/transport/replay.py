"""What a relay remembers in order to carry a client from one daemon to the next.

This is the part that JSON-RPC decides. Each front end adds its own protocol's state.
"""

from __future__ import annotations

from agentls_protocol.errors import AgentlsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from agentls_protocol.wire import Json

_OWN_ID = "agentls-relay-"
# What a malformed message can raise. The daemon, not the relay, tells the client of it.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class Replay:
    uses_lines = False
    cancel_method = ""
    cancel_field = ""

    def __init__(self) -> None:
        self.exit_status = 0
        self.parting = False
        """The client has said that it is about to leave."""
        self.finished = False
        self.daemon_stopped = False
        self.awaits_daemon = False
        self.initialize: Json | None = None
        """The params of the client's `initialize`, once a daemon has accepted them."""
        self._client_requests: dict[int | str, Json] = {}
        self._daemon_requests: dict[int | str, int | str] = {}
        """From the id that the client sees to the daemon's own."""
        self._own_requests: dict[str, Json] = {}
        self._own_ids = 0
        self._daemons_lost = 0
        self._reinitialized: Json | None = None

    # What a front end fills in.

    def note_sent(self, method: str, params: Json) -> None:
        """The client sent a request or a notification."""

    def note_answered(self, method: str, params: Json, result: Json) -> None:
        """The daemon accepted a request."""

    def note_refused(self, method: str, params: Json) -> None:
        """The daemon refused a request."""

    def note_received(self, method: str, params: Json) -> None:
        """The daemon sent a request or a notification."""

    def withdraw(self) -> list[Json]:
        """For the client: what takes back the lost daemon's marks."""
        return []

    def resend(self) -> list[Json]:
        """For the next daemon, after `initialize`."""
        return []

    def restored(self) -> list[Json]:
        """For the client, once the daemon has answered all of that."""
        return []

    def announce(self, error: AgentlsError) -> list[Json]:
        """For the client: what shows a person this failure."""
        return []

    def is_passive(self, method: str, params: Json) -> bool:
        """Whether a null answer will do, so that the request need not start a daemon."""
        return False

    # What the relay calls.

    def needs_daemon(self, message: Json) -> bool:
        if self.initialize is None and not self._daemons_lost:
            return True
        return _is_request(message) and not self.is_passive(message["method"], _params(message))

    def answer_alone(self, message: Json) -> list[Json]:
        self._note(self.note_sent, message)
        if _is_request(message):
            return [{"jsonrpc": "2.0", "id": message["id"], "result": None}]
        return []

    def refuse(self, message: Json, error: AgentlsError) -> list[Json]:
        if not _is_request(message):
            return self.answer_alone(message)
        if self.initialize is None:
            self.exit_status = 1
            return [*self.announce(error), error_reply(message["id"], error)]
        return [error_reply(message["id"], error)]

    def from_client(self, message: Json) -> Json | None:
        """The message as the daemon should get it; None if it is not for this daemon."""
        if "method" not in message and _has_id(message):
            return self._reply_from_client(message)
        if _is_request(message):
            self._client_requests[message["id"]] = message
        self._note(self.note_sent, message)
        return message

    def from_daemon(self, message: Json) -> list[Json]:
        """What the client gets for it."""
        method = message.get("method")
        if method is None:
            return self._reply_from_daemon(message)
        if method in ("connection/stopped", "connection/dropped"):
            self.daemon_stopped = method == "connection/stopped"
            return []
        self._note(self.note_received, message)
        if "id" in message:
            shown = self._shown_id(message["id"])
            self._daemon_requests[shown] = message["id"]
            return [{**message, "id": shown} if self._daemons_lost else message]
        if method == self.cancel_method:
            shown = self._shown_id(message["params"][self.cancel_field])
            self._daemon_requests.pop(shown, None)
            return [notification(method, {self.cancel_field: shown})]
        return [message]

    def daemon_lost(self) -> list[Json]:
        cause = "was stopped" if self.daemon_stopped else "was lost"
        error = AgentlsError(
            "disconnected",
            f"The connection to the daemon {cause} before it answered. A turn can be resumed.",
        )
        messages = [
            *(
                notification(self.cancel_method, {self.cancel_field: shown})
                for shown in self._daemon_requests
            ),
            *self.withdraw(),
            *(error_reply(request_id, error) for request_id in self._client_requests),
        ]
        self._client_requests.clear()
        self._daemon_requests.clear()
        self._own_requests.clear()
        self._daemons_lost += 1
        self._reinitialized = None
        self.daemon_stopped = self.awaits_daemon = False
        return messages

    def restore(self) -> tuple[list[Json], bool]:
        """The next messages for a new daemon, and whether more follow its answer."""
        if self.initialize is None:
            return [], False
        if self._reinitialized is None:
            self.awaits_daemon = True
            return [self.own_request("initialize", self.initialize)], True
        if error := self._reinitialized.get("error"):
            raise AgentlsError("disconnected", f"The daemon refused us: {error['message']}")
        return self.resend(), False

    def own_request(self, method: str, params: Json, *, to_client: bool = False) -> Json:
        """A request whose reply ends at the relay."""
        self._own_ids += 1
        request_id = f"{_OWN_ID}{self._own_ids}"
        request: Json = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        if not to_client:
            self._own_requests[request_id] = request
        return request

    def _shown_id(self, request_id: int | str) -> int | str:
        """A late answer to a lost daemon must never count for the next one's request."""
        return f"{self._daemons_lost}/{request_id}" if self._daemons_lost else request_id

    def _reply_from_client(self, reply: Json) -> Json | None:
        if reply["id"] not in self._daemon_requests:
            return None if "result" in reply or "error" in reply else reply
        request_id = self._daemon_requests.pop(reply["id"])
        return reply if request_id == reply["id"] else {**reply, "id": request_id}

    def _reply_from_daemon(self, reply: Json) -> list[Json]:
        if not _has_id(reply):
            return [reply]
        own = self._own_requests.pop(reply["id"], None)
        if own and self.awaits_daemon:
            self._reinitialized, self.awaits_daemon = reply, False
            return []
        if request := own or self._client_requests.pop(reply["id"], None):
            if "error" in reply:
                self._note(self.note_refused, request)
            else:
                if request["method"] == "initialize":
                    self.initialize = _params(request)
                self._note(self.note_answered, request, reply.get("result"))
        if not own:
            return [reply]
        return [] if self._own_requests else self.restored()

    def _note(self, note: Callable[..., None], message: Json, *more: object) -> None:
        try:
            note(message["method"], _params(message), *more)
        except _MALFORMED:
            return


def notification(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def error_reply(request_id: int | str | None, error: AgentlsError) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": error.to_reply()}


def _has_id(message: Json) -> bool:
    return type(message.get("id")) in (int, str)


def _is_request(message: Json) -> bool:
    return isinstance(message.get("method"), str) and _has_id(message)


def _params(message: Json) -> Json:
    params = message.get("params")
    return params if isinstance(params, dict) else {}
