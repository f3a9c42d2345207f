"""Review after the fact, and the small things of daily use."""

import pytest

from tests.support.model_server import Held, HttpError, ToolCalls
from tests.support.programs import require_sandbox

pytestmark = pytest.mark.editor


def edit(path, old, new):
    return ToolCalls.one("edit_file", path=path, old=old, new=new)


async def test_hunks_files_and_all_are_kept_or_reverted(nvim, editor, model, ws):
    require_sandbox()
    (ws / "f").write_text("a\n\nb\n\nc\n")
    failing = ToolCalls.one("run_command", command="printf '\\0' > g.bin; : > h; seq 500; false")
    model.play([edit("f", "a\n\nb\n\nc", "A\n\nB\n\nC"), failing, "Done."])
    agent = await editor.create(policy="allow_all")
    await editor.prompt(agent, "Work")
    await nvim.launch("f")
    nvim.command(f"Agent open {agent}")
    await nvim.shows(r"(?s)  500\b.*Exit status 1")
    nvim.command("Agent changes")
    await nvim.shows("Creates an empty file")
    nvim.keys("]cdp")
    await nvim.hides("line 1")
    nvim.keys("do")
    await nvim.has_lines("f", ["A", "", "b", "", "C"])
    await nvim.hides("line 3")
    nvim.keys("u")
    await nvim.shows("line 3")
    nvim.keys("dP")
    await nvim.hides("~ f")
    nvim.keys("gr")
    await nvim.shows("No changes wait")
    assert (ws / "f").read_text() == "A\n\nB\n\nC\n"
    assert not (ws / "g.bin").exists() and not (ws / "h").exists()


async def test_the_prompt_runs_commands_and_answers_requests(nvim, editor, model, ws):
    for name in "fgh":
        (ws / name).write_text("old\n")
    await nvim.launch()
    nvim.command("Agent")
    nvim.keys("/model nonsense:typo<C-s>")
    await nvim.shows("· typo")
    nvim.keys("iHello<C-s>")
    await nvim.shows("nonsense")
    assert (await editor.call("agent/list"))["agents"] == []
    nvim.keys("<Esc><Esc>cc/model default<C-s>")
    await nvim.hides("· typo")

    page = "<html><title>502 Bad Gateway</title></html>"
    gateway = HttpError(502, body=page, headers={"Retry-After": "0"})
    held = Held(edit("f", "old", "new"))
    model.play([gateway, gateway, held, HttpError(400)])
    nvim.keys("iChange it<C-s>")
    await nvim.until(lambda: len(model.requests) == 3, "the third request")
    held.release()
    await nvim.shows("<Esc> ga allow")
    assert nvim.chat.count("Bad Gateway") == 1 and "<html>" not in nvim.chat
    nvim.keys("<Esc>ga")
    await nvim.shows("── failed")
    assert (ws / "f").read_text() == "new\n"
    nvim.command("Agent agents")
    await nvim.shows(r"✗ Change it +failed")

    turns = []
    for name in "gh":
        model.play([edit(name, "old", f"new {name}")], default="Done.")
        agent = await editor.create(profile="code")
        turns.append(editor.start("agent/prompt", agentId=agent, content="Edit"))
        await editor.event("approval.requested", agentId=agent)
    await nvim.shows("2 waiting")
    nvim.command("Agent next")
    await nvim.shows("new g")
    nvim.keys("ga")
    await nvim.holds("vim.fn.getline(1) == 'new h'")
    nvim.keys("ga")
    for turn in turns:
        await turn
    assert (ws / "h").read_text() == "new h\n"


async def test_a_renamed_folder_offers_its_agents(nvim, user, model, ws):
    old = ws.rename(ws.with_name("old"))
    editor = await user.editor(old)
    await editor.create(policy="read_only", name="From before")
    await editor.close()
    old.rename(ws)
    await nvim.launch()
    nvim.command("Agent")
    await nvim.until(lambda: "1 agent. :Agent adopt" in nvim.chat, "the offer")
    nvim.command("Agent adopt")
    await nvim.shows("Brought 1 agent here")
    nvim.command("Agent agents")
    await nvim.shows("From before")
