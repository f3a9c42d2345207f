"""Which triggers led to a write, so that agents cannot keep each other going."""

from agentls.supervisor.registry import Registry
from agentls.system.bounded import drop_oldest
from agentls.triggers.backlog import Chain
from agentls.triggers.rule import profile_name
from agentls_protocol.errors import AgentlsError

MAX_CHAIN = 3
"""Runs in a row that one change by a person may cause."""
MAX_REMEMBERED = 1000


class Chains:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._latest: dict[str, Chain] = {}
        """By a trigger's agent, that of its latest run."""

    def remember(self, agent_id: str, chain: Chain) -> None:
        self._latest.pop(agent_id, None)
        self._latest[agent_id] = chain
        drop_oldest(self._latest, MAX_REMEMBERED)

    async def of(self, agent_id: str) -> Chain:
        """Empty for an agent that a person directs."""
        try:
            *_, top = (await self._registry.get(agent_id)).lineage
        except AgentlsError:
            return ()
        return self._latest.get(top.id, (top.spec.trigger,)) if top.spec.trigger else ()


def is_own(chain: Chain, trigger_id: str) -> bool:
    """The triggers of one profile start the same agent."""
    return bool(chain) and profile_name(chain[-1]) == profile_name(trigger_id)


def cut(chain: Chain, trigger_id: str) -> str | None:
    """Why the chain may not go on with this trigger."""
    path = " → ".join((*chain, trigger_id))
    if profile_name(trigger_id) in map(profile_name, chain):
        return f"the chain {path} is a loop, so it ends here."
    if len(chain) >= MAX_CHAIN:
        return f"the chain {path} is longer than {MAX_CHAIN} runs, so it ends here."
    return None
