"""The triggers of all open workspaces, and their part in the turns that they start."""

from collections.abc import Callable, Sequence
from pathlib import Path

from agentls.config.profile import TriggerCaps
from agentls.models.pool import Models
from agentls.policy.access import Access
from agentls.store.database import Database, Write
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.host import Host
from agentls.system.tasks import Tasks
from agentls.triggers.caps import budget_block
from agentls.triggers.rule import triggers_of
from agentls.triggers.run import Run
from agentls.triggers.runner import Runner
from agentls.triggers.store import Records, end_run
from agentls.triggers.workspace import WorkspaceTriggers
from agentls.turn.extension import TurnExtension
from agentls.turn.turn import Turn
from agentls.workspace.views.buffers import BufferEvent, Buffers
from agentls_protocol.agents import TurnResult
from agentls_protocol.editor import EditorDiagnostic
from agentls_protocol.errors import AgentlsError


class TriggerService(TurnExtension, SupervisorExtension):
    def __init__(
        self,
        new_workspace: Callable[[Path], WorkspaceTriggers],
        db: Database,
        buffers: Buffers,
        models: Models,
        host: Host,
        tasks: Tasks,
    ) -> None:
        self.workspaces: dict[Path, WorkspaceTriggers] = {}
        self._new_workspace = new_workspace
        self._db, self._models, self._host, self._tasks = db, models, host, tasks
        buffers.listen(self._buffer_changed)
        host.listen(self._update)

    def diagnosed(
        self, path: Path, now: Sequence[EditorDiagnostic], new: Sequence[EditorDiagnostic]
    ) -> None:
        for workspace in self.workspaces.values():
            if path.is_relative_to(workspace.path):
                self._tasks.spawn(workspace.diagnosed(path, now, new))

    async def check_limits(self, turn: Turn) -> None:
        if not (trigger_id := turn.record.trigger):
            return
        known = {name: trigger.caps for name, _, trigger in triggers_of(turn.setup.config)}
        records = Records(self._db, turn.conversation.workspace, trigger_id)
        if block := await budget_block(records, known.get(trigger_id) or TriggerCaps()):
            if runner := self._runner(turn):
                runner.tell_of(block)
            raise AgentlsError("limit", block.message)

    async def before_request(self, turn: Turn) -> None:
        if (run := self._run(turn)) and turn.id in run.calling_out:
            await self.workspaces[turn.conversation.workspace].catch_up()
            run.calling_out.discard(turn.id)

    def before_call(self, turn: Turn, access: Access) -> None:
        if run := self._run(turn):
            run.note_call(turn, access)

    def ending(self, agent: Agent, turn: Turn, result: TurnResult) -> Sequence[Write]:
        return [end_run(turn.id, result.status)] if turn.record.trigger else []

    def ended(self, agent: Agent, turn: Turn, result: TurnResult) -> None:
        if runner := self._runner(turn):
            self.workspaces[turn.conversation.workspace].announce(runner)

    async def aclose(self) -> None:
        while self.workspaces:
            self.workspaces.popitem()[1].update([])

    def _update(self, path: Path) -> None:
        attached, workspace = self._host.attachments(path), self.workspaces.get(path)
        wanted = any(next(triggers_of(each.config), None) for each in attached)
        if self._tasks.closing or not (workspace or wanted):
            return
        workspace = self.workspaces[path] = workspace or self._new_workspace(path)
        workspace.update(attached)
        if not attached:
            del self.workspaces[path]
        for runner in workspace.runners.values():
            if runner.rule.active and (model := runner.rule.profile.model):
                self._models.warm(model, runner.rule.config.settings)

    def _runner(self, turn: Turn) -> Runner | None:
        workspace = self.workspaces.get(turn.conversation.workspace)
        return workspace.runners.get(turn.record.trigger or "") if workspace else None

    def _run(self, turn: Turn) -> Run | None:
        runner = self._runner(turn)
        return runner.run if runner else None

    def _buffer_changed(self, path: Path, event: BufferEvent) -> None:
        if event == "change":
            for workspace in self.workspaces.values():
                workspace.typed_in(path)
