"""Caps on a turn and an agent. Those of its ancestors bind it too, and count what it spends."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from agentls.conversation.records import Budget, Origin
from agentls.turn.step import Ancestor
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Caps, Limits

DEFAULT_REQUESTS = 200
"""For a turn whose requests nobody has capped."""
MAX_REPEATS = 5
_NOUNS = {"tokens": "tokens", "requests": "model requests", "tool_calls": "tool calls"}


def merge_limits(*layers: Limits | None) -> Limits:
    def caps(scope: str) -> Caps:
        given = [getattr(layer, scope) for layer in layers if layer]
        return Caps(**{name: cap for one in given for name, cap in one if cap is not None})

    return Limits(turn=caps("turn"), agent=caps("agent"))


class _Scope(NamedTuple):
    setting: str
    owner: str
    caps: Caps
    seconds: float
    agent_id: str
    turn_id: str | None = None

    def reached(self, name: str) -> AgentlsError:
        cap = getattr(self.caps, name)
        amount = f"${cap:g}" if name == "cost" else f"{cap:,.10g} {_NOUNS.get(name, name)}"
        return AgentlsError(
            "limit", f"{self.owner} reached its limit of {amount} (limits.{self.setting}.{name})."
        )


def origin_of(turn: Turn) -> Origin:
    record, tools = turn.record, turn.setup.options.tools
    return Origin(
        turn_id=turn.id,
        trigger=record.trigger,
        background=record.background,
        budgets=budgets_below(turn),
        tool_lists=record.tool_lists if tools is None else [*record.tool_lists, tools],
    )


def budgets_below(turn: Turn) -> list[Budget]:
    """What a turn that this one causes must keep to."""
    caps = turn.setup.limits.turn
    if not _any(caps):
        return turn.record.budgets
    turn.conversation.account.note_time()
    left = None if caps.seconds is None else time.time() + caps.seconds - turn.record.seconds
    own = Budget(agent_id=turn.conversation.id, turn_id=turn.id, caps=caps, deadline=left)
    return [*turn.record.budgets, own]


async def check_price(turn: Turn, model_name: str | None = None) -> None:
    if _caps_money(turn):
        model = await turn.model(model_name)
        require_price(turn, model.name, known=model.has_price)


def require_price(turn: Turn, name: str, *, known: bool) -> None:
    if not known and _caps_money(turn):
        raise AgentlsError(
            "no_price",
            f"A money cap is set, but the price of {name} is not known. Give one in your "
            f'config.yaml (models: {{"{name}": {{price: {{input: 3, output: 15}}}}}}, in '
            "dollars for a million tokens), or cap tokens instead.",
        )


async def check_limits(turn: Turn) -> None:
    """Raises unless the turn may make another request."""
    record = turn.record
    if turn.setup.limits.turn.requests is None and record.usage.requests >= DEFAULT_REQUESTS:
        raise _Scope("turn", "The turn", Caps(requests=DEFAULT_REQUESTS), 0, "").reached("requests")
    if max(record.failures.values(), default=0) >= MAX_REPEATS:
        message = f"The model made the same failing call {MAX_REPEATS} times, which is the limit."
        raise AgentlsError("limit", message)
    await check_price(turn)
    for check in turn.setup.further_limits:
        await check()
    for scope in _scopes(turn):
        used = await turn.conversation.account.spent_by_family(scope.agent_id, scope.turn_id)
        amounts = {"tokens": used.tokens, "cost": used.cost or 0, "requests": used.requests}
        for name, amount in (amounts | {"seconds": scope.seconds}).items():
            if (cap := getattr(scope.caps, name)) is not None and amount >= cap:
                raise scope.reached(name)


async def calls_left(turn: Turn, wanted: int) -> tuple[int, AgentlsError | None]:
    """How many of the wanted calls may run, and the limit that holds back the rest."""
    limit = None
    for scope in _scopes(turn):
        if scope.caps.tool_calls is not None:
            used = await turn.conversation.account.spent_by_family(scope.agent_id, scope.turn_id)
            if (left := max(scope.caps.tool_calls - used.tool_calls, 0)) < wanted:
                wanted, limit = left, scope.reached("tool_calls")
    return wanted, limit


def _caps_money(turn: Turn) -> bool:
    return any(scope.caps.cost is not None for scope in _scopes(turn))


def _any(caps: Caps) -> bool:
    return any(cap is not None for _, cap in caps)


def _scopes(turn: Turn) -> Iterator[_Scope]:
    """Those that have any cap."""
    turn.conversation.account.note_time()
    if _any(caps := turn.setup.limits.turn):
        yield _Scope("turn", "The turn", caps, turn.record.seconds, turn.conversation.id, turn.id)
    for budget in turn.record.budgets:
        seconds = (budget.caps.seconds or 0) + time.time() - (budget.deadline or 0)
        owner = f"The turn of {budget.agent_id}"
        yield _Scope("turn", owner, budget.caps, seconds, budget.agent_id, budget.turn_id)
    lineage: list[Ancestor] = [turn.conversation, *turn.setup.ancestors]
    for agent in lineage:
        if _any(agent.spec.caps):
            owner = "The agent" if agent is turn.conversation else f"The agent {agent.id}"
            yield _Scope("agent", owner, agent.spec.caps, agent.seconds, agent.id)
