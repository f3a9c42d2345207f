"""Reviewing a draft and resolving its conflicts at the command line."""

import pytest

from tests.support.model_server import ToolCalls


def edit(path, old, new):
    return ToolCalls.one("edit_file", path=path, old=old, new=new)


@pytest.fixture
async def drafted(cli, model, ws):
    (ws / "f").write_text("a\n-\nb\n")
    (ws / "empty").write_text("")
    model.play([edit("f", "a\n-\nb", "A\n-\nB"), "Drafted."])
    await cli("run", "--draft", "shout")
    return ws / "f"


async def test_only_the_hunks_that_were_printed_are_merged(cli, terminal, model, drafted, ws):
    revision = (await cli("agents", "diff", "last", "--hunks")).stderr.split()[-1]
    model.play([ToolCalls.one("delete_file", path="empty"), "Deleted."])
    await cli("run", "--resume", "last", "more")
    for flags in (("--hunks", "0"), ("--revision", revision)):
        assert "Review it again" in (await cli("agents", "merge", "last", *flags, status=1)).stderr

    run = terminal("agents", "merge", "last", "--pick")
    await run.see("Deletes an empty file")
    for times, key in enumerate("nyc", 1):
        await run.answer("Take this hunk?", key, times=times)
    await run.answer("Comment:", "Keep b small")
    assert await run.status() == 0
    assert (drafted.read_text(), (ws / "empty").exists()) == ("A\n-\nb\n", True)
    model.play(["Noted."])
    await cli("run", "--resume", "last", "go on")
    assert "Keep b small" in str(model.requests[-1].body)


async def test_a_conflict_is_shown_and_resolved(cli, model, drafted):
    drafted.write_text("mine\n-\nb\n")
    assert "agents resolve" in (await cli("agents", "merge", "last", status=1)).stderr
    assert "-mine\n+A\n" in (await cli("agents", "resolve", "last", status=1)).stdout
    model.play([ToolCalls.one("run_command", command="sed -i '/^[<=>]/d' f"), "Combined."])
    await cli("agents", "resolve", "last", "--by-agent", "--yes")
    drafted.write_text("mine\n-\nmine too\n")
    await cli("agents", "resolve", "last", "--take", "draft")
    assert drafted.read_text() == "mine\nA\n-\nB\n"
