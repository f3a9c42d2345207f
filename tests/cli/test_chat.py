"""The chat, in tmux at 60 columns."""

import json
import re
import shlex
import stat

import pytest

from tests.support.model_server import Answer, Held, HttpError, Text, ToolCalls
from tests.support.terminal import Terminal
from tests.support.user import AGENTLS

pytestmark = pytest.mark.editor

KEY = "made-up-7f3a9c1e5b2d"
LOOK = ToolCalls.one("view_file", path="a.txt")
EDIT = ToolCalls.one("create_file", path="a.txt", content="A\nb\nC\n")
PING = ToolCalls.one("ping", word="hello")


class Chat(Terminal):
    def open(self, *args, **env):
        self._env |= env
        line = f"{shlex.join([AGENTLS, *args])}; echo status $?; exec sh"
        self._run("new-session", "-d", "-x", "60", "-y", "30", line)

    @property
    def scrollback(self):
        return self._run("capture-pane", "-p", "-J", "-S", "-")

    async def answer(self, question, text):
        """Once the question stands in the input, below the rule."""
        await self.shows(f"^─+\n{re.escape(question)}")
        self.enter(text)

    async def is_idle(self):
        await self.until(lambda: "Esc stops" not in self.screen, "the turn's end")


@pytest.fixture
def chats(ws, tmp_path):
    opened = []
    (ws / "a.txt").write_text("a\nb\nc\n")

    def start(user, *args, **env):
        opened.append(chat := Chat(user, ws, tmp_path))
        chat.open(*args, **env)
        return chat

    yield start
    for chat in opened:
        chat.close()


async def test_from_an_empty_home_to_a_resumed_conversation(chats, own_user, model, ws):
    for name in ("AGENTLS_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        del own_user.env[name]
    held = Held(LOOK)
    model.play([HttpError(401, "Wrong key"), PING, held, EDIT, "# Done\n\nIt **shouts**."])
    chat = chats(own_user)
    for key in ("mistyped", KEY):
        await chat.answer("Provider:", "another")
        await chat.answer("Base URL:", f"{model.url}/v1")
        await chat.answer("Key", key)
        await chat.answer("Model:", "")
        if key != KEY:
            await chat.shows("Wrong key")
            assert not (own_user.config_dir / "config.yaml").exists()
            await chat.answer("What now?", "again")
    await chat.shows("^ask · scripted")
    [keys] = own_user.home.rglob("keys.json")
    assert stat.S_IMODE(keys.stat().st_mode) == 0o600

    chat.type("Shout in @a.t")
    await chat.shows(r"^ +a\.txt")
    chat.press("Tab", "Enter", "Enter")
    asked = await model.request(3)
    assert asked.headers["Authorization"] == f"Bearer {KEY}" and "a.txt" in asked.prompts[-1]
    chat.enter("Leave b alone")
    await chat.shows("queued: Leave b alone")
    held.release()
    await chat.answer("Allow?", "h")
    assert model.requests[3].prompts[-1] == "Leave b alone"
    await chat.answer("Take this hunk?", "n")
    await chat.shows("Hunk 2 of 2")
    await chat.answer("Take this hunk?", "y")
    await chat.shows(r"^Done\n\nIt shouts\.\n1 file changed\n  a\.txt \+1 -1")
    await chat.shows("^ask · .*context")
    assert (ws / "a.txt").read_text() == "a\nb\nC\n"

    for command, text in (("/undo", "a\nb\nc\n"), ("/redo", "a\nb\nC\n")):
        chat.enter(command)
        await chat.saved("a.txt", text)
    chat.enter("/changes")
    await chat.answer("This hunk?", "r")
    await chat.saved("a.txt", "a\nb\nc\n")
    await chat.shows("^›$")
    chat.press("C-d")
    await chat.shows("status 0")
    assert KEY not in chat.scrollback
    assert [
        p for p in own_user.home.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()
    ] == [keys]

    model.play(["Welcome back."])
    chat.enter(f"clear; {AGENTLS} chat --resume")
    await chat.answer("Resume:", "shout")
    await chat.shows("It shouts")
    chat.press("Up")
    await chat.shows("^› /changes")
    chat.press("C-c")
    chat.enter("Again")
    await chat.shows("Welcome back")
    assert "Leave b alone" in model.requests[-1].prompts


async def test_plans_questions_modes_and_stopping_without_colour(chats, user, model, ws):
    steps = [
        {"step": "Read it", "status": "completed"},
        {"step": "Say it", "status": "in_progress"},
    ]
    question = ToolCalls.one("ask_question", question="Which?", options=["tea", "milk"])
    working = Answer("", [("update_plan", {"plan": steps}), ("run_command", {"command": "seq 9"})])
    model.play([question, "First read it.", working, Held(Text(["Half a", " line"]), after=1)])
    chat = chats(user, "chat", NO_COLOR="1")
    await chat.shows("^ask · ")
    chat.press("BTab", "BTab")
    await chat.shows("^plan · ")
    chat.type("\x1b[200~one\rtwo\x1b[201~")
    chat.press("C-j")
    chat.enter("three")
    await chat.answer("A number", "2")
    await chat.answer("Carry it out?", "a")
    assert "one\ntwo\nthree" in model.requests[0].prompts[0]
    assert "milk" in model.requests[1].results[0]
    await chat.shows(r"^  9\n(.*\n)*Half a\n  ✓ Read it\n  ▸ Say it\n(.*\n)*auto · ")
    assert not re.search(
        r"\x1b\[[\d;]*[349]\d[m;]",
        chat._run("capture-pane", "-pe").replace("[39m", "").replace("[49m", ""),
    )

    chat.enter("/attach a.txt")
    await chat.shows("1 attached")
    chat.enter("Too late")
    await chat.shows("queued: Too late")
    await chat.until(lambda: "1 attached" not in chat.screen, "the file to go with it")
    chat.press("Escape")
    await chat.shows(r"^cancelled(.*\n)+─+\n› Too late")
    await chat.shows("1 attached")
    chat.press("C-c")
    chat.enter("/mode sideways")
    await chat.shows("✗ mode")
    chat.type("/in")
    await chat.shows("/init")


async def test_the_same_agent_is_open_in_another_client(chats, user, client, model, ws):
    hostile = "`\x1b]0;x\x07` Vec<T> __init__.py [red]x"
    lines = "".join(f"line {number}\n" for number in range(500))
    table = "| a | bb |\n|---|---|\n| ccc | d |\n"
    model.play([LOOK, held := Held(EDIT), Text.split(f"{lines}{table}{hostile}", 200)])
    agent = await client.create(policy="workspace_only", name="Shared")
    chat = chats(user, "chat", "--resume", "Shared")
    await chat.shows("^ask · ")
    turn = agent.prompt("From the editor")
    await chat.shows("› From the editor")
    chat.type("y")
    await chat.shows("^› y")
    held.release()
    await chat.shows("A question waits")
    chat.press("BSpace")
    await chat.shows(r"^Allow\?")
    [approval] = await client.approvals()
    await client.respond(approval.approval_id, True)
    assert (await turn).status == "completed"
    await chat.shows("1 file changed")
    shown = "\n".join(line.rstrip() for line in chat.scrollback.split("\n"))
    assert (
        f"{lines}a   │ bb\n────┼───\nccc │ d\n\\x1b]0;x\\x07 Vec<T> __init__.py [red]x\n" in shown
    )
    assert shown.count("line 499") == 1 and "settled elsewhere" in shown


async def test_the_chat_needs_a_terminal(cli):
    assert "agentls run" in (await cli("chat", status=2)).stderr
    assert json.loads((await cli("agents", "--json")).stdout)["agents"] == []


async def test_run_shows_the_end_of_a_command_and_the_files_changed(cli, model, sandbox):
    model.play([ToolCalls.one("run_command", command="seq 20 | tee n.txt"), "Done."])
    done = await cli("run", "--mode", "auto", "go")
    assert done.stdout == "Done.\n" and "\n  15\n" not in done.stderr
    assert "\n  20\n" in done.stderr and "1 file changed\n  n.txt new +20 -0\n" in done.stderr
