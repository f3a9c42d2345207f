"""Which hooks bind an agent: its own, and the gates of those that it came from."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from agentls.config.configuration import Configuration
from agentls.config.profile import Hook, Profile
from agentls.hooks.runner import Hooks
from agentls.supervisor.agent import Agent
from agentls.supervisor.host import Host
from agentls.supervisor.profiles import profile_of
from agentls.turn.client import Hello
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import ClientHook, HookCall, HookReply


def hooks_of(
    agent: Agent, profiles: Sequence[Profile], config: Configuration, hello: Hello, host: Host
) -> list[Hooks]:
    """A gate of an ancestor holds for its descendants, or delegating would get round it."""
    own = [*config.settings.hooks, *profiles[0].hooks]
    warn, runners = agent.conversation.warn, []
    for ceiling in profiles[1:]:
        gates = [hook for hook in ceiling.hooks if hook.event == "before_tool" and hook not in own]
        in_force = _in_force(agent, config) if gates else []
        own += [hook for hook in gates if hook in in_force]
        if lapsed := [ClientHook(event=h.event, tool=h.tool) for h in gates if h not in in_force]:
            refuse = partial(_refuse, ceiling.name)
            runners.append(Hooks([], lapsed, refuse, config, hello.env, warn))
    for owner in agent.lineage:
        hooks = own if owner is agent else []
        callbacks = [h for h in owner.spec.hooks if owner is agent or h.event == "before_tool"]
        if hooks or callbacks:
            ask = partial(_ask_client, host, owner.id)
            runners.append(Hooks(hooks, callbacks, ask, config, hello.env, warn))
    return runners


def _in_force(agent: Agent, config: Configuration) -> list[Hook]:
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


async def _ask_client(host: Host, agent_id: str, call: HookCall) -> HookReply:
    if not (client := host.provider(agent_id)):
        raise AgentlsError("disconnected", "The client that runs this hook is not connected.")
    return HookReply.model_validate(await client.request("hook/call", call.to_json()) or {})
