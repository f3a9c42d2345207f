"""`agentls undo`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.actions import add_common_flags
from agentls.cli.session import Session
from agentls.cli.terminal.file_changes import changed_lines, left_alone
from agentls.cli.terminal.text import one_line
from agentls_client import Agent
from agentls_protocol.errors import AgentlsError

MAX_SEARCHED = 100


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Revert what a turn did to files, its commands and sub-agents included, and keep what\n"
        "you changed since. The exit status is 1 if something had to be left alone."
    )
    parser.epilog = "examples:\n  agentls undo --preview\n  agentls undo\n  agentls undo --redo"
    add = parser.add_argument
    add("agent", metavar="AGENT", nargs="?", help="by default the latest with changes to revert")
    add("--turn", metavar="ID", help="this turn, not its latest that changed files")
    add("-n", "--preview", action="store_true", help="print the diff, and change nothing")
    add("--redo", action="store_true", help="apply an undone turn's changes again")
    add_common_flags(parser)


def run(args: Namespace) -> int:
    return Session(args).run(_undo)


async def _undo(session: Session) -> int:
    args = session.args
    verb = "redo" if args.redo else "undo"
    agent = await (session.agent() if args.agent else _latest(session))
    revert = agent.redo if args.redo else agent.undo
    result = await revert(args.turn, preview=args.preview)
    problems = left_alone(result)
    if args.json or result.turn_id is None:
        session.report(result, empty=f"There is nothing to {verb}.")
        return int(bool(problems))
    name = one_line((await agent.info()).name, 60)
    session.err.say((f"turn {result.turn_id} of agent {agent.id}: {name}", "dim"))
    if args.preview:
        session.print_exact(result.diff, diff=True)
    else:
        session.out.show(changed_lines(f"{verb}ne", result.changed))
    session.err.show(problems)
    return int(bool(problems))


async def _latest(session: Session) -> Agent:
    """The agents that only answered questions since are passed over."""
    known = [info for info in await session.client.agents() if not info.parent_id][:MAX_SEARCHED]
    for info in known:
        agent = session.client.agent(info.agent_id)
        revert = agent.redo if session.args.redo else agent.undo
        try:
            if (await revert(session.args.turn, preview=True)).turn_id is not None:
                return agent
        except AgentlsError as error:
            if error.kind != "not_found":  # The named turn is another agent's.
                raise
    if not known:
        raise AgentlsError("not_found", "This workspace has no agents, so nothing is to undo.")
    return session.client.agent(known[0].agent_id)
