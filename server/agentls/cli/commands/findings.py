"""`agentls findings`."""

from argparse import ArgumentParser

from agentls.cli.actions import Actions, add_actions, arg
from agentls.cli.actions import run_action as run
from agentls.cli.session import Session
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import one_line
from agentls.cli.terminal.transcript import status_span
from agentls.cli.turn.findings import print_findings
from agentls.cli.turn.flags import add_format_flag
from agentls_protocol import methods

__all__ = ["configure", "run"]

actions = Actions()


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "examples:\n  agentls findings\n  agentls findings --format sarif"
    add_actions(parser, actions)


@actions.add(
    "list",
    "List the open findings",
    "--agent last --format text",
    arg("--agent", help="only this agent's"),
    add_format_flag,
)
async def list_findings(session: Session) -> None:
    args = session.args
    agent_id = (await session.agent()).id if args.agent else None
    found = await session.call(methods.FINDING_LIST, agent_id=agent_id)
    if args.format:
        return print_findings(session, found.findings, args.format)
    rows: list[Line] = [
        [(f.finding_id, "cyan"), f"{f.path}:{f.line}", status_span(f.severity), one_line(f.message)]
        for f in found.findings
    ]
    return session.report_table(found, ("ID", "WHERE", "SEVERITY", "MESSAGE"), rows, "No findings.")


@actions.add("dismiss", "Hide a finding for good", "ID", arg("finding", metavar="ID"))
async def dismiss(session: Session) -> None:
    finding_id = session.args.finding.strip()
    session.report(await session.call(methods.FINDING_DISMISS, finding_id=finding_id))
