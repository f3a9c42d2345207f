"""How a profile builds on another, and settings on settings."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel

from agentls.config.profile import Profile
from agentls.config.settings import Settings
from agentls_protocol.usage import Caps, Limits

M = TypeVar("M", bound=BaseModel)


def overlay(base: M, top: M) -> M:
    """What `top` sets wins; lists add up, and tables and sections merge by key."""
    update: dict[str, Any] = {}
    for name in top.model_fields_set:
        old, new = getattr(base, name), getattr(top, name)
        if isinstance(old, list) and isinstance(new, list):
            new = old + [item for item in new if item not in old]
        elif isinstance(old, dict) and isinstance(new, dict):
            new = old | new
        elif isinstance(old, BaseModel) and isinstance(new, BaseModel):
            new = overlay(old, new)
        update[name] = new
    return base.model_copy(update=update)


def extend(base: Profile, child: Profile, has_policy: bool) -> Profile:
    merged = overlay(base, child)
    return merged.model_copy(
        update={
            "name": child.name,
            "extends": None,
            "policy": child.policy if has_policy else base.policy,
            "instructions": "\n\n".join(filter(None, (base.instructions, child.instructions))),
            "tools": base.tools if child.tools is None else child.tools,
            "disable": [t for t in merged.disable if t in child.disable or t not in child.enable],
            "output_schema": child.output_schema or base.output_schema,
            # Inherited triggers would start two agents for one change.
            "triggers": child.triggers,
        }
    )


def with_project(user: Settings, project: Settings) -> Settings:
    limits = tightest(user.limits, project.limits)
    return overlay(user, project).model_copy(update={"limits": limits})


def under_user(project: Profile, own: list[Profile], settings: Settings) -> Profile:
    """A project's profile, held to the user's settings and the profiles it shadows or extends."""
    rules, disable = list(project.rules), list(project.disable)
    limits = _combine(project.limits, settings.limits, _clamp)
    for profile in own:
        rules += [rule for rule in profile.rules if rule.deny and rule not in rules]
        disable += [tool for tool in profile.disable if tool not in disable]
        limits = tightest(limits, profile.limits)
    return project.model_copy(update={"rules": rules, "disable": disable, "limits": limits})


def tightest(first: Limits, second: Limits) -> Limits:
    return _combine(first, second, lambda a, b: b if a is None else _clamp(a, b))


def _clamp(value: float | None, ceiling: float | None) -> float | None:
    return value if value is None or ceiling is None else min(value, ceiling)


def _combine(first: Limits, second: Limits, pick: Callable[[Any, Any], Any]) -> Limits:
    def caps(one: Caps, other: Caps) -> Caps:
        values = {name: pick(value, getattr(other, name)) for name, value in one}
        return Caps(**{name: value for name, value in values.items() if value is not None})

    return Limits(turn=caps(first.turn, second.turn), agent=caps(first.agent, second.agent))
