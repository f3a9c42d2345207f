"""`agentls triggers`."""

import os
from argparse import ArgumentParser

from agentls.cli.actions import Actions, add_actions, arg
from agentls.cli.actions import run_action as run
from agentls.cli.session import Session
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import ago, one_line
from agentls.cli.terminal.transcript import status_span
from agentls.cli.terminal.trigger_table import HEAD, NUMBERS, trigger_rows
from agentls.cli.turn.driver import Driver
from agentls.cli.turn.flags import add_progress_flags
from agentls_protocol import methods
from agentls_protocol.errors import AgentlsError

__all__ = ["configure", "run"]

actions = Actions()
TRIGGER = arg("trigger", metavar="TRIGGER", type=str.strip, help="as listed, such as docs/1")
NONE = (
    "No triggers. They stand under `triggers:` in a profile, and a project's need `agentls trust`."
)


def configure(parser: ArgumentParser) -> None:
    parser.description = "Triggers run while an editor or `agentls watch` is attached."
    parser.epilog = "examples:\n  agentls triggers\n  agentls triggers explain src/app.py"
    add_actions(parser, actions)


@actions.add("list", "List the triggers, with this hour's runs and today's spending", "--json")
async def list_triggers(session: Session) -> None:
    found = await session.call(methods.TRIGGER_LIST)
    session.report_table(found, HEAD, trigger_rows(found.triggers), NONE, NUMBERS)


@actions.add("runs", "List a trigger's latest runs", "docs/1", TRIGGER)
async def runs(session: Session) -> None:
    known = {each.trigger_id: each for each in (await session.call(methods.TRIGGER_LIST)).triggers}
    if (trigger := known.get(session.args.trigger)) is None:
        problem = f"No trigger is named `{session.args.trigger}`. `agentls triggers` lists them."
        raise AgentlsError("not_found", problem)
    rows: list[Line] = [
        [
            (each.agent_id, "cyan"),
            status_span(each.status),
            ago(each.started_at),
            one_line(each.cause),
        ]
        for each in trigger.last_runs
    ]
    session.report_table(trigger, ("AGENT", "STATUS", "STARTED", "CAUSE"), rows, "It never ran.")


@actions.add("pause", "Stop a trigger from firing", "docs/1", TRIGGER)
async def pause(session: Session) -> None:
    session.report(await session.call(methods.TRIGGER_PAUSE, trigger_id=session.args.trigger))


@actions.add("resume", "Let a paused trigger fire again", "docs/1", TRIGGER)
async def resume(session: Session) -> None:
    session.report(await session.call(methods.TRIGGER_RESUME, trigger_id=session.args.trigger))


@actions.add(
    "fire",
    "Start a run now, within the trigger's caps, and print its agent's id",
    "docs/1 src/app.py --wait",
    TRIGGER,
    arg("paths", metavar="PATH", nargs="*", type=os.path.abspath, help="treat these as changed"),
    arg("--wait", action="store_true", help="follow the run as `agentls run` does"),
    add_progress_flags,
)
async def fire(session: Session) -> int:
    args = session.args
    created = await session.call(methods.TRIGGER_FIRE, trigger_id=args.trigger, paths=args.paths)
    if args.wait or args.standalone:  # A standalone run would end with this process.
        return await Driver(session, session.client.agent(created.agent_id)).resume()
    session.report(created, [[created.agent_id]])
    return 0


@actions.add(
    "explain",
    "Say why a change to a file would or would not start a run",
    "src/app.py",
    arg("path", metavar="PATH", type=os.path.abspath),
    arg("--trigger", help="only for this one"),
)
async def explain(session: Session) -> None:
    args = session.args
    found = await session.call(methods.TRIGGER_EXPLAIN, path=args.path, trigger_id=args.trigger)
    lines: list[Line] = []
    for each in found.explanations:
        verdict = ("fires", "green") if each.fires else ("does not fire", "yellow")
        lines.append([(each.trigger_id, "cyan"), " ", verdict, f": {each.reason}"])
        if each.last:
            lines.append([(f"  last change: {each.last}", "dim")])
    session.report(found, lines, NONE)
