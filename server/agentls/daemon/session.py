"""One client: its roots, and what it may see. It owns no agent."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from agentls.config.loader import Configuration
from agentls.conversation.conversation import Conversation
from agentls.conversation.store.queries import unknown_agent
from agentls.daemon.link import Hello, Link
from agentls.daemon.subscriptions import Subscriptions
from agentls.supervisor.agent import Agent
from agentls.supervisor.lifecycle import Place
from agentls.supervisor.registry import Registry
from agentls.system.text import whole_json
from agentls.workspace.disk.paths import root_of, uri_to_path
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.editor import NativeOptions
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json


class Session:
    def __init__(
        self, hello: Hello, link: Link, options: NativeOptions, registry: Registry
    ) -> None:
        self.hello = hello
        self.link = link
        self.options = options
        self.gone = False
        self.arriving_since: int | None = None
        """Until its first folders are added, the time in ns from which its saves fire triggers."""
        self.subscriptions = Subscriptions(link)
        self.configurations: dict[Path, Configuration] = {}
        """By workspace, as last loaded."""
        self.tasks: set[asyncio.Task[None]] = set()
        """What runs for it alone, and ends when it leaves."""
        self._registry = registry
        self._keys: dict[Path, Path] = {}
        """By root, its workspace."""

    @property
    def roots(self) -> list[Path]:
        return list(self._keys)

    @property
    def workspaces(self) -> list[Path]:
        return list(dict.fromkeys(self._keys.values()))

    def attach(self, root: Path, workspace: Path, config: Configuration) -> None:
        self._keys[root], self.configurations[workspace] = workspace, config

    def detach(self, root: Path) -> Path | None:
        """Returns its workspace, if it was a root."""
        workspace = self._keys.pop(root, None)
        if workspace and workspace not in self.workspaces:
            del self.configurations[workspace]
        return workspace

    async def agent(self, agent_id: str) -> Agent:
        """One of this client's workspaces. To read it without a claim, use `current_agent`."""
        agent = await self._registry.get(agent_id)
        if agent.workspace not in self._keys.values():
            raise unknown_agent(agent_id)
        return agent

    async def current_agent(self, agent_id: str) -> Agent:
        agent = await self.agent(agent_id)
        await agent.refresh()
        return agent

    @asynccontextmanager
    async def claimed(self, agent_id: str) -> AsyncIterator[Conversation]:
        async with (await self.agent(agent_id)).claimed() as conversation:
            yield conversation

    def root(self, uri: str | None) -> Path:
        """The root that a `workspace` parameter means."""
        if not self._keys:
            advice = "Open one, or name one in `initialize` as `rootUri` or `workspaceFolders`."
            raise AgentlsError("unknown_workspace", f"This client has opened no folder. {advice}")
        if uri is None:
            return self.roots[0]
        path = uri_to_path(uri)
        deepest_first = sorted(self._keys, key=lambda root: -len(root.parts))
        found = path and root_of(path, deepest_first)
        found = found or next((root for root, key in self._keys.items() if key == path), None)
        if not found:
            raise AgentlsError("unknown_workspace", f"This client has not opened {uri[:500]}.")
        return found

    def workspace(self, uri: str | None) -> Path:
        return self._keys[self.root(uri)]

    def chosen_workspaces(self, uri: str | None) -> list[Path]:
        """For a list: the one that is named, or else all."""
        return self.workspaces if uri is None else [self.workspace(uri)]

    def workspace_uris(self, uri: str | None = None) -> list[str]:
        return [key.as_uri() for key in self.chosen_workspaces(uri)]

    def place(self, uri: str | None) -> Place:
        """For a new agent."""
        return Place(self.workspace(uri), self.roots_from(self.root(uri)), self.hello.config_dir)

    def roots_from(self, first: Path) -> list[Path]:
        return [first, *(root for root in self._keys if root != first)]

    def roots_in(self, workspace: Path) -> list[Path]:
        return [root for root, key in self._keys.items() if key == workspace]

    def configuration(self, root: Path) -> Configuration:
        return self.configurations[self._keys[root]]

    def default_model(self, config: Configuration) -> str | None:
        named = self.hello.model or self.hello.env.get("AGENTLS_MODEL", "").strip()
        return named or config.settings.model

    async def request(self, method: str, params: Json) -> Json:
        reply: Json = sendable(await self.link.request(method, params))
        return reply

    async def prompt(self, approval: Approval) -> Answer | None:
        return await self.link.prompt(approval)


def sendable(value: object) -> Any:
    """What a client sent, fit to be stored and sent on."""
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        return whole_json(value)
    except (ValueError, RecursionError) as error:
        raise AgentlsError("invalid_params", f"That is not valid JSON: {error}") from None
    return value
