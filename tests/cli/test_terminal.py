"""The commands on a terminal."""

import subprocess

import pytest

from tests.support.model_server import Answer, Held, Text, ToolCalls

HOSTILE = "[red]x[/red] [/nope] :smile: \x1b]0;title\x07\x1b[2J\x9b31m\rover\u202e"
SHOWN = r"[red]x[/red] [/nope] :smile: \x1b]0;title\x07\x1b[2J\x9b31m\rover\u202e"
EDIT = ToolCalls.one("create_file", path="a.txt", content="A\nb\nC\n")
CODE = ("run", "--policy", "workspace_only", "go")


@pytest.fixture
def edit(ws, model):
    """The model reads a.txt and proposes two hunks."""
    (ws / "a.txt").write_text("a\nb\nc\n")
    model.play([ToolCalls.one("view_file", path="a.txt"), EDIT, "Finished."])
    return ws / "a.txt"


@pytest.mark.usefixtures("flat_usage")
async def test_text_streams_once_and_leaves_no_progress_behind(terminal, model):
    held = Held(Text(["One\nTw", "o"]), after=1)
    model.play([Answer("Looking.", [("list_dir", {"path": "."})]), held])
    run = terminal("run", "hi")
    await run.see("One\nTw\n")
    held.release()
    assert await run.status() == 0
    assert [run.lines[1], run.lines[2][0], *run.lines[3:5]] == ["Looking.", "✓", "One", "Two"]
    assert run.lines[5].startswith("This run was read_only")
    assert run.lines[-1].startswith("2 requests, 40 tokens, context ")


async def test_a_redirected_answer_is_plain(terminal, model):
    model.play(["The answer."])
    run = terminal("run", "hi", stdout=subprocess.PIPE)
    assert await run.status() == 0
    assert run.process.communicate()[0] == b"The answer.\n"


async def test_approval_by_hunk(terminal, edit):
    run = terminal(*CODE)
    await run.answer("Allow?", "")
    assert (run.colour("-a"), run.colour("+A")) == ("red", "green")
    await run.answer("Allow?", "h", times=2)
    await run.answer("Take this hunk?", "n")
    await run.answer("Take this hunk?", " YES ", times=2)
    assert await run.status() == 0
    assert edit.read_text() == "a\nb\nC\n"


async def test_a_refusal_with_a_comment_is_no_failure(terminal, edit, model):
    run = terminal(*CODE, "--stdin", shell='echo piped | "$@"')
    await run.answer("Allow?", "c")
    await run.answer("Comment:", "Keep it löwer")
    assert await run.status() == 0
    assert "Keep it löwer" in model.requests[-1].results[-1]
    assert edit.read_text() == "a\nb\nc\n"


async def test_what_was_typed_early_approves_nothing(terminal, model, ws):
    model.play([held := Held(EDIT), "Finished."])
    run = terminal(*CODE)
    await model.request(1)
    run.type("y\n")
    await run.until(lambda: b"y\r\n" in run.raw)
    held.release()
    await run.see("Allow?")
    run.type("\x04")
    assert await run.status() == 3
    assert not (ws / "a.txt").exists()


async def test_an_answer_from_elsewhere_ends_the_prompt(terminal, edit, cli, client):
    run = terminal(*CODE)
    await run.see("Allow?")
    [approval] = await client.approvals()
    await cli("approvals", "allow", approval.approval_id)
    assert await run.status() == 0
    assert edit.read_text() == "A\nb\nC\n"


async def test_ctrl_c_at_a_prompt_cancels(terminal, edit, client):
    run = terminal(*CODE)
    await run.see("Allow?")
    run.type("\x03")
    assert await run.status() == 130
    assert await client.approvals() == []
    assert run.lines[-1] == "agentls: The turn was cancelled."


async def test_a_question(terminal, model):
    model.play([ToolCalls.one("ask_question", question="Which?", options=["tea", "milk"]), "Ok."])
    run = terminal("run", "go")
    await run.answer("your own words", "2")
    assert await run.status() == 0
    assert "milk" in model.requests[1].results[0]


async def test_no_text_acts_as_a_control_code_or_markup(terminal, model, client):
    calls = [
        ("create_file", {"path": "a.txt", "content": HOSTILE + "\n"}),
        ("run_command", {"command": f"echo '{HOSTILE}'"}),
    ]
    model.play([Answer(Text.split(HOSTILE, 20), calls), HOSTILE])
    run = terminal("run", "--policy", "workspace_only", HOSTILE)
    await run.answer("Allow?", "y")
    await run.answer("Allow?", "y", times=2)
    assert await run.status() == 0
    assert run.lines.count(SHOWN) == 2 and f"  $ echo '{SHOWN}'" in run.lines
    views = [terminal("agents", *args) for args in ([], ["show", "last"], ["history", "last"])]
    for view in (run, *views):
        assert await view.status() == 0
        assert "[red]x[/red]" in view.text
        assert not any(code.encode() in view.raw for code in ("\x1b]", "\x1b[2J", "\x9b", "\u202e"))


async def test_reviewing_what_waits(terminal, client, edit):
    agent = await client.create(policy="workspace_only", name="Shouter")
    turn = agent.prompt("go")
    async for event in turn:
        if event.type == "approval.requested":
            break
    review = terminal("approvals", "review")
    await review.answer("Allow?", "w")
    assert await review.status() == 0
    assert "[Shouter]" in review.text
    assert (await turn).status == "completed"
    assert edit.read_text() == "A\nb\nC\n"


async def test_trust_asks_first(terminal, cli, profile):
    profile("mine", "policy: workspace_only\n")
    for typed, status in (("n", 1), ("y", 0)):
        trust = terminal("trust")
        await trust.answer("Trust it?", typed)
        assert "workspace_only" in trust.text
        assert await trust.status() == status
    await cli("trust", "--revoke")
    assert "is not trusted" in (await cli("trust", "--status", status=1)).stdout
