"""Reads one client's messages in order, and holds it to LSP's lifecycle."""

import logging

from lsprotocol import types

from agentls.daemon.daemon import Daemon
from agentls.lsp.client import Client
from agentls.lsp.peer import Id, Peer, for_client, parse_message
from agentls.transport.connection import Connection
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

logger = logging.getLogger(__name__)


async def serve_lsp(daemon: Daemon, connection: Connection) -> int:
    """Serve a client until it leaves. Returns the exit status that LSP prescribes."""
    return await _Server(daemon, connection).run()


class _Server:
    def __init__(self, daemon: Daemon, connection: Connection) -> None:
        self._daemon, self._connection = daemon, connection
        self._peer = Peer(connection, self._serve)
        self._client: Client | None = None
        self._shut_down = False

    async def run(self) -> int:
        try:
            while (body := await self._connection.receive()) is not None:
                try:
                    message = parse_message(body)
                except AgentlsError as error:
                    self._peer.refuse(None, error)
                    continue
                if message.get("method") == types.EXIT:
                    return 0 if self._shut_down else 1
                await self._accept(message)
            return 0
        finally:
            await (self._client.close() if self._client else self._peer.aclose())

    async def _accept(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params")
        request_id = message["id"] if type(message.get("id")) in (int, str) else None
        if method is None and self._peer.awaits(request_id):
            self._peer.take_reply(message)  # Some editors leave out a null result.
        elif method is None and ("result" in message or "error" in message):
            logger.debug("Ignored a reply that nothing waits for")
        elif fault := _fault(message, request_id):
            self._peer.refuse(request_id, AgentlsError("invalid_request", fault))
        elif request_id is None:
            await self._notification(str(method), params)
        else:
            try:
                await self._request(request_id, str(method), params)
            except Exception as error:
                self._peer.refuse(request_id, for_client(error))

    async def _request(self, request_id: Id, method: str, params: object) -> None:
        if self._shut_down:
            raise AgentlsError("invalid_request", "After `shutdown`, only `exit` may be sent.")
        if self._client is None:
            if method != types.INITIALIZE:
                raise AgentlsError("not_initialized", "Send `initialize` first.")
            if not isinstance(params, dict):
                raise AgentlsError("invalid_params", "The params of `initialize` are an object.")
            self._client = Client(self._daemon, self._connection, self._peer, params)
            self._peer.reply(request_id, self._client.introduction())
        elif method == types.INITIALIZE:
            raise AgentlsError("invalid_request", "`initialize` may be sent only once.")
        elif method == types.SHUTDOWN:
            self._shut_down = True
            self._peer.reply(request_id, None)
        else:
            await self._client.attach()
            self._peer.start_request(request_id, method, params)

    async def _serve(self, method: str, params: object) -> object:
        assert self._client
        return await self._client.request(method, params)

    async def _notification(self, method: str, params: object) -> None:
        """Handled before the next message is read, so that a request sees what preceded it."""
        if self._client is None or self._shut_down:
            return
        try:
            await self._client.attach()
            await self._client.notification(method, params)
        except Exception as error:
            text = f"Ignored {method}: {for_client(error).message}"
            logger.warning("%s", text)
            note = types.LogMessageParams(types.MessageType.Error, text)
            self._peer.tell(types.WINDOW_LOG_MESSAGE, note)


def _fault(message: Json, request_id: Id | None) -> str | None:
    if message.get("jsonrpc") != "2.0":
        return 'A message needs "jsonrpc": "2.0".'
    if not isinstance(message.get("method"), str):
        return "A message needs a `method`, as text, or else a `result` or an `error`."
    if "id" in message and request_id is None:
        return "A request's `id` is a whole number or text."
    return None
