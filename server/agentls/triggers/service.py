"""The triggers of all open workspaces, and their part in the turns that they start."""

from collections.abc import Sequence
from pathlib import Path

from agentls.agents.extension import Extension
from agentls.agents.runtime import Runtime
from agentls.agents.turn import Turn
from agentls.config.profile import TriggerCaps
from agentls.policy.access import Access
from agentls.store.database import Write
from agentls.triggers.caps import budget_block
from agentls.triggers.chains import Chains
from agentls.triggers.records import Records, end_run
from agentls.triggers.rule import Attachment, triggers_of
from agentls.triggers.run import Run
from agentls.triggers.runner import Runner
from agentls.triggers.workspace import WorkspaceTriggers
from agentls.workspace.views.buffers import BufferEvent
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError


class TriggerService(Extension):
    def __init__(self, runtime: Runtime) -> None:
        self.workspaces: dict[Path, WorkspaceTriggers] = {}
        self._runtime = runtime
        self._chains = Chains(runtime)
        runtime.files.buffers.listen(self._buffer_changed)

    def update(self, path: Path, attached: Sequence[Attachment]) -> None:
        workspace = self.workspaces.get(path) or WorkspaceTriggers(
            self._runtime, path, self._chains
        )
        workspace.update(attached)
        self.workspaces[path] = workspace
        if not attached:
            del self.workspaces[path]
        for runner in workspace.runners.values():
            if runner.rule.active and (model := runner.rule.profile.model):
                self._runtime.models.warm(model, runner.rule.config.settings)

    async def check_limits(self, turn: Turn) -> None:
        trigger_id = turn.record.trigger or ""
        known = {name: trigger.caps for name, _, trigger in triggers_of(turn.setup.config)}
        records = Records(self._runtime.db, turn.agent.workspace, trigger_id)
        if block := await budget_block(records, known.get(trigger_id) or TriggerCaps()):
            if runner := self._runner(turn):
                runner.tell_of(block)
            raise AgentlsError("limit", block.message)

    async def before_request(self, turn: Turn) -> None:
        if (run := self._run(turn)) and turn.id in run.calling_out:
            await self.workspaces[turn.agent.workspace].catch_up()
            run.calling_out.discard(turn.id)

    def before_call(self, turn: Turn, access: Access) -> None:
        if run := self._run(turn):
            run.note_call(turn, access)

    def ending(self, turn: Turn, result: TurnResult) -> Sequence[Write]:
        return [end_run(turn.id, result.status)] if turn.record.trigger else []

    def ended(self, turn: Turn, result: TurnResult) -> None:
        if runner := self._runner(turn):
            self.workspaces[turn.agent.workspace].announce(runner)

    async def aclose(self) -> None:
        for path in list(self.workspaces):
            self.update(path, [])

    def _runner(self, turn: Turn) -> Runner | None:
        workspace = self.workspaces.get(turn.agent.workspace)
        return workspace.runners.get(turn.record.trigger or "") if workspace else None

    def _run(self, turn: Turn) -> Run | None:
        runner = self._runner(turn)
        return runner.run if runner else None

    def _buffer_changed(self, path: Path, event: BufferEvent) -> None:
        if event == "change":
            for workspace in self.workspaces.values():
                workspace.typed_in(path)
