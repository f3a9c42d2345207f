"""Brings the agents of a folder that is gone into the workspace that it has become."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from agentls.conversation.store.folders import agents_in, left_behind, refile
from agentls.store.database import Database
from agentls.supervisor.agent import running_elsewhere
from agentls.supervisor.registry import Registry
from agentls.supervisor.supervisor import Supervisor
from agentls.system.leases import Leases
from agentls.workspace.service import FileService
from agentls_protocol.agents import LeftBehind
from agentls_protocol.errors import AgentlsError

MAX_ANNOUNCED = 200


@dataclass
class Adoption:
    _db: Database
    _leases: Leases
    _registry: Registry
    _supervisor: Supervisor
    _files: FileService

    async def left_behind(self, workspace: Path) -> list[LeftBehind]:
        return await self._db.scan(lambda connection: left_behind(connection, workspace))

    async def adopt(self, old: Path, new: Path) -> int:
        """Returns how many there were."""
        if await asyncio.to_thread(os.path.isdir, old):
            raise AgentlsError("conflict", f"{old} still exists, so its agents stay with it.")
        ids = await self._db.read(lambda connection: agents_in(connection, old))
        if not ids:
            raise AgentlsError("not_found", f"No agents were stored for {old}.")
        if busy := next(filter(self._leases.held_elsewhere, ids), None):
            raise running_elsewhere(busy)
        # Their files are no longer where they expect them.
        for agent in list(map(self._registry.of, self._registry.running.values())):
            if agent.workspace == old:
                await self._supervisor.cancel(agent)
        # First, since doing it again after a crash does no harm.
        await self._files.relocate(ids, old, new)
        try:
            await self._db.write(lambda connection: refile(connection, old, new))
        finally:
            for agent_id in ids:
                self._registry.unload(agent_id)
        for agent_id in ids[-MAX_ANNOUNCED:]:
            (await self._registry.get(agent_id)).changed()
        return len(ids)
