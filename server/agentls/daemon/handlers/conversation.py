"""Branches, exports, compaction, state and the ledger."""

from dataclasses import dataclass

from agentls.conversation.store import ledger
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.store.database import Database
from agentls.supervisor.branches import Branches
from agentls.supervisor.supervisor import Supervisor
from agentls_protocol import control, methods, usage
from agentls_protocol.wire import AgentRef, Empty


@dataclass
class ConversationHandlers:
    _db: Database
    _supervisor: Supervisor
    _branches: Branches

    @handles(methods.AGENT_HISTORY)
    async def history(self, session: Session, params: control.HistoryParams) -> control.History:
        return await self._branches.history(await session.current_agent(params.agent_id), params)

    @handles(methods.AGENT_RECALL)
    async def recall(self, session: Session, params: control.RecallParams) -> control.Composed:
        return await self._branches.recall(await session.agent(params.agent_id), params.turn_id)

    @handles(methods.AGENT_REWIND)
    async def rewind(self, session: Session, params: control.RewindParams) -> control.Rewound:
        agent = await session.agent(params.agent_id)
        undone = await self._branches.rewind(agent, params.entry_id, undo_files=params.undo_files)
        return control.Rewound(undone=undone)

    @handles(methods.AGENT_EXPORT)
    async def export(self, session: Session, params: control.ExportParams) -> control.Exported:
        agent = await session.current_agent(params.agent_id)
        text = await self._branches.export(agent, markdown=params.format == "markdown")
        return control.Exported(text=text)

    @handles(methods.AGENT_COMPACT)
    async def compact(self, session: Session, params: AgentRef) -> control.Compacted:
        return await self._supervisor.compact(await session.agent(params.agent_id), session)

    @handles(methods.STATE_GET)
    async def get_state(self, session: Session, params: AgentRef) -> control.State:
        agent = await session.agent(params.agent_id)
        return control.State(**await agent.conversation.state.by_scope())

    @handles(methods.STATE_SET)
    async def set_state(self, session: Session, params: control.SetStateParams) -> Empty:
        async with session.claimed(params.agent_id) as conversation:
            await conversation.state.set(params.scope, params.key, params.value)
        return Empty()

    @handles(methods.USAGE_REPORT)
    async def usage_report(self, session: Session, params: usage.UsageQuery) -> usage.UsageReport:
        if params.agent_id is not None:
            await session.agent(params.agent_id)
        return await ledger.report(self._db, session.workspace_uris(params.workspace), params)

    @handles(methods.USAGE_ADD)
    async def add_usage(self, session: Session, params: usage.AddUsageParams) -> Empty:
        async with session.claimed(params.agent_id) as conversation:
            await conversation.commit(conversation.account.count_elsewhere(params))
            conversation.announce()
        return Empty()
