"""`agentls undo`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.actions import add_common_flags
from agentls.cli.session import Session
from agentls.cli.terminal.file_changes import changed_lines, left_alone, ways_on
from agentls.cli.terminal.text import one_line
from agentls_client import Agent
from agentls_protocol import methods
from agentls_protocol.changes import UndoResult
from agentls_protocol.errors import AgentlsError


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Revert what a turn did to files, its commands and sub-agents included, and keep what\n"
        "you changed since. The exit status is 1 if something had to be left alone."
    )
    parser.epilog = (
        "examples:\n  agentls undo --preview\n  agentls undo\n"
        "  agentls undo --include notes.md\n  agentls undo --redo"
    )
    add = parser.add_argument
    add("agent", metavar="AGENT", nargs="?", help="by default whichever changed files last")
    add("--turn", metavar="ID", help="this turn, not its latest that changed files")
    add("-n", "--preview", action="store_true", help="print the diff, and change nothing")
    add("--redo", action="store_true", help="apply an undone turn's changes again")
    add(
        "--include",
        metavar="PATH",
        action="append",
        help="also revert this file that was listed as unclear; a folder or . for all in it",
    )
    add("--skip", action="store_true", help="leave the conflicts, so the next undo goes further")
    add_common_flags(parser)


def run(args: Namespace) -> int:
    return Session(args).run(_undo)


async def _undo(session: Session) -> int:
    args = session.args
    verb = "redo" if args.redo else "undo"
    agent, turn_id = (await session.agent(), args.turn) if args.agent else await _next(session)
    nothing = f"There is nothing to {verb}."
    result = UndoResult(
        summary=nothing, changed=[], diff="", conflicts=[], unclear=[], uncaptured=[]
    )
    if agent:
        result = await agent.call(
            methods.AGENT_REDO if args.redo else methods.AGENT_UNDO,
            turn_id=turn_id,
            preview=args.preview,
            include=args.include,
            skip=args.skip,
        )
    problems = left_alone(result)
    if args.json or not agent or result.turn_id is None:
        session.report(result, empty=result.summary)
        return int(bool(problems))
    name = one_line((await agent.info()).name, 60)
    session.err.say((f"turn {result.turn_id} of agent {agent.id}: {name}", "dim"))
    if args.preview:
        session.print_exact(result.diff, diff=True)
    else:
        session.out.show(changed_lines(f"{verb}ne", result.changed))
    session.err.show(
        [*problems, [f"Preview: {result.summary}" if args.preview else result.summary]]
    )
    if not args.skip:
        session.err.show(ways_on(result, redo=args.redo))
    return int(bool(problems))


async def _next(session: Session) -> tuple[Agent | None, str | None]:
    args = session.args
    found = await session.call(
        methods.UNDO_NEXT, redo=args.redo, turn_id=args.turn, include=args.include
    )
    if found.agent_id:
        return session.client.agent(found.agent_id), found.turn_id
    if not await session.client.agents():
        raise AgentlsError("not_found", "This workspace has no agents, so nothing is to undo.")
    return None, None
