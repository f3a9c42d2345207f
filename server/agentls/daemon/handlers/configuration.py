"""Profiles, trust and the daemon's health."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentls.config.loader import Configuration
from agentls.daemon.handlers.table import handles
from agentls_protocol import configuration, methods
from agentls_protocol.wire import Empty, WorkspaceRef

if TYPE_CHECKING:
    from agentls.daemon.session import Session


async def _fresh(session: Session, params: WorkspaceRef) -> Configuration:
    workspace = session.workspace(params.workspace)
    await session.daemon.reload(workspace)
    return await session.runtime.configuration(workspace, session.hello.config_dir)


@handles(methods.PROFILE_LIST)
async def list_profiles(session: Session, params: WorkspaceRef) -> configuration.Profiles:
    config = await _fresh(session, params)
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
    named = [default, config.settings.model, *config.settings.models, *(p.model for p in profiles)]
    return configuration.Profiles(
        profiles=profiles,
        problems=list(config.problems),
        model=default,
        models=list(dict.fromkeys(filter(None, named))),
    )


@handles(methods.TRUST_STATUS)
async def trust_status(session: Session, params: WorkspaceRef) -> configuration.TrustStatus:
    return (await _fresh(session, params)).trust


@handles(methods.TRUST_SET)
async def set_trust(
    session: Session, params: configuration.SetTrustParams
) -> configuration.TrustStatus:
    workspace = session.workspace(params.workspace)
    return await session.daemon.set_trust(workspace, params.trusted, params.digest)


@handles(methods.DAEMON_DOCTOR)
async def doctor(session: Session, params: WorkspaceRef) -> configuration.Checks:
    from agentls.daemon.doctor import diagnose

    config, hello = await _fresh(session, params), session.hello
    sandbox, mode = await session.runtime.sandbox(), hello.sandbox or config.settings.sandbox
    checks = await diagnose(config, hello.env, session.default_model(config), sandbox, mode)
    return configuration.Checks(checks=checks)


@handles(methods.DAEMON_STATUS)
async def status(session: Session, params: Empty) -> configuration.DaemonStatus:
    return session.daemon.status()
