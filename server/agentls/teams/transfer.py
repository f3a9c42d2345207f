"""Hands a conversation to another profile. The agent stays, and with it history and state."""

import asyncio

from agentls.config.profile import Profile
from agentls.supervisor.profiles import other_profile
from agentls.teams.children import listed_profile
from agentls.tools.schemas import check_schema
from agentls.turn.limits import budgets_below, merge_limits
from agentls.turn.turn import Turn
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
    return other_profile(setup.spec, setup.config, name)


async def transfer(turn: Turn, target: Profile) -> None:
    """It adds no ceiling: the gate has seen that `target` is no wider, or got the user's yes."""
    conversation, before = turn.conversation, turn.setup
    if target.output_schema is not None:
        await asyncio.to_thread(check_schema, target.output_schema, "output_schema")
    # Handing on must not shed the caps.
    turn.record.budgets = budgets_below(turn)
    after = merge_limits(before.config.settings.limits, target.limits, before.options.limits)
    options = conversation.spec.options
    if kept := _stricter(before.limits.agent, after.agent):
        limits = merge_limits(options.limits, Limits(agent=kept))
        options = options.model_copy(update={"limits": limits})
    turn.record.count("transfer")
    event = Transferred(turn_id=turn.id, source=before.profile.name, target=target.name)
    await conversation.change_profile(target, event, options=options, drafting=target.draft)


def _stricter(old: Caps, new: Caps) -> Caps | None:
    """Those of `old` that `new` would raise or drop."""
    kept = {
        name: cap
        for name, cap in old
        if cap is not None and (getattr(new, name) is None or getattr(new, name) > cap)
    }
    return Caps(**kept) if kept else None
