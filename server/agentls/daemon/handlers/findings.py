"""Listing and dismissing findings."""

from dataclasses import dataclass

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.findings.board import Board
from agentls.workspace.disk.paths import uri_to_path
from agentls_protocol import findings, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty


@dataclass
class FindingHandlers:
    _board: Board

    @handles(methods.FINDING_LIST)
    async def list_findings(
        self, session: Session, params: findings.FindingQuery
    ) -> findings.Findings:
        only = None if params.uri is None else uri_to_path(params.uri)
        if params.uri is not None and only is None:
            raise AgentlsError("invalid_params", "uri: it must be a file: URI.")
        found = [
            record.finding()
            for workspace in session.chosen_workspaces(params.workspace)
            for record in await self._board.open_in(workspace, only)
            if params.agent_id in (None, record.report.agent_id)
        ]
        return findings.Findings(findings=found)

    @handles(methods.FINDING_DISMISS)
    async def dismiss(self, session: Session, params: findings.FindingRef) -> Empty:
        await self._board.dismiss(params.finding_id, session.workspaces)
        return Empty()
