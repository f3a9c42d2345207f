"""`agentls usage`."""

import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime

from agentls.cli.actions import add_common_flags
from agentls.cli.session import Session
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import money
from agentls_protocol import methods
from agentls_protocol.usage import Usage

NUMBERS = ("REQUESTS", "TOOLS", "INPUT", "CACHED", "SHARE", "OUTPUT", "COST")
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def configure(parser: ArgumentParser) -> None:
    parser.description = "Sum up this workspace's tokens and cost. CACHED is that SHARE of INPUT."
    parser.epilog = "examples:\n  agentls usage --since 7d\n  agentls usage --agent last --by turn"
    add = parser.add_argument
    add("--by", type=str.lower, choices=["day", "model", "agent", "trigger", "turn"], default="day")
    add("--agent", help="only this agent")
    add("--since", metavar="WHEN", type=_moment, help="a date, or a span such as 12h or 7d")
    add_common_flags(parser)


def run(args: Namespace) -> int:
    return Session(args).run(_report)


async def _report(session: Session) -> None:
    args = session.args
    agent_id = (await session.agent()).id if args.agent else None
    report = await session.call(
        methods.USAGE_REPORT, by=args.by, agent_id=agent_id, since=args.since
    )
    rows = [_row(row.key or "(none)", row.usage, "") for row in report.rows]
    if len(rows) > 1:
        rows.append(_row("total", report.total, "bold"))
    session.report_table(report, (args.by.upper(), *NUMBERS), rows, "Nothing was spent.", NUMBERS)


def _row(key: str, usage: Usage, style: str) -> Line:
    counts = (usage.requests, usage.tool_calls, usage.input_tokens, usage.cache_read_tokens)
    cells = (*(f"{n:,}" for n in counts), f"{usage.cached_share:.0%}", f"{usage.output_tokens:,}")
    return [(text, style) for text in (key, *cells, money(usage))]


def _moment(typed: str) -> float:
    if span := re.fullmatch(r"(\d{1,6}) *([mhdw])", typed.strip().lower()):
        return time.time() - int(span[1]) * _SECONDS[span[2]]
    try:
        return datetime.fromisoformat(typed.strip()).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError("it must be like 2026-03-01, 30m, 12h, 7d or 2w") from None
