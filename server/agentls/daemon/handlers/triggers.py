"""Listing, pausing, firing and explaining triggers."""

from dataclasses import dataclass, replace
from pathlib import Path

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.daemon.workspaces import Workspaces
from agentls.triggers.runner import Runner
from agentls.triggers.service import TriggerService
from agentls.triggers.workspace import WorkspaceTriggers
from agentls.workspace.disk.paths import FileError, OutsideRoots, outermost, resolve, uri_to_path
from agentls_protocol import agents, methods, triggers
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty, WorkspaceRef


@dataclass
class TriggerHandlers:
    _triggers: TriggerService
    _workspaces: Workspaces

    @handles(methods.TRIGGER_LIST)
    async def list_triggers(self, session: Session, params: WorkspaceRef) -> triggers.Triggers:
        """Its reply also says that watching has begun."""
        listed = []
        for workspace in session.chosen_workspaces(params.workspace):
            if found := await self._current(workspace):
                listed += await found.describe()
        return triggers.Triggers(triggers=listed)

    @handles(methods.TRIGGER_PAUSE)
    async def pause(self, session: Session, params: triggers.TriggerRef) -> Empty:
        return await self._set_paused(session, params, True)

    @handles(methods.TRIGGER_RESUME)
    async def resume(self, session: Session, params: triggers.TriggerRef) -> Empty:
        return await self._set_paused(session, params, False)

    @handles(methods.TRIGGER_FIRE)
    async def fire(self, session: Session, params: triggers.FireParams) -> agents.Created:
        workspace, runner = await self._named(session, params.workspace, params.trigger_id)
        paths = [_path(session, params.workspace, name, anywhere=False) for name in params.paths]
        rule = runner.rule
        if session.hello.config_dir == rule.client.hello.config_dir:
            roots = outermost(
                [*(rule.roots if rule.active else ()), *session.roots_in(workspace.path)]
            )
            rule = replace(rule, client=session, roots=roots)
        return agents.Created(agent_id=await runner.fire(rule, paths))

    @handles(methods.TRIGGER_EXPLAIN)
    async def explain(
        self, session: Session, params: triggers.ExplainParams
    ) -> triggers.Explanations:
        path = _path(session, params.workspace, params.path, anywhere=True)
        holders = [key for key in session.workspaces if path.is_relative_to(key)]
        uri = params.workspace or (max(holders).as_uri() if holders else None)
        if params.trigger_id is not None:
            workspace, runner = await self._named(session, uri, params.trigger_id)
            return triggers.Explanations(explanations=await workspace.explain(path, [runner]))
        found = await self._current(session.workspace(uri))
        explanations = await found.explain(path, list(found.runners.values())) if found else []
        return triggers.Explanations(explanations=explanations)

    async def _set_paused(
        self, session: Session, params: triggers.TriggerRef, paused: bool
    ) -> Empty:
        workspace, runner = await self._named(session, params.workspace, params.trigger_id)
        await runner.records.set_paused(paused)
        workspace.announce(runner)
        return Empty()

    async def _named(
        self, session: Session, uri: str | None, trigger_id: str
    ) -> tuple[WorkspaceTriggers, Runner]:
        workspace = session.workspace(uri)
        found = await self._current(workspace)
        known = found.runners if found else {}
        for name in (trigger_id, *known):
            if found and name in known and name.casefold() == trigger_id.strip().casefold():
                return found, known[name]
        config = session.configurations[workspace]
        if (profile := trigger_id.strip().partition("/")[0]) in config.untrusted_profiles:
            config.profile(profile)  # It says why.
        others = f"There are: {', '.join(known)}." if known else "This workspace has none."
        raise AgentlsError("not_found", f"No trigger is named `{trigger_id[:200]}`. {others}")

    async def _current(self, workspace: Path) -> WorkspaceTriggers | None:
        await self._workspaces.reload(workspace)
        return self._triggers.workspaces.get(workspace)


def _path(session: Session, uri: str | None, name: str, *, anywhere: bool) -> Path:
    roots = session.roots_from(session.root(uri))
    try:
        return resolve(str(uri_to_path(name) or name), roots, follow=True, unconfined=anywhere)
    except FileError as error:
        kind = "denied" if isinstance(error, OutsideRoots) else "invalid_params"
        raise AgentlsError(kind, str(error)) from None
