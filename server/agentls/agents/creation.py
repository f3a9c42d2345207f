"""Makes, transfers and deletes agents."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from agentls.agents.agent import Agent
from agentls.agents.folders import note_folder
from agentls.agents.hooking import run_agent_hooks
from agentls.agents.host import Hello
from agentls.agents.records import Progress, Spec, new_id, stored_path
from agentls.agents.runtime import Runtime
from agentls.agents.setup import configuration_of, dump_profile, make_setup, profile_of
from agentls.agents.summaries import family_ids
from agentls.config.profile import Profile
from agentls.models.pool import check_model
from agentls.store.database import Write, encode
from agentls.tools.schemas import check_schema
from agentls_protocol.agents import CreateParams, Options
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import ClientTool


async def create_agent(
    runtime: Runtime,
    wish: CreateParams,
    *,
    workspace: Path,
    roots: Sequence[Path],
    config_dir: Path | None,
    trigger: str | None = None,
    writes: Sequence[Write] = (),
) -> Agent:
    """`writes` are stored with it, as one."""
    spec = _spec(
        wish, [root.as_uri() for root in roots], config_dir.as_uri() if config_dir else None
    )
    return await store_agent(
        runtime, workspace, spec.model_copy(update={"trigger": trigger}), wish, None, writes
    )


async def create_child(parent: Agent, wish: CreateParams, member: str | None = None) -> Agent:
    """It can do nothing that `parent` cannot, and works in its draft unless it has its own."""
    spec, own = parent.spec, profile_of(parent.spec, await configuration_of(parent))
    inherited = {
        "ceilings": [dump_profile(own), *spec.ceilings],
        "trigger": spec.trigger,
        "draft": spec.draft,
        "member": member,
    }
    child = _spec(wish, spec.roots, spec.config_dir).model_copy(update=inherited)
    return await store_agent(parent.runtime, parent.workspace, child, wish, parent)


async def store_agent(
    runtime: Runtime,
    workspace: Path,
    spec: Spec,
    wish: CreateParams,
    parent: Agent | None = None,
    writes: Sequence[Write] = (),
) -> Agent:
    agent_id = wish.agent_id or new_id("agent")
    await check_client_tools(runtime, spec.tools)
    config = await runtime.configuration(
        workspace, stored_path(spec.config_dir) if spec.config_dir else None
    )
    profile = profile_of(spec, config)
    for name in (spec.options.model, spec.options.fallback_model):
        if name is not None:
            check_model(name, config.settings)
    if profile.output_schema is not None:
        await asyncio.to_thread(check_schema, profile.output_schema, "output_schema")
    resolved = {
        "name": spec.name or profile.name,
        "profile_name": profile.name,
        "preset": profile.policy,
        "draft": agent_id if wish.draft or profile.draft else spec.draft,
    }
    records = encode(Progress().to_json()), encode(spec.model_copy(update=resolved).to_json())
    row = (agent_id, workspace.as_uri(), parent and parent.id, spec.created_at, *records)

    def insert(connection: sqlite3.Connection) -> None:
        if connection.execute("SELECT 1 FROM agents WHERE id = ?", (agent_id,)).fetchone():
            raise AgentlsError("agent_exists", f"An agent with the id {agent_id} exists.")
        connection.execute("INSERT INTO agents VALUES (?, ?, ?, 0, 0, ?, ?, ?)", row)
        # What a deleted agent of this id spent stays in the ledger, under another name.
        connection.execute(
            "UPDATE usage SET agent_id = agent_id || ' (deleted)' WHERE agent_id = ?", (agent_id,)
        )
        note_folder(connection, workspace)
        for write in writes:
            write(connection)

    async def store() -> Agent:
        await runtime.db.write(insert)
        runtime.unload(agent_id)
        agent = await runtime.agent(agent_id)
        agent.announce()
        return agent

    # A cancel does not stop the write, so clients must still hear of the agent.
    return await asyncio.shield(store())


async def check_client_tools(runtime: Runtime, tools: Sequence[ClientTool]) -> None:
    names = [tool.name for tool in tools]
    for tool in tools:
        if tool.name in (*runtime.tool_names, "search_tools") or names.count(tool.name) > 1:
            raise AgentlsError("invalid_params", f"tools: the name {tool.name} is taken.")
        await asyncio.to_thread(check_schema, tool.parameters, f"The parameters of {tool.name}")


async def change_profile(agent: Agent, name: str) -> Profile:
    """From the next call on, under the ceilings that it has. Commit afterwards."""
    spec = agent.spec.model_copy(update={"profile": name, "policy": None})
    profile = profile_of(spec, await configuration_of(agent))
    agent.amend(profile=name, policy=None, profile_name=profile.name, preset=profile.policy)
    return profile


async def say_goodbye(agent: Agent, hello: Hello) -> None:
    """Run the `agent_end` hooks of a claimed agent, if its `agent_start` hooks have run."""
    if agent.progress.started:
        agent.progress.started = False
        # A profile that no longer loads must not keep its agents from being put away.
        with suppress(AgentlsError):
            setup = await make_setup(agent, hello, new_id("turn"))
            await run_agent_hooks(agent, setup, "agent_end")


async def delete_agent(agent: Agent, hello: Hello) -> None:
    runtime = agent.runtime
    family = [await runtime.agent(member) for member in await family_ids(runtime, agent.id)]
    async with AsyncExitStack() as claims:
        for member in family:
            await claims.enter_async_context(member.controlled())
            require_idle(member, "Cancel it first.", interrupted_too=False)
        for extension in runtime.extensions:
            await extension.cancelling(agent)
        for member in family:
            await say_goodbye(member, hello)
            await runtime.jobs.stop_all(member.id)
        await runtime.db.write(
            lambda db: db.execute("DELETE FROM agents WHERE id = ?", (agent.id,))
        )
        for member in family:
            runtime.unload(member.id)
            member.announce(deleted=True)
            await runtime.files.forget(member.id)


def require_idle(agent: Agent, advice: str, *, interrupted_too: bool = True) -> None:
    if agent.turn or agent.pending:
        state = "waits for an answer" if agent.pending else "is in a turn"
        raise AgentlsError("agent_busy", f"The agent {agent.id} {state}. {advice}")
    if interrupted_too and agent.progress.open_turn:
        message = f"A turn of {agent.id} was interrupted. Resume or cancel it first."
        raise AgentlsError("agent_busy", message)


def _spec(wish: CreateParams, roots: list[str], config_dir: str | None) -> Spec:
    if wish.profile is None and wish.policy is None:
        raise AgentlsError(
            "no_policy", "An agent needs a `policy` (read_only or workspace_only) or a `profile`."
        )
    options = wish.options or Options()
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
