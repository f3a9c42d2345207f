"""Keeping and reverting at the command line."""

from tests.support.model_server import ToolCalls
from tests.support.programs import require_sandbox


async def test_hunks_and_files_are_kept_reverted_and_taken_back(cli, terminal, model, ws):
    require_sandbox()
    (ws / "f").write_text("a\n-\nb\n-\nc\n")
    edit = ToolCalls.one("edit_file", path="f", old="a\n-\nb\n-\nc", new="A\n-\nB\n-\nC")
    model.play([edit, ToolCalls.one("run_command", command=": > g; seq 500; false"), "Done."])
    progress = (await cli("run", "--mode", "auto", "shout")).stderr
    assert "  500\n  [Exit status 1]" in progress and "  1\n" not in progress

    revision = (await cli("agents", "diff", "last", "--hunks")).stderr.split()[-1]
    for unclear in ((), ("--hunks", "1"), ("f", "--all")):
        await cli("agents", "revert", "last", *unclear, status=2)
    await cli("agents", "revert", "last", "--hunks", "1", "--revision", revision)
    assert (ws / "f").read_text() == "A\n-\nb\n-\nC\n"
    stale = await cli("agents", "keep", "last", "--all", "--revision", revision, status=1)
    assert "no longer those that you saw" in stale.stderr
    await cli("agents", "take-back", "last")
    assert (await cli("agents", "keep", "last", "g")).stdout == "kept g\n"

    run = terminal("agents", "review", "last")
    for times, key in enumerate("srukr", 1):
        await run.answer("This hunk?", key, times=times)
    assert await run.status() == 0
    assert (ws / "f").read_text() == "A\n-\nB\n-\nc\n"
    waiting = (await cli("agents", "diff", "last")).stdout
    assert "+A" in waiting and "+B" not in waiting
    assert "+B" in (await cli("agents", "diff", "last", "--with-kept")).stdout


async def test_forks_have_names_of_their_own_and_words_are_found_in_any_order(editor, model):
    model.play(["Yes."])
    agent = await editor.create(policy="read_only")
    await editor.prompt(agent, "css grid")
    fork = (await editor.call("agent/fork", agentId=agent))["agentId"]
    await editor.call("agent/fork", agentId=fork)
    found = (await editor.call("agent/list", query=" Grid  CSS "))["agents"]
    assert {each["name"] for each in found} == {"css grid", "css grid (fork)", "css grid (fork 2)"}
    assert (await editor.call("agent/list", query="grid table"))["agents"] == []
