"""Reads an agent's history tree, moves through it, and copies a branch to a new agent."""

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, count

from agentls.conversation import exchange
from agentls.conversation.records import new_id
from agentls.conversation.store import entries
from agentls.conversation.store.snapshot import latest_turns
from agentls.conversation.store.summaries import list_agents
from agentls.store.database import Database
from agentls.supervisor.agent import Agent
from agentls.supervisor.copies import Copy
from agentls.supervisor.lifecycle import Lifecycle, Place
from agentls.supervisor.undo import Undo
from agentls.workspace.service import FileService
from agentls_protocol.agents import CreateParams, ListParams, Snapshot
from agentls_protocol.changes import UndoResult
from agentls_protocol.control import Composed, History, HistoryParams, ImportParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import ToolKind

MAX_STEM = 180
_FORK_SUFFIX = re.compile(r" \(fork( \d+)?\)$")


@dataclass
class Branches:
    _db: Database
    _lifecycle: Lifecycle
    _undo: Undo
    _files: FileService
    _tool_kinds: Mapping[str, ToolKind]

    async def snapshot(self, agent: Agent, turns: int) -> Snapshot:
        events, earlier, seq = await self._db.scan(lambda db: latest_turns(db, agent.id, turns))
        return Snapshot.model_construct(
            agent=agent.info(),
            events=events,
            earlier_turns=earlier,
            approvals=agent.conversation.approvals.waiting,
            options=agent.spec.options,
            seq=seq,
        )

    async def history(self, agent: Agent, wish: HistoryParams) -> History:
        found = await entries.listed(self._db, agent.id, wish.after, wish.limit + 1)
        head = agent.progress.head or None
        return History(entries=found[: wish.limit], head=head, more=len(found) > wish.limit)

    async def recall(self, agent: Agent, turn_id: str) -> Composed:
        return (await entries.prompt_of_turn(self._db, agent.id, turn_id)).composed()

    async def rewind(self, agent: Agent, entry_id: int, *, undo_files: bool) -> list[UndoResult]:
        async with agent.controlled() as conversation:
            agent.require_idle()
            _require_entry(agent, entry_id)
            undone, head = [], agent.progress.head
            if undo_files:
                move = partial(
                    entries.left_by_move, agent_id=agent.id, head=head, entry_id=entry_id
                )
                undone = await self._undo.since(agent, *await self._db.scan(move))
            await self._files.outdate_views(agent.id, agent.id)
            await conversation.rewind(entry_id)
            return undone

    async def fork(self, source: Agent, entry_id: int | None, agent_id: str | None) -> Agent:
        """It keeps the policy and its ceilings, and no grants, queue, state or draft changes."""
        _require_entry(source, entry_id or 0)
        branch = await entries.whole_branch(self._db, source.id, entry_id)
        fresh: dict[str, object] = {"created_at": time.time(), "trigger": None, "member": None}
        fresh["name"] = await self._fork_name(source)
        spec, agent_id = source.spec.model_copy(update=fresh), agent_id or new_id("agent")
        wish = CreateParams(agent_id=agent_id, draft=spec.draft is not None)
        copy = await asyncio.to_thread(Copy, agent_id, spec.name, branch, self._tool_kinds)
        agent = await self._lifecycle.store(source.workspace, spec, wish, writes=copy.writes)
        await self._files.outdate_views(source.id, agent.id)
        return agent

    async def _fork_name(self, source: Agent) -> str:
        """An agent that has no name yet gets one from its first prompt."""
        if not (stem := _FORK_SUFFIX.sub("", source.spec.name)[:MAX_STEM]):
            return ""
        wish = ListParams(query="(fork", limit=1000)
        forks = await list_agents(self._db, [source.conversation.workspace_uri], wish)
        taken = {agent.name for agent in forks.agents}
        names = chain([f"{stem} (fork)"], (f"{stem} (fork {n})" for n in count(2)))
        return next(name for name in names if name not in taken)

    async def export(self, agent: Agent, *, markdown: bool) -> str:
        branch, spec = await entries.whole_branch(self._db, agent.id), agent.spec
        if markdown:
            return await asyncio.to_thread(exchange.to_markdown, spec.name, branch)
        return await asyncio.to_thread(exchange.to_json, spec.name, spec.profile_name, branch)

    async def import_agent(self, params: ImportParams, place: Place) -> Agent:
        name, branch = await asyncio.to_thread(exchange.from_json, params.text)
        agent_id = params.agent_id or new_id("agent")
        copy = await asyncio.to_thread(Copy, agent_id, name, branch, self._tool_kinds)
        policy = params.policy or (None if params.profile else "read_only")
        wish = CreateParams(agent_id=agent_id, name=name, profile=params.profile, policy=policy)
        return await self._lifecycle.create(wish, place, writes=copy.writes)


def _require_entry(agent: Agent, entry_id: int) -> None:
    if entry_id > agent.progress.entries:
        raise AgentlsError("not_found", f"The agent {agent.id} has no entry {entry_id}.")
