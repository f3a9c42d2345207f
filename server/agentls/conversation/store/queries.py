"""What the queries of several stores share."""

from agentls_protocol.errors import AgentlsError

LAST_SEQ = "(SELECT coalesce(max(seq), 0) FROM events WHERE agent_id = agents.id)"
FAMILY = """
    WITH RECURSIVE family (id) AS (
        SELECT :agent UNION SELECT agents.id FROM family, agents WHERE parent_id = family.id
    )
"""
"""`:agent` and its descendants."""


def unknown_agent(agent_id: str) -> AgentlsError:
    return AgentlsError("unknown_agent", f"This workspace has no agent {agent_id[:200]!r}.")
