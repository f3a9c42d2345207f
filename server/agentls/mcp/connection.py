"""One session with a server, from its start to its end."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import (
    ConnectionClosedError,
    MCPError,
    RequestTimeoutError,
    SessionNotFoundError,
)
from pydantic import BaseModel, FileUrl, ValidationError

from agentls.mcp.catalog import Catalog
from agentls.mcp.discovery import MIN_LIST_SECONDS, Discovery
from agentls.mcp.elicitation import Elicitations
from agentls.mcp.launch import Launch, TokenStore
from agentls.mcp.listing import mend_listing
from agentls.mcp.oauth import explain_oauth
from agentls.mcp.results import NeedsLogin, SessionLost, prompt_result, resource_result, tool_result
from agentls.mcp.transports import Clues, open_transport
from agentls.tools.base import Ask, ToolError, ToolResult
from agentls_protocol import __version__
from agentls_protocol.wire import Json, explain

MAX_TIMEOUTS_IN_A_ROW = 2
CLOSE_SECONDS = 3
_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)

log = logging.getLogger(__name__)


class _Quietly(logging.Handler):
    """The SDK logs a server's failures with tracebacks, which may quote a URL and its key."""

    def emit(self, record: logging.LogRecord) -> None:
        log.info("%s", record.getMessage()[:500])


for _name in ("mcp", "client"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(_Quietly())


class Connection:
    """The SDK's client must be entered and left in one task, so it has a task of its own."""

    def __init__(self, launch: Launch, tokens: TokenStore) -> None:
        self._launch, self._tokens = launch, tokens
        self._elicitations = Elicitations(launch.name, launch.timeout)
        self._clues = Clues(asyncio.Event())
        self._client: Client | None = None
        self._ready = asyncio.Event()
        self._failure: ToolError | None = None
        self._catalog = Catalog()
        self._fresh_until = 0.0
        self._timeouts = 0
        self._task = asyncio.create_task(self._run())

    @property
    def alive(self) -> bool:
        return not (self._task.done() or self._clues.ended.is_set())

    @property
    def stale(self) -> bool:
        return time.monotonic() >= self._fresh_until

    async def started(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._launch.timeout):
                await self._ready.wait()
        if self._client is None:
            late = f"it did not start within {self._launch.timeout:g} s"
            failure = self._failure or ToolError(self._with_stderr(late))
            await self.aclose()
            raise failure

    async def catalog(self) -> Catalog:
        assert self._client
        if self.stale:
            discovery = Discovery(self._client)
            self._fresh_until = math.inf
            try:
                async with asyncio.timeout(self._launch.timeout):
                    self._catalog = await discovery.catalog()
            except BaseException as error:
                self._fresh_until = 0
                if isinstance(error, Exception):
                    raise await self._failed(error) from None
                raise
            self._fresh_until = min(self._fresh_until, time.monotonic() + discovery.lifetime)
        return self._catalog

    async def call(
        self, name: str, args: Json, output: Callable[[str], None], ask: Ask
    ) -> ToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            share = f"{progress:g}/{total:g}" if total else f"{progress:g}"
            output(f"{share} {message}\n" if message else f"{share}\n")

        assert self._client
        sending = self._client.call_tool(name, args, progress_callback=report)
        return tool_result(await self._request(sending, ask))

    async def prompt(self, name: str, arguments: dict[str, str]) -> ToolResult:
        assert self._client
        return prompt_result(await self._request(self._client.get_prompt(name, arguments)))

    async def resource(self, uri: str, ask: Ask | None) -> ToolResult:
        assert self._client
        return resource_result(await self._request(self._client.read_resource(uri), ask))

    async def _request(self, sending: Awaitable[BaseModel], ask: Ask | None = None) -> Json:
        try:
            async with self._elicitations.during_call(ask):
                result = await sending
        except Exception as error:
            raise await self._failed(error) from None
        self._timeouts = 0
        return _as_json(result)

    async def aclose(self) -> None:
        if self._client is None:
            self._task.cancel()
        self._clues.ended.set()
        if (await asyncio.wait([self._task], timeout=CLOSE_SECONDS))[1]:
            self._task.cancel()
            await asyncio.wait([self._task], timeout=CLOSE_SECONDS)

    async def _run(self) -> None:
        # Many servers fall silent or exit when asked anything before `initialize`, so the
        # handshake comes first, and discovery only if a server turns the handshake down.
        attempts = [
            (kind, mode)
            for kind in self._launch.transports
            for mode in (("legacy",) if kind == "sse" else ("legacy", "auto"))
        ]
        failure = None
        try:
            for kind, mode in attempts:
                try:
                    await self._serve(kind, mode)
                    return
                except Exception as group:
                    error = _first(group)
                    failure = failure or self._error(error)
                    log.debug("An MCP session ended: %s", failure)
                    if self._client or not self._was_turned_down(error):
                        return
                    self._clues = Clues(asyncio.Event())
        finally:
            self._failure = failure
            self._ready.set()

    def _was_turned_down(self, error: BaseException) -> bool:
        if self._clues.http_status:
            return self._clues.http_status in (400, 404, 405)
        return isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)

    async def _serve(self, kind: str, mode: str) -> None:
        async with Client(
            open_transport(kind, self._launch, self._clues, self._tokens),
            mode=mode,
            cache=None,
            middleware=[mend_listing],
            client_info=types.Implementation(name="agentls", version=__version__),
            message_handler=self._notice,
            elicitation_callback=self._elicit,
            list_roots_callback=self._roots,
        ) as client:
            following = asyncio.create_task(self._follow_changes(client))
            try:
                self._client = client
                self._ready.set()
                await self._clues.ended.wait()
            finally:
                following.cancel()

    async def _notice(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._fresh_until = 0

    async def _follow_changes(self, client: Client) -> None:
        """Since the protocol of 2026-07-28, a server tells of changes only those who listen."""
        offered = client.server_capabilities
        tools, prompts, resources = (
            bool(one and one.list_changed)
            for one in (offered.tools, offered.prompts, offered.resources)
        )
        while client.session.discover_result and (tools or prompts or resources):
            with contextlib.suppress(Exception):
                async with client.listen(
                    tools_list_changed=tools,
                    prompts_list_changed=prompts,
                    resources_list_changed=resources,
                ) as changes:
                    async for _ in changes:
                        self._fresh_until = 0
            self._fresh_until = 0
            await asyncio.sleep(MIN_LIST_SECONDS)

    async def _roots(self, context: Any) -> types.ListRootsResult:
        roots = [types.Root(uri=FileUrl(root.as_uri())) for root in self._launch.roots]
        return types.ListRootsResult(roots=roots)

    async def _elicit(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        return types.ElicitResult(**await self._elicitations.answer(_as_json(params)))

    async def _failed(self, error: Exception) -> ToolError:
        if isinstance(error, SessionNotFoundError):
            await self.aclose()
            return SessionLost("it no longer knows the session")
        self._timeouts = self._timeouts + 1 if isinstance(error, TimeoutError) else 0
        stuck = self._timeouts >= MAX_TIMEOUTS_IN_A_ROW
        if isinstance(error, ConnectionClosedError) or stuck or not self.alive:
            await self.aclose()
            return self._failure or self._error(error)
        return self._error(error)

    def _error(self, error: BaseException) -> ToolError:
        if isinstance(error, AuthorizationRequiredError):
            advice = f"run `agentls mcp login {self._launch.name}`, or give a key under `headers`"
            return NeedsLogin(f"it wants a sign-in: {advice}", error.challenge)
        if isinstance(error, OAuthError):
            return ToolError(explain_oauth(error))
        return ToolError(self._explain(error))

    def _explain(self, error: BaseException) -> str:
        status = self._clues.http_status
        if isinstance(error, TimeoutError | RequestTimeoutError):
            return f"it did not answer within {self._launch.timeout:g} s"
        if status in (401, 403):
            return f"it answered HTTP {status}; give its credentials under `headers`"
        if isinstance(error, ValidationError):
            return f"its answer is not valid: {explain(error)}"
        if isinstance(error, OSError) and error.filename:
            return f"{error.strerror}: {error.filename}"
        # The text of an HTTP error may quote the URL, and with it a key.
        if status and not isinstance(error, MCPError):
            return f"it answered HTTP {status}"
        text = self._clues.cause or str(error)[:2000] or type(error).__name__
        text += f" (HTTP {status})" if status else ""
        return self._with_stderr(text) if self._clues.ended.is_set() else text

    def _with_stderr(self, text: str) -> str:
        last = self._clues.stderr.strip()
        return f"{text}. Its last output: {last}" if last else text


def _as_json(message: BaseModel) -> Json:
    return message.model_dump(mode="json", by_alias=True, exclude_none=True)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
