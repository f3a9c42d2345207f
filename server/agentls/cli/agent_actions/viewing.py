"""Finding agents and reading what they did."""

import asyncio
import shlex

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.inputs import words
from agentls.cli.session import Session, first_of
from agentls.cli.terminal.agent_tree import HEAD, NUMBERS, agent_rows
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import counted, fullness, one_line, spent
from agentls.cli.terminal.transcript import Transcript, status_span
from agentls.workspace.disk.paths import uri_to_path
from agentls_client.events import parse_event
from agentls_protocol import methods
from agentls_protocol.agents import AgentChanged, Agents, Snapshot
from agentls_protocol.errors import AgentlsError

actions = Actions()
LISTING = (
    arg("--archived", action="store_true", help="the archived ones, in place of the others"),
    arg("--limit", type=int, default=50, metavar="N", help="at most this many (50; up to 1000)"),
    arg("--offset", type=int, default=0, metavar="N", help="leave out the latest N"),
)


@actions.add("list", "List this workspace's agents, the latest first", "--archived", *LISTING)
@actions.add(
    "search",
    "Find agents by text in their names, prompts and answers",
    "'race condition'",
    arg("query", metavar="TEXT", type=words),
    *LISTING,
)
async def list_agents(session: Session) -> None:
    args = session.args
    found = await session.call(
        methods.AGENT_LIST,
        query=getattr(args, "query", None),
        archived=args.archived,
        limit=args.limit,
        offset=args.offset,
    )
    session.report_table(found, HEAD, agent_rows(found.agents), "No agents.", NUMBERS)
    if found.more and not args.json:
        session.err.say((f"There are more: --offset {args.offset + args.limit}", "dim"))
    for gone in [] if args.json else found.left_behind or []:
        old, agents = str(uri_to_path(gone.workspace)), counted(gone.agents, "agent")
        session.err.say(f"{old} is gone, and has {agents}. If that folder is now this one:")
        session.err.say(("  " + shlex.join(["agentls", "agents", "adopt", old]), "cyan"))


@actions.add("tree", "Show an agent with its sub-agents and teammates", "last", AGENT)
async def tree(session: Session) -> None:
    agent = await session.agent()
    family = [await agent.info(), *await agent.descendants()]
    session.report_table(Agents(agents=family), HEAD, agent_rows(family), "", NUMBERS)


@actions.add(
    "show",
    "Print a conversation",
    "last --turns 3",
    AGENT,
    arg("--turns", type=int, default=50, metavar="N", help="the latest N turns (50)"),
)
async def show(session: Session) -> None:
    snapshot = await (await session.agent()).snapshot(session.args.turns)
    if session.args.json:
        session.report(snapshot)
    else:
        _draw(session, snapshot).flush()


@actions.add(
    "follow",
    "Print an agent's events as they come, until Ctrl-C",
    "last --until-idle",
    AGENT,
    arg("--after", type=int, metavar="SEQ", help="start after this event, not at the last turn"),
    arg("--until-idle", action="store_true", help="end once it and its descendants are idle"),
)
async def follow(session: Session) -> None:
    args, screen = session.args, session.out
    agent = await session.agent()
    snapshot = await agent.snapshot(1)
    if args.after is not None:
        snapshot.events, snapshot.seq = [], args.after
    if args.json:
        for past in snapshot.events:
            session.print_json(past)
    transcript = None if args.json else _draw(session, snapshot)
    deleted = session.client.spawn(_until_deleted(session, agent.id), report=False)

    def show_step(change: AgentChanged) -> None:
        if change.agent.agent_id == agent.id:
            screen.set_footer([], change.agent.step)

    async def read() -> None:
        async for event in agent.events(snapshot.seq, until_idle=args.until_idle):
            if transcript:
                transcript.add(event)
            else:
                session.print_json(event.to_json())

    if transcript is None:
        return await first_of(read(), deleted, session.until_stopped())
    session.client.on(methods.AGENT_CHANGED, show_step)
    show_step(AgentChanged(agent=snapshot.agent))
    with screen.live():
        try:
            return await first_of(read(), deleted, session.until_stopped())
        finally:
            transcript.flush()


async def _until_deleted(session: Session, agent_id: str) -> None:
    gone = asyncio.Event()

    def changed(change: AgentChanged) -> None:
        if change.deleted and change.agent.agent_id == agent_id:
            gone.set()

    session.client.on(methods.AGENT_CHANGED, changed)
    await gone.wait()
    raise AgentlsError("not_found", "The agent was deleted.")


def _draw(session: Session, snapshot: Snapshot) -> Transcript:
    info = snapshot.agent
    facts = [
        info.profile,
        info.policy,
        *{info.mode} - {"ask"},
        info.model or "no model yet",
        spent(info.usage),
    ]
    facts += [fullness(info.context)] if info.context else []
    head: list[Line] = [
        [(info.agent_id, "cyan"), "  ", status_span(info.status), "  ", one_line(info.name)],
        [(" · ".join(dict.fromkeys(facts)), "dim")],
    ]
    if snapshot.earlier_turns:
        head.append([(f"({counted(snapshot.earlier_turns, 'earlier turn')})", "dim")])
    session.out.show([*head, []])
    transcript = Transcript(session.out, info.agent_id, text=True, whole=True)
    for event in snapshot.events:
        transcript.add(parse_event(event))
    return transcript
