"""`agentls doctor`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.actions import add_common_flags
from agentls.cli.session import Session, daemon_runs
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import lines_of
from agentls.cli.terminal.transcript import STATUS_STYLES
from agentls_protocol import methods


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Check the model, the configuration, trust, ripgrep and the sandbox, for the current\n"
        "folder. The exit status is 1 if there is a problem."
    )
    parser.epilog = "example:\n  agentls doctor --model anthropic:claude-sonnet-5-5"
    add_common_flags(parser)


def run(args: Namespace) -> int:
    args.standalone = args.standalone or not daemon_runs()  # A check leaves nothing running.
    return Session(args).run(_check)


async def _check(session: Session) -> int:
    found = await session.call(methods.DAEMON_DOCTOR)
    lines: list[Line] = []
    for check in found.checks:
        lines.append([(f"{check.status:<8}", STATUS_STYLES[check.status]), (check.name, "bold")])
        lines += [[" " * 8 + line] for line in lines_of(check.detail)]
        for number, line in enumerate(lines_of(check.fix or "")):
            lines.append([" " * 8, ("     " if number else "fix: ", "cyan"), line])
    session.report(found, lines)
    return int(any(check.status == "problem" for check in found.checks))
