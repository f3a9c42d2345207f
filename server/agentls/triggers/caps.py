"""What a trigger may spend. It is counted from the store, so a restart refills nothing."""

import datetime
import time
from typing import NamedTuple

from agentls.config.profile import TriggerCaps
from agentls.conversation.store.ledger import spent_by_trigger
from agentls.triggers.store import Records
from agentls_protocol.usage import Usage

HOUR = 3600


class Block(NamedTuple):
    message: str
    until: float


async def usage_today(records: Records) -> Usage:
    return await spent_by_trigger(records.db, *records.key, _midnight(0))


async def budget_block(records: Records, caps: TriggerCaps) -> Block | None:
    """Tokens whose price is not known count only as tokens."""
    used = await usage_today(records)
    if used.tokens >= caps.tokens_per_day:
        return Block(
            _spent(f"{caps.tokens_per_day:,} tokens a day", "tokens_per_day"), _midnight(1)
        )
    if (used.cost or 0) >= caps.cost_per_day:
        return Block(_spent(f"${caps.cost_per_day:g} a day", "cost_per_day"), _midnight(1))
    return None


async def run_block(records: Records, caps: TriggerCaps) -> Block | None:
    """What keeps another run from starting."""
    if block := await budget_block(records, caps):
        return block
    starts, cap = await records.starts_since(time.time() - HOUR), caps.runs_per_hour
    if len(starts) < cap:
        return None
    message = _spent(f"{cap:,} {'run' if cap == 1 else 'runs'} an hour", "runs_per_hour")
    return Block(message, (starts[-cap] if cap else time.time()) + HOUR)


def _spent(amount: str, setting: str) -> str:
    return f"It has reached its cap of {amount} (caps.{setting})."


def _midnight(days_ahead: int) -> float:
    day = datetime.date.today() + datetime.timedelta(days_ahead)
    return datetime.datetime.combine(day, datetime.time()).timestamp()
