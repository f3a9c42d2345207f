"""The chat's own slash commands. Any other goes to the daemon, which expands those it knows."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from agentls.cli.agent_actions.reviewing import review_hunks
from agentls.cli.chat.desk import MODES, Desk
from agentls.cli.terminal.dialogue import Dialogue
from agentls.cli.terminal.diffs import diff_lines
from agentls.cli.terminal.file_changes import left_alone, ways_on
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import ago, one_line, spent
from agentls.cli.turn.attachments import attachment
from agentls_protocol import methods
from agentls_protocol.agents import ListParams, Options
from agentls_protocol.changes import UndoResult
from agentls_protocol.errors import AgentlsError

Action = Callable[[Desk, str], Awaitable[None]]
KEYS = {
    "Enter": "Send; during a turn, steer",
    "Ctrl-J": "New line; also Alt-Enter, or \\ and Enter",
    "Esc": "Stop the turn, or leave a question",
    "Shift-Tab": "Next mode",
    "@ and /": "Complete a file or a command, with Tab",
    "↑, Ctrl-R": "Earlier messages",
    "Ctrl-G": "Write in your editor",
    "Ctrl-D": "Quit; a running turn goes on",
}


class Command(NamedTuple):
    summary: str
    action: Action
    asks: bool
    """It may ask the user, so it waits for the floor."""


COMMANDS: dict[str, Command] = {}


def command(name: str, summary: str, *, asks: bool = False) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        COMMANDS[name] = Command(summary, action, asks)
        return action

    return register


@command("help", "List the keys and commands")
async def show_help(desk: Desk, given: str) -> None:
    rows = KEYS | {f"/{name}": each.summary for name, each in COMMANDS.items()}
    desk.screen.show([(f"{name:11}", "cyan"), text] for name, text in rows.items())


@command("new", "Start another conversation")
async def new(desk: Desk, given: str) -> None:
    await desk.open(None)
    desk.screen.show([[], [("A new conversation.", "dim")]])


@command("resume", "Pick an earlier conversation, or search them", asks=True)
async def resume(desk: Desk, given: str) -> None:
    client = desk.session.client
    found = await client.call(methods.AGENT_LIST, ListParams(query=given or None, limit=1000))
    labels = {
        " · ".join(
            [one_line(a.name, 50), ago(a.updated_at), *{a.status} - {"idle"}, a.agent_id]
        ): a.agent_id
        for a in found.agents
        if not a.parent_id
    }
    if not labels:
        raise AgentlsError("not_found", "No earlier conversation was found in this workspace.")
    await desk.open(client.agent(labels[await desk.questions.pick("Resume: ", list(labels))]))


@command("mode", "Choose ask, auto or plan", asks=True)
async def mode(desk: Desk, given: str) -> None:
    chosen = given.lower() or await desk.questions.pick("Mode: ", MODES)
    await desk.configure(Options.model_validate({"mode": chosen}))


@command("model", "Choose this conversation's model", asks=True)
async def model(desk: Desk, given: str) -> None:
    if not given:
        offered = await desk.session.call(methods.MODEL_LIST)
        for problem in offered.problems:
            desk.screen.warn(problem)
        given = await desk.questions.pick("Model: ", [m.name for m in offered.models], free=True)
    await desk.configure(Options(model=given or None))


@command("effort", "Set how much the model reasons; empty for its default")
async def effort(desk: Desk, given: str) -> None:
    await desk.configure(Options.model_validate({"effort": given.lower() or None}))
    desk.screen.say((f"Effort: {given or 'the default'}.", "dim"))


@command("setup", "Set up a provider, a key and a model", asks=True)
async def setup(desk: Desk, given: str) -> None:
    await desk.set_up()


@command("changes", "Keep or revert the agent's changes by hunk", asks=True)
async def changes(desk: Desk, given: str) -> None:
    await review_hunks(desk.session, desk.current.agent, Dialogue(desk.screen, desk.questions))


@command("diff", "Show the changes that wait for review")
async def diff(desk: Desk, given: str) -> None:
    lines = diff_lines((await desk.current.agent.diff()).diff)
    desk.screen.show(lines or [["No changes wait for review."]])


@command("undo", "Revert the last turn's changes to files")
async def undo(desk: Desk, given: str) -> None:
    _report_undo(desk, await desk.current.agent.undo(), redo=False)


@command("redo", "Apply the undone changes again")
async def redo(desk: Desk, given: str) -> None:
    _report_undo(desk, await desk.current.agent.redo(), redo=True)


@command("rewind", "Go back to before a message, to send it anew", asks=True)
async def rewind(desk: Desk, given: str) -> None:
    agent = desk.current.agent
    starts = [e for e in (await agent.snapshot()).events if e["type"] == "turn.started"]
    labels = {f"{n}. {one_line(e['text'], 70)}": e for n, e in enumerate(starts, 1)}
    start = labels[await desk.questions.pick("Back to before: ", [*labels][::-1])]
    files = await desk.questions.pick("The files since: ", ["Keep", "Undo"])
    message = await agent.recall(start["turnId"])
    await agent.rewind(start["parentEntryId"], undo_files=files == "Undo")
    desk.attached = [each.block for each in message.attachments]
    desk.surface.hand_back(message.text)


@command("retry", "Go on from a turn that did not complete")
async def retry(desk: Desk, given: str) -> None:
    agent, interrupted = desk.current.agent, desk.current.info.status == "interrupted"
    await desk.current.start(agent.resume() if interrupted else agent.retry())


@command("later", "Send a message once the turn would end")
async def later(desk: Desk, given: str) -> None:
    await desk.send(_needed(given, "/later MESSAGE"), later=True)


@command("attach", "Add a file, an image or a URL to the next message")
async def attach(desk: Desk, given: str) -> None:
    desk.attached.append(attachment(_needed(given, "/attach PATH").strip("'\"")))


@command("compact", "Summarise the history, to free context")
async def compact(desk: Desk, given: str) -> None:
    await desk.current.agent.compact()


@command("usage", "Show this conversation's tokens and cost")
async def usage(desk: Desk, given: str) -> None:
    desk.screen.say(spent((await desk.current.agent.info()).usage))


@command("rename", "Name this conversation")
async def rename(desk: Desk, given: str) -> None:
    await desk.current.agent.rename(_needed(given, "/rename NAME"))


@command("mcp", "Show each MCP server's state")
async def mcp(desk: Desk, given: str) -> None:
    servers = (await desk.session.call(methods.MCP_LIST)).servers
    lines: list[Line] = [
        [f"{each.name}: {each.state} ", (each.error or "", "red")] for each in servers
    ]
    desk.screen.show(lines or [["There is none. `agentls mcp add` adds one."]])


@command("jobs", "List the background commands, and stop one", asks=True)
async def jobs(desk: Desk, given: str) -> None:
    agent = desk.current.agent
    labels = {
        f"{j.job}. {one_line(j.command, 70)} {' '.join(j.urls)}": j.job for j in await agent.jobs()
    }
    if not labels:
        return desk.screen.say("No job runs.")
    return await agent.stop_job(labels[await desk.questions.pick("Stop (Esc: none): ", [*labels])])


@command("writable", "Let a read-only conversation make changes")
async def writable(desk: Desk, given: str) -> None:
    await desk.current.agent.allow_changes()


@command("trust", "Let this project's configuration take effect", asks=True)
async def trust(desk: Desk, given: str) -> None:
    status = await desk.session.call(methods.TRUST_STATUS)
    if status.state in ("no_config", "trusted"):
        return desk.screen.say("Nothing here waits for your trust.")
    desk.screen.show([[("This project asks for:", "bold")], *([f"  - {a}"] for a in status.asks)])
    if await Dialogue(desk.screen, desk.questions).confirm("Trust it?"):
        await desk.session.call(methods.TRUST_SET, digest=status.digest)
    return await desk.load_defaults()


@command("quit", "Leave; a running turn goes on")
async def leave(desk: Desk, given: str) -> None:
    desk.surface.closed.set()


def _report_undo(desk: Desk, result: UndoResult, *, redo: bool) -> None:
    if not result.changed:  # Otherwise an event tells of it.
        desk.screen.say(result.summary)
    desk.screen.show([*left_alone(result), *ways_on(result, redo=redo)])


def _needed(given: str, usage: str) -> str:
    if not given:
        raise AgentlsError("invalid_params", f"Write it as {usage}.")
    return given
