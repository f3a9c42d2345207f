"""Which mode an agent works in."""

from contextlib import suppress

from agentls.config.configuration import Configuration
from agentls.config.profile import Profile
from agentls.conversation.records import Spec, chosen_mode
from agentls.policy.modes import narrowest
from agentls.supervisor.agent import Agent
from agentls.supervisor.profiles import profile_of
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Mode


def mode_of(agent: Agent, chosen: Mode | None, profile: Profile, config: Configuration) -> Mode:
    """A child follows its parent's present mode, and its own can only narrow that."""
    if not (parent := agent.parent):
        return chosen or default_mode(agent.spec, profile, config)
    above = parent.spec.mode
    with suppress(AgentlsError):
        # A teammate can outlast the turn that started it, and stays under that turn's mode.
        theirs = chosen_mode(parent.spec, parent.progress.turn)
        above = mode_of(parent, theirs, profile_of(parent.spec, config), config)
    return narrowest(chosen or profile.mode or above, above)


def default_mode(spec: Spec, profile: Profile, config: Configuration) -> Mode:
    """The user's default is for agents that they start, not for those of triggers."""
    mode = profile.mode or (None if spec.trigger else config.settings.mode) or "ask"
    return narrowest(mode, "ask") if spec.ceilings else mode
