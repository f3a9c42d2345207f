"""One ACP client: the official JSON-RPC engine over our bounded connection."""

import json
from collections.abc import Awaitable, Callable

from acp import RequestError, schema
from acp.connection import Connection as Rpc
from pydantic import ValidationError

from agentls.system.text import whole_json
from agentls.transport.connection import Connection
from agentls_protocol.errors import CODES, AgentlsError
from agentls_protocol.wire import Json

REFUSALS = (RequestError, ConnectionError, ValidationError)
"""What a request raises when the client fails it, leaves, or answers with nonsense."""
# In ACP, -32002 is "resource not found".
_CODES = CODES | {"unknown_agent": -32002, "not_initialized": -32600}


class Peer:
    def __init__(
        self, connection: Connection, handle: Callable[[str, object, bool], Awaitable[object]]
    ) -> None:
        self.connection = connection
        self.rpc = Rpc(handle, _Transport(connection), listening=False)
        self.reads_files = self.writes_files = self.shows_notices = self.shows_forms = False

    def learn(self, capabilities: schema.ClientCapabilities) -> None:
        files, session = capabilities.fs, capabilities.session
        self.reads_files = bool(files and files.read_text_file)
        self.writes_files = bool(files and files.write_text_file)
        self.shows_notices = bool(session and session.notices)
        self.shows_forms = bool(capabilities.elicitation and capabilities.elicitation.form)


def request_error(kind: str, message: str) -> RequestError:
    code = _CODES.get(kind, CODES["internal"])
    return RequestError(code, message, {"kind": kind, "message": message})


class _Transport:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def send(self, message: Json) -> None:
        self._connection.send(message)

    async def receive(self) -> Json | None:
        while (body := await self._connection.receive()) is not None:
            try:
                return _decode(body)
            except AgentlsError as error:
                self._connection.send({"jsonrpc": "2.0", "id": None, "error": error.to_reply()})
        return None

    async def close(self) -> None:
        """The connection's owner closes it."""


def _decode(body: bytes) -> Json:
    """The engine takes a message's shape on trust."""
    try:
        message = whole_json(json.loads(body))
    except (ValueError, RecursionError):
        raise AgentlsError("parse_error", "A line is not JSON.") from None
    if not (
        isinstance(message, dict)
        and message.keys() & {"method", "result", "error"}
        and type(message.get("id")) in (int, str, type(None))
        and isinstance(message.get("method", ""), str)
        and isinstance(message.get("error", {}), dict)
    ):
        raise AgentlsError("invalid_request", "A line is not one JSON-RPC message.")
    return message
