"""Opens and closes clients' folders, and keeps the clients told of their configuration."""

import asyncio
import shlex
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from agentls.config.configuration import Configuration
from agentls.config.loader import ConfigLoader
from agentls.conversation.records import stored_path
from agentls.daemon.clients import Clients
from agentls.daemon.session import Session
from agentls.models.pool import Models
from agentls.supervisor.adoption import Adoption
from agentls.system.tasks import Tasks
from agentls.workspace.disk.paths import root_of, workspace_key
from agentls.workspace.views.buffers import BufferEvent, Buffers
from agentls_protocol.configuration import ProblemsChanged, TrustStatus
from agentls_protocol.errors import AgentlsError

MAX_ROOTS = 128


class Workspaces:
    def __init__(
        self,
        loader: ConfigLoader,
        clients: Clients,
        models: Models,
        adoption: Adoption,
        buffers: Buffers,
        tasks: Tasks,
        home: Path,
    ) -> None:
        self._loader = loader
        self._clients = clients
        self._models = models
        self._adoption = adoption
        self._tasks = tasks
        self._home = home
        buffers.listen(self._reload_on_save)

    async def add_root(self, session: Session, path: Path) -> None:
        if path in session.roots:
            return
        if not path.is_dir():  # noqa: ASYNC240
            raise AgentlsError("unknown_workspace", f"{path} is not a folder.")
        if len(session.roots) >= MAX_ROOTS:
            raise AgentlsError("too_large", f"A client may open up to {MAX_ROOTS} folders.")
        workspace = workspace_key(path, self._home)
        config = await self._loader.current(workspace, session.hello.config_dir)
        is_new = workspace not in session.workspaces
        session.attach(path, workspace, config)
        self._clients.update(session, workspace)
        if model := session.default_model(config):
            self._models.warm(model, config.settings)
        if not is_new:
            return
        if config.problems:
            _tell_problems(session, config)
        self._offer_trust(session, config)
        if session.options.triggers and not session.link.is_native:
            self._spawn_for(session, self._offer_left_behind(session, workspace))

    def remove_root(self, session: Session, path: Path) -> None:
        if workspace := session.detach(path):
            self._clients.update(session, workspace)

    def disconnect(self, session: Session) -> bool:
        """False if that was done before."""
        if not self._clients.remove(session):
            return False
        for task in session.tasks:
            task.cancel()
        for root in session.roots:
            self.remove_root(session, root)
        return True

    async def reloaded(self, session: Session, workspace: Path) -> Configuration:
        await self.reload(workspace)
        return await self._loader.current(workspace, session.hello.config_dir)

    async def reload_all(self) -> None:
        for workspace in list(self._clients.workspaces):
            await self.reload(workspace)

    async def reload(self, workspace: Path) -> None:
        """Read the configuration again, and tell the clients for whom it has changed."""
        changed = False
        for session in list(self._clients.attached(workspace)):
            config = await self._loader.current(workspace, session.hello.config_dir)
            before = session.configurations.get(workspace, config)
            if config is not before:
                changed, session.configurations[workspace] = True, config
                _tell_problems(session, config)
                if config.trust.digest != before.trust.digest:
                    self._offer_trust(session, config)
        if changed:
            self._clients.changed(workspace)

    async def set_trust(self, workspace: Path, trusted: bool, digest: str | None) -> TrustStatus:
        status = await asyncio.to_thread(self._loader.set_trust, workspace, trusted, digest)
        await self.reload(workspace)
        return status

    def _offer_trust(self, session: Session, config: Configuration) -> None:
        async def ask() -> None:
            if await session.link.confirm_trust(config.trust):
                try:
                    await self.set_trust(config.workspace, True, config.trust.digest)
                except AgentlsError as error:
                    session.link.show_message("warning", error.message)

        if session.options.triggers and config.trust.state in ("untrusted", "changed"):
            self._spawn_for(session, ask())

    async def _offer_left_behind(self, session: Session, workspace: Path) -> None:
        for gone in await self._adoption.left_behind(workspace):
            if gone.same_folder:
                old = str(stored_path(gone.workspace))
                command = shlex.join(["agentls", "agents", "adopt", old])
                message = f"If this folder was {old}, `{command}` brings its agents here."
                session.link.show_message("info", message)

    def _spawn_for(self, session: Session, work: Coroutine[Any, Any, None]) -> None:
        task = self._tasks.spawn(work)
        session.tasks.add(task)
        task.add_done_callback(session.tasks.discard)

    def _reload_on_save(self, path: Path, event: BufferEvent) -> None:
        if event != "save":
            return
        for workspace in self._clients.workspaces:
            configs = [each.config for each in self._clients.attachments(workspace)]
            if any(root_of(path, config.folders) for config in configs):
                self._tasks.spawn(self.reload(workspace))


def _tell_problems(session: Session, config: Configuration) -> None:
    changed = ProblemsChanged(workspace=config.workspace.as_uri(), problems=[*config.problems])
    session.link.notify("profile/changed", changed.to_json())
