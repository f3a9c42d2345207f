"""Serves one ACP client: each request is checked by the official schema and handed on."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from acp import PROTOCOL_VERSION, schema
from pydantic import BaseModel, ValidationError

from agentls.acp.choices import MODE
from agentls.acp.inputs import prompt_block
from agentls.acp.peer import Peer, request_error
from agentls.acp.sessions import Sessions
from agentls.daemon.daemon import Daemon
from agentls.transport.connection import Connection
from agentls_protocol import __version__
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json, explain

logger = logging.getLogger(__name__)

MAX_REQUESTS = 1000
"""How many of a client's requests may be unanswered."""
CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": False, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {
        name: {} for name in ("list", "resume", "fork", "close", "delete", "additionalDirectories")
    },
}

Handler = Callable[[Any], Awaitable[Json | None]]


async def serve_acp(daemon: Daemon, connection: Connection) -> int:
    await _Server(daemon, connection).serve()
    return 0


class _Server:
    def __init__(self, daemon: Daemon, connection: Connection) -> None:
        self._peer = Peer(connection, self._handle)
        self._sessions = sessions = Sessions(daemon, self._peer)
        self._initialized = False
        self._unanswered = 0
        self._methods: dict[str, tuple[type[BaseModel], Handler]] = {
            "initialize": (schema.InitializeRequest, self._initialize),
            "session/new": (schema.NewSessionRequest, sessions.open),
            "session/load": (schema.LoadSessionRequest, sessions.reopen),
            "session/resume": (schema.ResumeSessionRequest, sessions.reopen),
            "session/fork": (schema.ForkSessionRequest, sessions.open),
            "session/list": (schema.ListSessionsRequest, sessions.list),
            "session/close": (schema.CloseSessionRequest, lambda r: sessions.close(r.session_id)),
            "session/delete": (
                schema.DeleteSessionRequest,
                lambda r: sessions.delete(r.session_id),
            ),
            "session/prompt": (schema.PromptRequest, self._prompt),
            "session/cancel": (schema.CancelNotification, self._cancel),
            "session/set_mode": (schema.SetSessionModeRequest, self._set_mode),
            "session/set_config_option": (schema.SetSessionConfigOptionSelectRequest, self._set),
        }

    async def serve(self) -> None:
        try:
            await self._peer.rpc.main_loop()
        finally:
            self._sessions.leave()
            await self._peer.rpc.close()
            await self._sessions.aclose()

    async def _handle(self, method: str, params: object, is_notification: bool) -> Json | None:
        if is_notification and method != "session/cancel":
            return None
        self._unanswered += 1
        try:
            return await self._dispatch(method, params) or {}
        except ValidationError as error:
            kind, message = "invalid_params", explain(error)
        except AgentlsError as error:
            kind, message = error.kind, error.message
        finally:
            self._unanswered -= 1
        if is_notification:
            logger.debug("Ignored %s: %s", method, message)
            return None
        raise request_error(kind, message)

    async def _dispatch(self, method: str, params: object) -> Json | None:
        if method not in self._methods:
            raise AgentlsError("method_not_found", f"There is no method {method[:100]!r}.")
        if not self._initialized and method != "initialize":
            raise AgentlsError("not_initialized", "Send `initialize` first.")
        if self._unanswered > MAX_REQUESTS:
            raise AgentlsError("limit", f"Over {MAX_REQUESTS} requests are unanswered.")
        shape, handler = self._methods[method]
        return await handler(shape.model_validate(params or {}))

    async def _initialize(self, request: schema.InitializeRequest) -> Json:
        self._peer.learn(request.client_capabilities or schema.ClientCapabilities())
        self._initialized = True
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentInfo": {"name": "agentls", "version": __version__},
            "agentCapabilities": CAPABILITIES,
            "authMethods": [],
        }

    async def _prompt(self, request: schema.PromptRequest) -> Json:
        conversation = await self._sessions.get(request.session_id)
        blocks = [prompt_block(block, conversation.roots) for block in request.prompt]
        return await conversation.prompt(blocks)

    async def _cancel(self, request: schema.CancelNotification) -> None:
        conversation = await self._sessions.get(request.session_id)
        await conversation.cancel()

    async def _set_mode(self, request: schema.SetSessionModeRequest) -> None:
        conversation = await self._sessions.get(request.session_id)
        await conversation.choose(MODE, request.mode_id)

    async def _set(self, request: schema.SetSessionConfigOptionSelectRequest) -> Json:
        conversation = await self._sessions.get(request.session_id)
        await conversation.choose(request.config_id, request.value)
        return {"configOptions": conversation.choices.options()}
