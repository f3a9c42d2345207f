"""One client: its roots, what it may see, and its calls. It owns no agent."""

import asyncio
import json
import logging
import shlex
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from agentls.agents.agent import Agent
from agentls.agents.creation import change_profile
from agentls.agents.folders import left_behind
from agentls.agents.records import stored_path
from agentls.agents.summaries import unknown_agent
from agentls.agents.turns import cancel_turns
from agentls.config.loader import Configuration
from agentls.daemon.handlers import HANDLERS
from agentls.daemon.link import Hello, Link
from agentls.daemon.subscriptions import Subscriptions
from agentls.sandbox.linux.placeholders import remove_leftovers
from agentls.system.text import whole_json
from agentls.workspace.disk.paths import root_of, uri_to_path, workspace_key
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.configuration import ProblemsChanged
from agentls_protocol.editor import NativeOptions
from agentls_protocol.errors import AgentlsError
from agentls_protocol.methods import METHODS, Method, P, R
from agentls_protocol.wire import Json, explain

if TYPE_CHECKING:
    from agentls.daemon.daemon import Daemon

MAX_ROOTS = 128

logger = logging.getLogger(__name__)


class Session:
    def __init__(self, daemon: "Daemon", hello: Hello, link: Link, options: NativeOptions) -> None:
        self.daemon = daemon
        self.runtime = daemon.runtime
        self.hello = hello
        self.link = link
        self.options = options
        self.gone = False
        self.arriving_since: int | None = None
        """Until its first folders are added, the time in ns from which its saves fire triggers."""
        self.subscriptions = Subscriptions(link)
        self.configurations: dict[Path, Configuration] = {}
        """By workspace, as last loaded."""
        self._keys: dict[Path, Path] = {}
        """By root, its workspace."""
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def roots(self) -> list[Path]:
        return list(self._keys)

    @property
    def workspaces(self) -> list[Path]:
        return list(dict.fromkeys(self._keys.values()))

    async def add_root(self, path: Path) -> None:
        if path in self._keys:
            return
        if not path.is_dir():  # noqa: ASYNC240
            raise AgentlsError("unknown_workspace", f"{path} is not a folder.")
        if len(self._keys) >= MAX_ROOTS:
            raise AgentlsError("too_large", f"A client may open up to {MAX_ROOTS} folders.")
        remove_leftovers(path)
        workspace = workspace_key(path, self.runtime.locations.home)
        config = await self.runtime.configuration(workspace, self.hello.config_dir)
        is_new = workspace not in self.workspaces
        self._keys[path], self.configurations[workspace] = workspace, config
        self.daemon.clients.update(self, workspace)
        if model := self.default_model(config):
            self.runtime.models.warm(model, config.settings)
        if is_new and config.problems:
            self.tell_problems(config)
        if is_new:
            self.offer_trust(config)
        if is_new and self.options.triggers:
            self._spawn(self._offer_left_behind(workspace))

    async def remove_root(self, path: Path) -> None:
        if workspace := self._keys.pop(path, None):
            if workspace not in self.workspaces:
                del self.configurations[workspace]
            self.daemon.clients.update(self, workspace)

    def leave(self) -> None:
        """The connection is lost, so a request that is cancelled from now on cancels no turn."""
        self.gone = True

    async def close(self) -> None:
        self.leave()
        clients = self.daemon.clients
        if self not in clients.sessions:
            return
        clients.sessions.remove(self)
        clients.providers = {a: s for a, s in clients.providers.items() if s is not self}
        for task in self._tasks:
            task.cancel()
        for root in self.roots:
            await self.remove_root(root)
        self.runtime.stirred()
        if self.options.cancel_on_exit and not (self.daemon.stopping or self.runtime.closing):
            own = [turn.agent for turn in self.runtime.running.values() if turn.starter is self]
            leads = [lead for lead in self.daemon.teams.leads_at_work() if lead.starter is self]
            own = [*leads, *(agent for agent in own if not set(agent.lineage) & set(leads))]
            await asyncio.gather(*map(cancel_turns, own), return_exceptions=True)

    async def call(self, method: Method[P, R], params: P) -> R:
        result: R = await HANDLERS[method.name](self, params)
        return result

    async def dispatch(self, name: str, params: object) -> Json | None:
        """`call`, from and to JSON. It raises nothing but `AgentlsError`."""
        if name not in HANDLERS:
            raise AgentlsError("method_not_found", f"There is no method {name[:200]!r}.")
        method = METHODS[name]
        try:
            parsed = method.params.model_validate(_sendable({} if params is None else params))
        except ValidationError as error:
            raise AgentlsError("invalid_params", f"{name}: {explain(error)}") from None
        try:
            result = await self.call(method, parsed)
            return None if result is None else result.to_json()
        except AgentlsError:
            raise
        except Exception as error:
            logger.exception("%s failed", name)
            message = f"{name} met a fault in agentls ({type(error).__name__}); see its log."
            raise AgentlsError("internal", message) from None

    async def agent(self, agent_id: str) -> Agent:
        """One of this client's workspaces. To read it without a claim, use `current_agent`."""
        agent = await self.runtime.agent(agent_id)
        if agent.workspace not in self._keys.values():
            raise unknown_agent(agent_id)
        return agent

    async def current_agent(self, agent_id: str) -> Agent:
        agent = await self.agent(agent_id)
        await agent.refresh()
        return agent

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

    def roots_from(self, first: Path) -> list[Path]:
        return [first, *(root for root in self._keys if root != first)]

    def roots_in(self, workspace: Path) -> list[Path]:
        return [root for root, key in self._keys.items() if key == workspace]

    def configuration(self, root: Path) -> Configuration:
        return self.configurations[self._keys[root]]

    def default_model(self, config: Configuration) -> str | None:
        named = self.hello.model or self.hello.env.get("AGENTLS_MODEL", "").strip()
        return named or config.settings.model

    def tell_problems(self, config: Configuration) -> None:
        changed = ProblemsChanged(workspace=config.workspace.as_uri(), problems=[*config.problems])
        self.link.notify("profile/changed", changed.to_json())

    def offer_trust(self, config: Configuration) -> None:
        async def ask() -> None:
            if await self.link.confirm_trust(config.trust):
                try:
                    await self.daemon.set_trust(config.workspace, True, config.trust.digest)
                except AgentlsError as error:
                    self.link.show_message("warning", error.message)

        if self.options.triggers and config.trust.state in ("untrusted", "changed"):
            self._spawn(ask())

    async def switch_profile(self, agent_id: str, name: str) -> None:
        agent = await self.agent(agent_id)
        async with agent.controlled():
            await change_profile(agent, name)
            await agent.commit()
        agent.announce()

    async def request(self, method: str, params: Json) -> Json:
        reply: Json = _sendable(await self.link.request(method, params))
        return reply

    async def prompt(self, approval: Approval) -> Answer | None:
        return await self.link.prompt(approval)

    async def _offer_left_behind(self, workspace: Path) -> None:
        for gone in await self.runtime.db.scan(lambda db: left_behind(db, workspace)):
            if gone.same_folder:
                old = str(stored_path(gone.workspace))
                command = shlex.join(["agentls", "agents", "adopt", old])
                message = f"If this folder was {old}, `{command}` brings its agents here."
                self.link.show_message("info", message)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self.runtime.spawn(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _sendable(value: object) -> Any:
    """What a client sent, fit to be stored and sent on."""
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        return whole_json(value)
    except (ValueError, RecursionError) as error:
        raise AgentlsError("invalid_params", f"That is not valid JSON: {error}") from None
    return value
