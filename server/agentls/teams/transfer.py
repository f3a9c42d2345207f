"""Hands a conversation to another profile. The agent stays, and with it history and state."""

import asyncio

from agentls.agents.creation import change_profile
from agentls.agents.limits import budgets_below
from agentls.agents.setup import merge_limits, profile_of
from agentls.agents.turn import Turn
from agentls.config.profile import Profile
from agentls.teams.children import listed_profile
from agentls.tools.schemas import check_schema
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Transferred
from agentls_protocol.usage import Caps, Limits

MAX_HOPS = 8
"""In one turn."""


def target_of(turn: Turn, given: str) -> Profile:
    setup = turn.setup
    name = listed_profile(given, setup.profile.transfer)
    if turn.record.counts.get("transfer", 0) >= MAX_HOPS:
        message = f"A turn has at most {MAX_HOPS} transfers. Answer the user yourself."
        raise AgentlsError("limit", message)
    return profile_of(setup.spec.model_copy(update={"profile": name, "policy": None}), setup.config)


async def transfer(turn: Turn, target: Profile) -> None:
    """It adds no ceiling: the gate has seen that `target` is no wider, or got the user's yes."""
    agent, before = turn.agent, turn.setup
    if target.output_schema is not None:
        await asyncio.to_thread(check_schema, target.output_schema, "output_schema")
    budgets = budgets_below(turn)
    await change_profile(agent, target.name)
    # Handing on must not shed the caps.
    turn.record.budgets = budgets
    after = merge_limits(before.config.settings.limits, target.limits, before.options.limits)
    if kept := _stricter(before.limits.agent, after.agent):
        limits = merge_limits(agent.spec.options.limits, Limits(agent=kept))
        agent.amend(options=agent.spec.options.model_copy(update={"limits": limits}))
    if target.draft and not agent.spec.draft:
        agent.amend(draft=agent.id)
    turn.record.count("transfer")
    await agent.commit(Transferred(turn_id=turn.id, source=before.profile.name, target=target.name))
    agent.announce()


def _stricter(old: Caps, new: Caps) -> Caps | None:
    """Those of `old` that `new` would raise or drop."""
    kept = {
        name: cap
        for name, cap in old
        if cap is not None and (getattr(new, name) is None or getattr(new, name) > cap)
    }
    return Caps(**kept) if kept else None
