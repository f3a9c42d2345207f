"""Makes, reconfigures, archives and deletes agents."""

import asyncio
import time
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agentls.config.loader import ConfigLoader
from agentls.config.settings import Settings
from agentls.conversation.conversation import Conversation
from agentls.conversation.records import Spec, new_id
from agentls.conversation.store import agents
from agentls.models.pool import check_model
from agentls.store.database import Database, Write
from agentls.supervisor.added_folders import with_real_folders
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.modes import default_mode, mode_of
from agentls.supervisor.profiles import (
    as_ceiling,
    configuration_of,
    merge_options,
    other_profile,
    profile_of,
)
from agentls.supervisor.registry import Registry
from agentls.supervisor.setups import Setups
from agentls.tools.schemas import check_schema
from agentls.tools.shell.jobs import Jobs
from agentls.turn.client import Hello
from agentls.turn.hooking import run_hooks
from agentls.turn.step import Setup
from agentls.workspace.service import FileService
from agentls_protocol.agents import CreateParams, Options
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import ClientTool
from agentls_protocol.wire import Preset


class Place(NamedTuple):
    """Where an agent works."""

    workspace: Path
    roots: Sequence[Path]
    config_dir: Path | None


class _AtRest(NamedTuple):
    conversation: Conversation
    setup: Setup


@dataclass
class Lifecycle:
    _db: Database
    _registry: Registry
    _loader: ConfigLoader
    _setups: Setups
    _files: FileService
    _jobs: Jobs
    _tool_names: Collection[str]
    _extensions: Sequence[SupervisorExtension]

    async def create(
        self,
        wish: CreateParams,
        place: Place,
        *,
        trigger: str | None = None,
        writes: Sequence[Write] = (),
    ) -> Agent:
        """`writes` are stored with it, as one."""
        folder = place.config_dir.as_uri() if place.config_dir else None
        spec = _spec(wish, [root.as_uri() for root in place.roots], folder)
        spec = spec.model_copy(update={"trigger": trigger})
        return await self.store(place.workspace, spec, wish, None, writes)

    async def create_child(self, parent: Agent, wish: CreateParams, member: str | None) -> Agent:
        """It can do nothing that `parent` cannot, and works in its draft unless it has its own."""
        spec = parent.spec
        inherited = {
            "ceilings": [as_ceiling(await self._setups.profile(parent)), *spec.ceilings],
            "trigger": spec.trigger,
            "draft": spec.draft,
            "member": member,
        }
        child = _spec(wish, spec.roots, spec.config_dir).model_copy(update=inherited)
        return await self.store(parent.workspace, child, wish, parent)

    async def store(
        self,
        workspace: Path,
        spec: Spec,
        wish: CreateParams,
        parent: Agent | None = None,
        writes: Sequence[Write] = (),
    ) -> Agent:
        agent_id = wish.agent_id or new_id("agent")
        await self.check_client_tools(spec.tools)
        config = await configuration_of(self._loader, workspace, spec)
        profile = profile_of(spec, config)
        _check_models(spec.options, config.settings)
        if profile.output_schema is not None:
            await asyncio.to_thread(check_schema, profile.output_schema, "output_schema")
        resolved = {
            "name": spec.name or profile.name,
            "profile_name": profile.name,
            "preset": profile.policy,
            "mode": default_mode(spec, profile, config),
            "draft": agent_id if wish.draft or profile.draft else spec.draft,
        }
        spec, parent_id = spec.model_copy(update=resolved), parent.id if parent else None

        async def store() -> Agent:
            await self._db.write(agents.insert(agent_id, workspace, parent_id, spec, writes))
            self._registry.unload(agent_id)
            agent = await self._registry.get(agent_id)
            agent.changed()
            return agent

        # A cancel does not stop the write, so clients must still hear of the agent.
        return await asyncio.shield(store())

    async def check_client_tools(self, tools: Sequence[ClientTool]) -> None:
        names = [tool.name for tool in tools]
        for tool in tools:
            if tool.name in (*self._tool_names, "search_tools") or names.count(tool.name) > 1:
                raise AgentlsError("invalid_params", f"tools: the name {tool.name} is taken.")
            await asyncio.to_thread(check_schema, tool.parameters, f"The parameters of {tool.name}")

    async def configure(
        self, agent: Agent, changes: Options, policy: Preset | None = None
    ) -> Options:
        async with agent.claimed() as conversation:
            _check_models(changes, (await self._setups.configuration(agent)).settings)
            changes = with_real_folders(changes, agent.spec.options.add_dirs)
            options = merge_options(agent.spec.options, changes)
            if "mode" in changes.model_fields_set:
                conversation.drop_turn_mode()
            await conversation.configure(options)
            if policy:
                await conversation.change_policy(policy)
        return options

    async def switch_profile(self, agent: Agent, name: str) -> None:
        async with agent.controlled() as conversation:
            config = await self._setups.configuration(agent)
            profile = other_profile(agent.spec, config, name)
            conversation.note_mode(mode_of(agent, None, profile, config))
            await conversation.change_profile(profile)

    async def archive(self, agent: Agent, hello: Hello | None) -> None:
        """The agent must be controlled. With no `hello`, its hooks cannot run."""
        if hello and not agent.progress.open_turn:
            await self._say_goodbye(agent, hello)
        await agent.conversation.archive(True)

    async def delete(self, agent: Agent, hello: Hello) -> None:
        registry = self._registry
        family = [await registry.get(member) for member in await registry.family_ids(agent)]
        async with AsyncExitStack() as claims:
            for member in family:
                await claims.enter_async_context(member.controlled())
                member.require_no_talk()
                member.require_idle("Cancel it first.", interrupted_too=False)
            for extension in self._extensions:
                await extension.cancelling(agent)
            for member in family:
                await self._say_goodbye(member, hello)
                await self._jobs.stop_all(member.id)
            await self._db.write(agents.delete(agent.id))
            for member in family:
                registry.unload(member.id)
                member.changed(deleted=True)
                await self._files.forget(member.id)

    async def _say_goodbye(self, agent: Agent, hello: Hello) -> None:
        """Run the `agent_end` hooks, if the `agent_start` hooks have run."""
        if agent.progress.started:
            agent.conversation.note_started(False)
            # A profile that no longer loads must not keep its agents from being put away.
            with suppress(AgentlsError):
                setup = await self._setups.make(agent, hello, new_id("turn"))
                await run_hooks(_AtRest(agent.conversation, setup), "agent_end")


def _check_models(options: Options, settings: Settings) -> None:
    for name in (options.model, options.fallback_model):
        if name is not None:
            check_model(name, settings)


def _spec(wish: CreateParams, roots: list[str], config_dir: str | None) -> Spec:
    if wish.profile is None and wish.policy is None:
        raise AgentlsError(
            "no_policy", "An agent needs a `policy` (read_only or workspace_only) or a `profile`."
        )
    options = with_real_folders(wish.options or Options())
    return Spec(
        name=wish.name or "",
        named=bool(wish.name),
        created_at=time.time(),
        roots=roots,
        config_dir=config_dir,
        profile={"name": wish.policy} if wish.profile is None else wish.profile,
        policy=wish.policy,
        options=options.model_copy(update={"model": wish.model or options.model}),
        tools=wish.tools or [],
        hooks=wish.hooks or [],
        profile_name="",
        preset="read_only",
    )
