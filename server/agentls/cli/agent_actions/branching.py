"""An agent's history: its tree, its copies and its summary."""

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.inputs import read_text
from agentls.cli.session import Session
from agentls.cli.terminal.file_changes import changed_lines, left_alone, ways_on
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import one_line
from agentls.cli.turn.flags import add_recipe_flags
from agentls_protocol import methods
from agentls_protocol.framing import MAX_MESSAGE_BYTES

actions = Actions()
NEW_ID = arg("--id", help="the new agent's id")


@actions.add("history", "List the entries of every branch; * marks the current one", "last", AGENT)
async def history(session: Session) -> None:
    found = await (await session.agent()).history()
    parents = {entry.entry_id: entry.parent_id for entry in found.entries}
    current, entry_id = set(), found.head
    while entry_id:
        current.add(entry_id)
        entry_id = parents.get(entry_id)
    rows: list[Line] = [
        [
            ("*" if entry.entry_id in current else "", "green"),
            (str(entry.entry_id), "cyan"),
            (str(entry.parent_id or 0), "dim"),
            entry.kind,
            (one_line(entry.text) or "(no text)", "" if entry.entry_id in current else "dim"),
        ]
        for entry in found.entries
    ]
    head = ("", "ENTRY", "AFTER", "KIND", "TEXT")
    session.report_table(found, head, rows, "The history is empty.", ("ENTRY", "AFTER"))


@actions.add(
    "rewind",
    "Continue from another entry; nothing is deleted",
    "last 4 --undo-files",
    AGENT,
    arg("entry", metavar="ENTRY", type=int, help="from `history`; 0 for the start"),
    arg("--undo-files", action="store_true", help="also undo the turns that are left behind"),
)
async def rewind(session: Session) -> int:
    args = session.args
    result = await (await session.agent()).rewind(args.entry, undo_files=args.undo_files)
    changed = [line for undone in result.undone for line in changed_lines("undone", undone.changed)]
    problems = [line for undone in result.undone for line in left_alone(undone)]
    session.report(result, [[f"It continues from entry {args.entry}."], *changed, *problems])
    if not args.json:
        session.err.show([line for undone in result.undone for line in ways_on(undone)])
    return int(bool(problems))


@actions.add(
    "fork",
    "Copy a branch into a new agent, and print its id",
    "last --at 4",
    AGENT,
    arg("--at", metavar="ENTRY", type=int, help="up to this entry, not the current one"),
    NEW_ID,
)
async def fork(session: Session) -> None:
    agent, args = await session.agent(), session.args
    created = await agent.call(methods.AGENT_FORK, entry_id=args.at, new_agent_id=args.id)
    session.report(created, [[created.agent_id]])


@actions.add(
    "export",
    "Print a conversation as JSON, which `import` reads, or as Markdown",
    "last > chat.json",
    AGENT,
    arg("--format", type=str.lower, choices=["json", "markdown"], default="json"),
)
async def export(session: Session) -> None:
    text = await (await session.agent()).export(session.args.format)
    session.print_exact(text.removesuffix("\n") + "\n")


@actions.add(
    "import",
    "Make an agent from exported JSON, and print its id",
    "chat.json --policy workspace-only",
    arg("file", metavar="FILE", help="`-` reads stdin"),
    NEW_ID,
    add_recipe_flags,
)
async def import_(session: Session) -> None:
    args = session.args
    created = await session.call(
        methods.AGENT_IMPORT,
        text=read_text(args.file, MAX_MESSAGE_BYTES),
        agent_id=args.id,
        policy=args.policy,
        profile=args.profile,
    )
    session.report(created, [[created.agent_id]])


@actions.add("compact", "Summarise the history that the model is sent", "last", AGENT)
async def compact(session: Session) -> None:
    done = await (await session.agent()).compact()
    session.report(done, [[f"From {done.tokens_before:,} to {done.tokens_after:,} tokens."]])
