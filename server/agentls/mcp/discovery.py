"""Asks a server for all that it offers."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, types

from agentls.mcp.catalog import MAX_INSTRUCTION_CHARS, Argument, Catalog, ListedPrompt, Resource
from agentls.mcp.results import listed_tool
from agentls.tools.base import ToolError

MAX_ITEMS = 2000
MAX_PAGES = 200
MAX_LINE_CHARS = 300
MIN_LIST_SECONDS = 60
EXTRAS_SECONDS = 5

log = logging.getLogger(__name__)


class Discovery:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.lifetime = math.inf
        """How long the catalog holds, if the server does not tell of changes."""

    async def catalog(self) -> Catalog:
        client, offered = self._client, self._client.server_capabilities
        tools: list[types.Tool] = []
        if offered.tools and not await self._pages(
            client.list_tools, "tools", offered.tools, tools
        ):
            raise ToolError(f"it lists more than {MAX_ITEMS} tools or {MAX_PAGES} pages of them")
        prompts, resources, templates = await asyncio.gather(
            self._extras(client.list_prompts, "prompts", offered.prompts),
            self._extras(client.list_resources, "resources", offered.resources),
            self._extras(client.list_resource_templates, "resource_templates", offered.resources),
        )
        return Catalog(
            [listed_tool(t.name, t.description, t.input_schema) for t in tools if _is_callable(t)],
            [_prompt(prompt) for prompt in prompts],
            [Resource(str(r.uri), _line(r.name), _line(r.description)) for r in resources]
            + [
                Resource(t.uri_template, _line(t.name), _line(t.description), True)
                for t in templates
            ],
            (client.instructions or "").strip()[:MAX_INSTRUCTION_CHARS],
        )

    async def _extras(self, ask: Callable[..., Awaitable[Any]], key: str, offer: Any) -> list[Any]:
        """As many as come in time: a list that is slow or broken must not cost the tools."""
        found: list[Any] = []
        try:
            if offer:
                await asyncio.wait_for(self._pages(ask, key, offer, found), EXTRAS_SECONDS)
        except Exception as error:
            log.info("An MCP server did not list its %s: %s", key, type(error).__name__)
        return found[:MAX_ITEMS]

    async def _pages(
        self, ask: Callable[..., Awaitable[Any]], key: str, offer: Any, found: list[Any]
    ) -> bool:
        """Whether that was all."""
        cursor = None
        for _ in range(MAX_PAGES):
            page = await ask(cursor=cursor)
            found += getattr(page, key)
            if len(found) > MAX_ITEMS:
                break
            if not (cursor := page.next_cursor):
                if self._client.session.discover_result and not offer.list_changed:
                    lifetime = max(MIN_LIST_SECONDS, (page.ttl_ms or 0) / 1000)
                    self.lifetime = min(self.lifetime, lifetime)
                return True
        return False


def _prompt(prompt: types.Prompt) -> ListedPrompt:
    arguments = [Argument(one.name, bool(one.required)) for one in prompt.arguments or ()]
    return ListedPrompt(prompt.name, _line(prompt.description or prompt.title), arguments)


def _line(text: str | None) -> str:
    return " ".join((text or "")[:MAX_LINE_CHARS].split())


def _is_callable(tool: types.Tool) -> bool:
    """A tool that runs only as a task refuses a plain call."""
    return not (tool.execution and tool.execution.task_support == "required")
