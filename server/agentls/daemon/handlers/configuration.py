"""Profiles, trust and the daemon's health."""

from collections.abc import Callable
from dataclasses import dataclass

from agentls.config.loader import Configuration
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.daemon.workspaces import Workspaces
from agentls.models.pool import Models
from agentls.sandbox.probe import SandboxProbe
from agentls.supervisor.setups import Setups
from agentls.turn.guides.guides import Guides
from agentls_protocol import configuration, methods
from agentls_protocol.wire import Empty, WorkspaceRef


@dataclass
class ConfigurationHandlers:
    _workspaces: Workspaces
    _setups: Setups
    _sandbox: SandboxProbe
    _models: Models
    _status: Callable[[], configuration.DaemonStatus]

    @handles(methods.PROFILE_LIST)
    async def list_profiles(self, session: Session, params: WorkspaceRef) -> configuration.Profiles:
        config = await self._fresh(session, params)
        profiles = [
            configuration.ProfileInfo(
                name=name,
                description=profile.description,
                policy=profile.policy,
                mode=profile.mode or config.settings.mode or "ask",
                model=profile.model,
                source=config.sources[name],
            )
            for name, profile in sorted(config.profiles.items())
        ]
        return configuration.Profiles(
            profiles=profiles,
            profile=config.settings.profile,
            problems=list(config.problems),
            model=session.default_model(config),
            models=_named_models(session, config),
        )

    @handles(methods.MODEL_LIST)
    async def list_models(self, session: Session, params: WorkspaceRef) -> configuration.ModelList:
        from agentls.models.offers import list_models

        config = await self._fresh(session, params)
        env = await self._models.with_saved_keys(session.hello.env)
        return await list_models(_named_models(session, config), env, config.settings)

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
    async def doctor(
        self, session: Session, params: configuration.DoctorParams
    ) -> configuration.Checks:
        from agentls.daemon.doctor import NOT_CONTACTED, diagnose
        from agentls.daemon.file_checks import file_checks
        from agentls.daemon.live_check import try_model

        config, hello = await self._fresh(session, params), session.hello
        sandbox, mode = await self._sandbox.result(), hello.sandbox or config.settings.sandbox
        model = session.default_model(config)
        env = await self._models.with_saved_keys(hello.env)
        checks = await diagnose(config, env, model, sandbox, mode)
        if params.live and model and checks[0].status == "ok":
            checks[0].detail = checks[0].detail.removesuffix(NOT_CONTACTED)
            checks.insert(1, await try_model(self._models, model, hello.env, config.settings))
        roots = session.roots_in(config.workspace)
        files, policy = await self._setups.outlook(config, roots, hello)
        guides = await Guides().at_start(files, config, policy)
        return configuration.Checks(checks=checks + file_checks(config, guides.files))

    @handles(methods.DAEMON_STATUS)
    async def status(self, session: Session, params: Empty) -> configuration.DaemonStatus:
        return self._status()

    async def _fresh(self, session: Session, params: WorkspaceRef) -> Configuration:
        return await self._workspaces.reloaded(session, session.workspace(params.workspace))


def _named_models(session: Session, config: Configuration) -> list[str]:
    of_profiles = (profile.model for _, profile in sorted(config.profiles.items()))
    settings = config.settings
    named = [session.default_model(config), settings.model, *settings.models, *of_profiles]
    return list(dict.fromkeys(filter(None, named)))
