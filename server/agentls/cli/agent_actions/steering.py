"""Directing an agent's turns."""

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.inputs import message
from agentls.cli.session import Session
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import one_line
from agentls.cli.turn.driver import Driver
from agentls.cli.turn.flags import add_progress_flags
from agentls.cli.turn.unsent import hand_back_queue
from agentls_client import Agent
from agentls_protocol import methods
from agentls_protocol.content import TextBlock
from agentls_protocol.control import Queued
from agentls_protocol.errors import AgentlsError

actions = Actions()
TEXT = arg("text", metavar="TEXT", help="`-` reads it from stdin")


@actions.add(
    "steer", "Add a message after the current tool round", "last 'Leave the tests'", AGENT, TEXT
)
async def steer(session: Session) -> None:
    agent = await session.agent()
    await _queued(session, agent, await agent.steer(message(session.args.text)))


@actions.add(
    "follow-up", "Add a message where the turn would end", "last 'Then the docs'", AGENT, TEXT
)
async def follow_up(session: Session) -> None:
    agent = await session.agent()
    await _queued(session, agent, await agent.follow_up(message(session.args.text)))


async def _queued(session: Session, agent: Agent, item: Queued) -> None:
    session.report(item, [[item.item_id]])
    if not session.args.json and (await agent.info()).status == "idle":
        session.err.say("The agent is idle, so this waits for its next turn.")


@actions.add(
    "queue",
    "List, change or drop the waiting steers and follow-ups",
    "last --remove ITEM",
    AGENT,
    arg("--edit", nargs=2, metavar=("ITEM", "TEXT"), help="replace an item's text"),
    arg("--remove", metavar="ITEM", action="append", default=[], help="drop an item; repeatable"),
)
async def queue(session: Session) -> None:
    agent, args = await session.agent(), session.args
    if args.edit:
        item_id, text = args.edit[0], message(args.edit[1])
        attached = [one.block for one in (await agent.hold_queued(item_id)).attachments]
        await agent.edit_queued(item_id, [TextBlock(text=text), *attached])
    for item_id in args.remove:
        await agent.remove_queued(item_id)
    waiting = await agent.call(methods.QUEUE_LIST)
    rows: list[Line] = [
        [(item.item_id, "cyan"), item.kind.replace("_", "-"), _summary(item)]
        for item in waiting.items
    ]
    session.report_table(waiting, ("ITEM", "KIND", "TEXT"), rows, "Nothing is queued.")


def _summary(item: Queued) -> str:
    return " + ".join([one_line(item.text), *map(one_line, item.attachments or ())])


@actions.add(
    "cancel",
    "End the turn of an agent and its descendants",
    "last --graceful",
    AGENT,
    arg("--graceful", action="store_true", help="let the current round of tool calls finish"),
)
async def cancel(session: Session) -> None:
    agent = await session.agent()
    session.report(await agent.call(methods.AGENT_CANCEL, graceful=session.args.graceful))
    await hand_back_queue(agent, session.err)


@actions.add(
    "resume",
    "Continue an interrupted turn, join a running one, or print the last answer",
    "last --yes",
    AGENT,
    add_progress_flags,
    owns_turns=True,
)
async def resume(session: Session) -> int:
    return await Driver(session, await session.agent()).resume()


@actions.add(
    "retry",
    "Go on from a turn that failed, was cancelled or met a limit",
    "last",
    AGENT,
    add_progress_flags,
    owns_turns=True,
)
async def retry(session: Session) -> int:
    agent = await session.agent()
    await agent.descendants()
    return await Driver(session, agent).follow(agent.retry(team=True))


@actions.add(
    "wait",
    "Wait until an agent is idle",
    "last --team --timeout 600",
    AGENT,
    arg("--team", action="store_true", help="and its descendants too"),
    arg("--timeout", type=float, metavar="S", help="fail after this many seconds"),
)
async def wait(session: Session) -> None:
    agent = await session.agent()
    info = await agent.wait(team=session.args.team, timeout=session.args.timeout)
    session.report(info)
    if info.status == "interrupted":
        raise AgentlsError("conflict", f"It is interrupted: agentls agents resume {agent.id}")
