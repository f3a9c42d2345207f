"""Profiles, trust and the daemon's health."""

from collections.abc import Callable
from dataclasses import dataclass

from agentls.config.loader import Configuration
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.daemon.workspaces import Workspaces
from agentls.sandbox.probe import SandboxProbe
from agentls_protocol import configuration, methods
from agentls_protocol.wire import Empty, WorkspaceRef


@dataclass
class ConfigurationHandlers:
    _workspaces: Workspaces
    _sandbox: SandboxProbe
    _status: Callable[[], configuration.DaemonStatus]

    @handles(methods.PROFILE_LIST)
    async def list_profiles(self, session: Session, params: WorkspaceRef) -> configuration.Profiles:
        config = await self._fresh(session, params)
        profiles = [
            configuration.ProfileInfo(
                name=name,
                description=profile.description,
                policy=profile.policy,
                model=profile.model,
                source=config.sources[name],
            )
            for name, profile in sorted(config.profiles.items())
        ]
        default = session.default_model(config)
        named = [
            default,
            config.settings.model,
            *config.settings.models,
            *(p.model for p in profiles),
        ]
        return configuration.Profiles(
            profiles=profiles,
            problems=list(config.problems),
            model=default,
            models=list(dict.fromkeys(filter(None, named))),
        )

    @handles(methods.TRUST_STATUS)
    async def trust_status(
        self, session: Session, params: WorkspaceRef
    ) -> configuration.TrustStatus:
        return (await self._fresh(session, params)).trust

    @handles(methods.TRUST_SET)
    async def set_trust(
        self, session: Session, params: configuration.SetTrustParams
    ) -> configuration.TrustStatus:
        workspace = session.workspace(params.workspace)
        return await self._workspaces.set_trust(workspace, params.trusted, params.digest)

    @handles(methods.DAEMON_DOCTOR)
    async def doctor(self, session: Session, params: WorkspaceRef) -> configuration.Checks:
        from agentls.daemon.doctor import diagnose

        config, hello = await self._fresh(session, params), session.hello
        sandbox, mode = await self._sandbox.result(), hello.sandbox or config.settings.sandbox
        checks = await diagnose(config, hello.env, session.default_model(config), sandbox, mode)
        return configuration.Checks(checks=checks)

    @handles(methods.DAEMON_STATUS)
    async def status(self, session: Session, params: Empty) -> configuration.DaemonStatus:
        return self._status()

    async def _fresh(self, session: Session, params: WorkspaceRef) -> Configuration:
        return await self._workspaces.reloaded(session, session.workspace(params.workspace))
