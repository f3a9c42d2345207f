"""An agent's profile, ceilings and options, as today's files have them."""

from contextlib import suppress
from pathlib import Path

from agentls.config.configuration import Configuration
from agentls.config.loader import ConfigLoader
from agentls.config.profile import Profile
from agentls.conversation.records import Spec, stored_path
from agentls.supervisor.agent import Agent
from agentls.turn.limits import merge_limits
from agentls_protocol.agents import Options
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json


async def configuration_of(loader: ConfigLoader, workspace: Path, spec: Spec) -> Configuration:
    folder = stored_path(spec.config_dir) if spec.config_dir else None
    return await loader.current(workspace, folder)


def profile_of(spec: Spec, config: Configuration) -> Profile:
    return config.profile(spec.profile, [tool.name for tool in spec.tools], spec.policy)


def other_profile(spec: Spec, config: Configuration, name: str) -> Profile:
    return profile_of(spec.model_copy(update={"profile": name, "policy": None}), config)


def as_ceiling(profile: Profile) -> Json:
    """Without what restricts nothing."""
    return profile.model_dump(
        mode="json", exclude_defaults=True, exclude={"instructions", "triggers", "output_schema"}
    )


def ceilings_of(agent: Agent, config: Configuration) -> list[Profile]:
    """Its ancestors' profiles as they were, and as they are: narrowing a lead narrows its team."""
    dumps = list(agent.spec.ceilings)
    for ancestor in list(agent.lineage)[1:]:
        with suppress(AgentlsError):
            if (present := as_ceiling(profile_of(ancestor.spec, config))) not in dumps:
                dumps.append(present)
    return [Profile.model_validate(dump) for dump in dumps]


def merge_options(base: Options, top: Options | None) -> Options:
    """A field that `top` sets to null is unset."""
    if top is None:
        return base
    update = {name: getattr(top, name) for name in top.model_fields_set}
    if base.limits and top.limits:
        update["limits"] = merge_limits(base.limits, top.limits)
    return base.model_copy(update=update)
