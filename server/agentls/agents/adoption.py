"""Brings the agents of a folder that is gone into the workspace that it has become."""

import asyncio
import os
from pathlib import Path

from agentls.agents.folders import agents_in, refile
from agentls.agents.runtime import Runtime
from agentls.agents.turns import cancel_turns
from agentls_protocol.errors import AgentlsError


async def adopt_agents(runtime: Runtime, old: Path, new: Path) -> list[str]:
    if await asyncio.to_thread(os.path.isdir, old):
        raise AgentlsError("conflict", f"{old} still exists, so its agents stay with it.")
    ids = await runtime.db.read(lambda connection: agents_in(connection, old))
    if not ids:
        raise AgentlsError("not_found", f"No agents were stored for {old}.")
    if busy := next(filter(runtime.leases.held_elsewhere, ids), None):
        raise AgentlsError("agent_busy", f"The agent {busy} is running in another agentls process.")
    # Their files are no longer where they expect them.
    for turn in [turn for turn in runtime.running.values() if turn.agent.workspace == old]:
        await cancel_turns(turn.agent)
    # First, since doing it again after a crash does no harm.
    await runtime.files.relocate(ids, old, new)
    try:
        await runtime.db.write(lambda connection: refile(connection, old, new))
    finally:
        for agent_id in ids:
            runtime.unload(agent_id)
    return ids
