"""Resolves what an agent works with into a `Setup`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.config.builtin import builtin_profiles
from agentls.config.configuration import Configuration
from agentls.config.loader import ConfigLoader
from agentls.config.profile import Profile
from agentls.masking.mask import Masks
from agentls.models.pool import Models
from agentls.policy.policy import Policy
from agentls.sandbox.probe import SandboxProbe
from agentls.supervisor.agent import Agent
from agentls.supervisor.agent_hooks import hooks_of
from agentls.supervisor.host import Host
from agentls.supervisor.modes import mode_of
from agentls.supervisor.profiles import ceilings_of, configuration_of, merge_options, profile_of
from agentls.turn.client import Hello
from agentls.turn.limits import merge_limits
from agentls.turn.step import Setup
from agentls.workspace.files import Files
from agentls.workspace.service import FileService
from agentls_protocol.agents import Options
from agentls_protocol.errors import AgentlsError


@dataclass
class Setups:
    _loader: ConfigLoader
    _sandbox: SandboxProbe
    _files: FileService
    _masks: Masks
    _models: Models
    _host: Host

    async def configuration(self, agent: Agent) -> Configuration:
        return await configuration_of(self._loader, agent.workspace, agent.spec)

    async def profile(self, agent: Agent) -> Profile:
        return profile_of(agent.spec, await self.configuration(agent))

    async def outlook(
        self, config: Configuration, roots: Sequence[Path], hello: Hello
    ) -> tuple[Files, Policy]:
        """What an agent of the default profile would see. Only for reading."""
        settings = config.settings
        profile = config.profiles.get(settings.profile or "code") or builtin_profiles()["code"]
        files = self._files.open(
            workspace=config.workspace,
            roots=roots,
            agent_id="outlook",
            turn_id="outlook",
            secrets=settings.secrets,
            unconfined=False,
            draft=None,
        )
        sandbox, sandboxing = await self._sandbox.result(), hello.sandbox or settings.sandbox
        return files, Policy([profile], config, files, sandbox, sandboxing, "ask", hello.env)

    async def make(
        self,
        agent: Agent,
        hello: Hello,
        turn_id: str,
        turn_options: Options | None = None,
        earlier: Setup | None = None,
    ) -> Setup:
        """It keeps the files of the turn's `earlier` setup, unless they are others now."""
        config, sandbox = await self.configuration(agent), await self._sandbox.result()
        spec, settings = agent.spec, config.settings
        profiles = [profile_of(spec, config), *ceilings_of(agent, config)]
        options = merge_options(spec.options, turn_options)
        if turn_options and turn_options.add_dirs:
            advice = "Set it with agent/create or agent/configure."
            raise AgentlsError("invalid_params", f"addDirs is not for one turn. {advice}")
        if earlier and (agent.roots, spec.draft, settings.secrets, _unconfined(profiles)) == (
            earlier.files.roots,
            earlier.spec.draft,
            earlier.config.settings.secrets,
            _unconfined(earlier.profiles),
        ):
            files = earlier.files
        else:
            files = self._files.open(
                workspace=agent.workspace,
                roots=agent.roots,
                agent_id=agent.id,
                turn_id=turn_id,
                secrets=settings.secrets,
                unconfined=_unconfined(profiles),
                draft=spec.draft,
            )
        mode = mode_of(agent, options.mode, profiles[0], config)
        sandboxing = hello.sandbox or settings.sandbox
        warn = agent.conversation.warn
        return Setup(
            spec=spec,
            hello=hello,
            config=config,
            profiles=profiles,
            options=options,
            limits=merge_limits(settings.limits, profiles[0].limits, options.limits),
            ancestors=[one.conversation for one in agent.lineage if one is not agent],
            policy=Policy(profiles, config, files, sandbox, sandboxing, mode, hello.env),
            files=files,
            mask=self._masks.open(agent.workspace, agent.roots, settings, hello.env, warn),
            hooks=hooks_of(agent, profiles, config, hello, self._host),
            load_model=lambda name, status: self._models.get(name, hello.env, settings, status),
        )


def _unconfined(profiles: Sequence[Profile]) -> bool:
    return all(profile.policy == "allow_all" for profile in profiles)
