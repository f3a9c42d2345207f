"""`agentls doctor`."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from textwrap import wrap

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
    parser.epilog = "example:\n  agentls doctor --live --model anthropic:claude-sonnet-5-5"
    parser.add_argument(
        "--live", action="store_true", help="also send the model one tiny request with a tool call"
    )
    add_common_flags(parser)


def run(args: Namespace) -> int:
    args.standalone = args.standalone or not daemon_runs()  # A check leaves nothing running.
    return Session(args).run(_check)


async def _check(session: Session) -> int:
    found = await session.call(methods.DAEMON_DOCTOR, live=session.args.live)
    width = shutil.get_terminal_size().columns if session.out.is_terminal else sys.maxsize
    indent = 8 + max((len(check.name) for check in found.checks), default=0) + 2
    lines: list[Line] = []
    for check in found.checks:
        margin: Line = [
            (f"{check.status:<8}", STATUS_STYLES[check.status]),
            (check.name.ljust(indent - 8), "bold"),
        ]
        for text, style in ((check.detail, ""), (f"Fix: {check.fix}" if check.fix else "", "cyan")):
            for paragraph in lines_of(text):
                for line in wrap(
                    paragraph,
                    max(20, width - indent),
                    break_long_words=False,
                    break_on_hyphens=False,
                ):
                    lines.append([*margin, (line, style)])
                    margin = [" " * indent]
    session.report(found, lines)
    return int(any(check.status == "problem" for check in found.checks))
