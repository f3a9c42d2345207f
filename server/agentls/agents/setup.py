"""What a turn works with: the agent's profile and options, resolved against today's files."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from agentls.agents.guides import Found
from agentls.agents.host import Hello
from agentls.agents.records import Spec, stored_path
from agentls.config.loader import Configuration
from agentls.config.profile import Hook, Profile
from agentls.hooks.runner import Hooks
from agentls.masking.mask import Mask
from agentls.models.pool import check_model
from agentls.policy.policy import Policy
from agentls.tools.base import Tool
from agentls.workspace.files import Files
from agentls_protocol.agents import Options
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice
from agentls_protocol.extensions import ClientHook, HookCall, HookReply
from agentls_protocol.usage import Caps, Limits
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.agents.agent import Agent

MAX_WARNINGS = 50


@dataclass(slots=True)
class Setup:
    spec: Spec
    """What it was made from."""
    hello: Hello
    config: Configuration
    profiles: list[Profile]
    """The agent's own, then its ceilings."""
    options: Options
    limits: Limits
    policy: Policy
    files: Files
    mask: Mask
    hooks: list[Hooks]
    """The agent's own, then the gates of its ancestors' clients."""
    guides: Found | None = None
    tools: dict[str, Tool[Any]] | None = None
    warned: set[str] = field(default_factory=set)

    @property
    def profile(self) -> Profile:
        return self.profiles[0]

    @property
    def model_name(self) -> str:
        """Raises if there is none, or if the name is not one."""
        name = self.options.model or self.hello.model or self.profile.model
        name = name or self.hello.env.get("AGENTLS_MODEL", "").strip() or self.config.settings.model
        return check_model(name, self.config.settings)


def dump_profile(profile: Profile) -> Json:
    """For a ceiling, which only restricts."""
    return profile.model_dump(
        mode="json", exclude_defaults=True, exclude={"instructions", "triggers", "output_schema"}
    )


def merge_options(base: Options, top: Options | None) -> Options:
    """A field that `top` sets to null is unset."""
    if top is None:
        return base
    update = {name: getattr(top, name) for name in top.model_fields_set}
    if base.limits and top.limits:
        update["limits"] = merge_limits(base.limits, top.limits)
    return base.model_copy(update=update)


def merge_limits(*layers: Limits | None) -> Limits:
    def caps(scope: str) -> Caps:
        given = [getattr(layer, scope) for layer in layers if layer]
        return Caps(**{name: cap for one in given for name, cap in one if cap is not None})

    return Limits(turn=caps("turn"), agent=caps("agent"))


async def configuration_of(agent: "Agent") -> Configuration:
    folder = agent.spec.config_dir
    return await agent.runtime.configuration(
        agent.workspace, stored_path(folder) if folder else None
    )


def profile_of(spec: Spec, config: Configuration) -> Profile:
    return config.profile(spec.profile, [tool.name for tool in spec.tools], spec.policy)


async def make_setup(
    agent: "Agent", hello: Hello, turn_id: str, turn_options: Options | None = None
) -> Setup:
    runtime = agent.runtime
    config, sandbox = await configuration_of(agent), await runtime.sandbox()
    spec, settings = agent.spec, config.settings
    profiles = [profile_of(spec, config), *_ceilings(agent, config)]
    options = merge_options(spec.options, turn_options)
    files = runtime.files.open(
        workspace=agent.workspace,
        roots=agent.roots,
        agent_id=agent.id,
        turn_id=turn_id,
        secrets=settings.secrets,
        unconfined=all(profile.policy == "allow_all" for profile in profiles),
        draft=spec.draft,
    )
    setup: Setup = Setup(
        spec,
        hello,
        config,
        profiles,
        options,
        merge_limits(settings.limits, profiles[0].limits, options.limits),
        Policy(profiles, config, files, sandbox, hello.sandbox or settings.sandbox),
        files,
        runtime.masks.open(
            agent.workspace, agent.roots, settings, hello.env, lambda text: warn(agent, setup, text)
        ),
        hooks=[],
    )
    setup.hooks = _hooks(agent, setup)
    return setup


def warn(agent: "Agent", setup: Setup, message: str) -> None:
    """A notice that comes once a turn, however often its cause does."""
    if message not in setup.warned and len(setup.warned) < MAX_WARNINGS:
        setup.warned.add(message)
        turn_id = agent.turn.id if agent.turn else None
        agent.log.append([Notice(message=message, turn_id=turn_id).to_json()])


def _ceilings(agent: "Agent", config: Configuration) -> list[Profile]:
    """Its ancestors' profiles as they were, and as they are: narrowing a lead narrows its team."""
    dumps = list(agent.spec.ceilings)
    for ancestor in list(agent.lineage)[1:]:
        with suppress(AgentlsError):
            if (present := dump_profile(profile_of(ancestor.spec, config))) not in dumps:
                dumps.append(present)
    return [Profile.model_validate(dump) for dump in dumps]


def _hooks(agent: "Agent", setup: Setup) -> list[Hooks]:
    """A gate of an ancestor holds for its descendants, or delegating would get round it."""
    own = [*setup.config.settings.hooks, *setup.profile.hooks]
    tell, runners = partial(warn, agent, setup), []
    for ceiling in setup.profiles[1:]:
        gates = [hook for hook in ceiling.hooks if hook.event == "before_tool" and hook not in own]
        in_force = _hooks_in_force(agent, setup.config) if gates else []
        own += [hook for hook in gates if hook in in_force]
        if lapsed := [ClientHook(event=h.event, tool=h.tool) for h in gates if h not in in_force]:
            refuse = partial(_refuse, ceiling.name)
            runners.append(Hooks([], lapsed, refuse, setup.config, setup.hello.env, tell))
    for owner in agent.lineage:
        hooks = own if owner is agent else []
        callbacks = [h for h in owner.spec.hooks if owner is agent or h.event == "before_tool"]
        if hooks or callbacks:
            ask = partial(_ask_client, owner)
            runners.append(Hooks(hooks, callbacks, ask, setup.config, setup.hello.env, tell))
    return runners


def _hooks_in_force(agent: "Agent", config: Configuration) -> list[Hook]:
    """A ceiling is a stored copy, so the user may no longer trust the commands in it."""
    profiles = list(config.profiles.values())
    for owner in agent.lineage:
        with suppress(AgentlsError):
            profiles.append(profile_of(owner.spec, config))
    return [hook for profile in profiles for hook in profile.hooks]


async def _refuse(profile: str, call: HookCall) -> HookReply:
    return HookReply(
        deny=f"This agent is bound by a hook of the profile {profile} that has changed or is no "
        "longer trusted. Run `agentls trust`, or start a new agent."
    )


async def _ask_client(owner: "Agent", call: HookCall) -> HookReply:
    if not (client := owner.runtime.host.provider(owner.id)):
        raise AgentlsError("disconnected", "The client that runs this hook is not connected.")
    return HookReply.model_validate(await client.request("hook/call", call.to_json()) or {})
