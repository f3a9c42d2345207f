"""One session with a server, from its start to its end."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import (
    ConnectionClosedError,
    MCPError,
    RequestTimeoutError,
    SessionNotFoundError,
)
from pydantic import FileUrl, ValidationError

from agentls.mcp.launch import Launch
from agentls.mcp.listing import mend_listing
from agentls.mcp.results import Listed, SessionLost, listed_tool, tool_result
from agentls.mcp.transports import Clues, open_transport
from agentls.tools.base import ToolError, ToolResult
from agentls_protocol import __version__
from agentls_protocol.wire import Json, explain

MAX_TOOLS = 2000
MAX_PAGES = 200
MIN_LIST_SECONDS = 60
MAX_TIMEOUTS_IN_A_ROW = 2
CLOSE_SECONDS = 3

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

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._clues = Clues(asyncio.Event())
        self._client: Client | None = None
        self._ready = asyncio.Event()
        self._failure = ""
        self._tools: list[Listed] = []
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
            failure = self._failure or self._with_stderr(late)
            await self.aclose()
            raise ToolError(failure)

    async def tools(self) -> list[Listed]:
        if self.stale:
            self._fresh_until = math.inf
            try:
                async with asyncio.timeout(self._launch.timeout):
                    self._tools = await self._list()
            except BaseException as error:
                self._fresh_until = 0
                if isinstance(error, Exception):
                    raise await self._failed(error) from None
                raise
        return self._tools

    async def call(self, name: str, args: Json, output: Callable[[str], None]) -> ToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            share = f"{progress:g}/{total:g}" if total else f"{progress:g}"
            output(f"{share} {message}\n" if message else f"{share}\n")

        assert self._client
        try:
            async with asyncio.timeout(self._launch.timeout):
                result = await self._client.call_tool(name, args, progress_callback=report)
        except Exception as error:
            raise await self._failed(error) from None
        self._timeouts = 0
        return tool_result(result.model_dump(mode="json", by_alias=True, exclude_none=True))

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
        failure = ""
        try:
            for kind, mode in attempts:
                try:
                    await self._serve(kind, mode)
                    return
                except Exception as group:
                    error = _first(group)
                    failure = failure or self._explain(error)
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
            open_transport(kind, self._launch, self._clues),
            mode=mode,
            cache=None,
            middleware=[mend_listing],
            client_info=types.Implementation(name="agentls", version=__version__),
            message_handler=self._notice,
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
        if isinstance(message, types.ToolListChangedNotification):
            self._fresh_until = 0

    async def _follow_changes(self, client: Client) -> None:
        """Since the protocol of 2026-07-28, a server tells of changes only those who listen."""
        offered = client.server_capabilities.tools
        while client.session.discover_result and offered and offered.list_changed:
            with contextlib.suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._fresh_until = 0
            self._fresh_until = 0
            await asyncio.sleep(MIN_LIST_SECONDS)

    async def _roots(self, context: Any) -> types.ListRootsResult:
        roots = [types.Root(uri=FileUrl(root.as_uri())) for root in self._launch.roots]
        return types.ListRootsResult(roots=roots)

    async def _list(self) -> list[Listed]:
        assert self._client
        if not (offered := self._client.server_capabilities.tools):
            return []
        tools: list[Listed] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            callable_ = filter(_is_callable, page.tools)
            tools += [listed_tool(t.name, t.description, t.input_schema) for t in callable_]
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.next_cursor):
                if self._client.session.discover_result and not offered.list_changed:
                    lifetime = max(MIN_LIST_SECONDS, (page.ttl_ms or 0) / 1000)
                    self._fresh_until = min(self._fresh_until, time.monotonic() + lifetime)
                return tools
        raise ToolError(f"it lists more than {MAX_TOOLS} tools or {MAX_PAGES} pages of them")

    async def _failed(self, error: Exception) -> ToolError:
        if isinstance(error, SessionNotFoundError):
            await self.aclose()
            return SessionLost("it no longer knows the session")
        self._timeouts = self._timeouts + 1 if isinstance(error, TimeoutError) else 0
        stuck = self._timeouts >= MAX_TIMEOUTS_IN_A_ROW
        if isinstance(error, ConnectionClosedError) or stuck or not self.alive:
            await self.aclose()
            return ToolError(self._failure or self._explain(error))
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


def _is_callable(tool: types.Tool) -> bool:
    """A tool that runs only as a task refuses a plain call."""
    return not (tool.execution and tool.execution.task_support == "required")


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
