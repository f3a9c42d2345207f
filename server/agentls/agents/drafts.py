"""What the user does with an agent's draft."""

from collections.abc import Sequence

from agentls.agents.agent import Agent
from agentls.agents.records import new_id
from agentls.agents.setup import configuration_of
from agentls_protocol.changes import MergeDraftResult
from agentls_protocol.events import Notice


async def merge_draft(agent: Agent, draft: str, hunks: Sequence[int] | None) -> MergeDraftResult:
    """Into what the draft's parent works in. The merge can be undone like a turn."""
    outer = next((a.spec.draft for a in agent.lineage if a.spec.draft != draft), None)
    row = (new_id("turn"), agent.id, agent.log.next_seq(1))
    insert = "INSERT INTO turns VALUES (?, ?, NULL, ?, NULL)"
    notice = Notice(level="info", message="The user merges the draft.")
    await agent.commit(notice, lambda connection: connection.execute(insert, row))
    into = agent.runtime.files.open(
        workspace=agent.workspace,
        roots=agent.roots,
        agent_id=agent.id,
        turn_id=row[0],
        secrets=(await configuration_of(agent)).settings.secrets,
        unconfined=False,
        draft=outer,
    )
    return await agent.runtime.files.merge_draft(draft, into, hunks)
