"""How the modes rank, and the ceiling that `plan` is."""

from agentls.config.profile import Profile
from agentls_protocol.wire import Mode

_BREADTH: dict[Mode, int] = {"plan": 0, "ask": 1, "auto": 2}
PLANNING = "In plan mode nothing can be changed. Answer with your plan, for the user to accept."


def narrowest(*modes: Mode) -> Mode:
    return min(modes, key=_BREADTH.__getitem__)


def plan_ceiling(profile: Profile) -> Profile:
    """Its commands read what the profile's can, but write nowhere and reach no host."""
    grants = profile.sandbox
    reading = {"network": False, "read": [*grants.read, *grants.write], "write": []}
    return Profile.model_construct(
        name="plan",
        policy="read_only",
        enable=["run_command"],
        sandbox=grants.model_copy(update=reading),
    )
