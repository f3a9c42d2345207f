"""Commands see the agent's edits, and buffers see the commands'."""

import pytest

from tests.support.file_calls import PAUSE, Driver, edit, run, view
from tests.support.steps import write

IN_PLACE = """python -c "p='f'; t=open(p).read(); open(p,'w').write(t.replace('x=1','x = 1'))" """
BY_RENAME = "sed -i 's/x=1/x = 1/' f"


async def test_e14_a_command_sees_the_edit(any_agent, ws):
    write(ws, {"f": "old\n"})
    await any_agent.editor.open("f")
    _, printed = await any_agent.turn(edit("f", "old", "new"), run("cat f"))
    assert printed == "new"
    assert any_agent.editor.buffers["f"] == "new\n"
    native = bool(any_agent.editor.received("editor/save"))
    assert (ws / "f").read_text() == ("new\n" if native else "old\n")
    assert any_agent.result.get("unsaved") == (None if native else ["f"])


@pytest.mark.parametrize("unsandboxed", [False, True])
async def test_e14_the_users_own_text_is_never_saved(agent, editor, ws, unsandboxed):
    write(ws, {"f": "old\nrest\n"})
    await editor.open("f")
    await editor.type("f", "old\nrest\nmine\n")
    command = "run_command", {"command": "cat f", "unsandboxed": unsandboxed}
    _, printed = await agent.turn(edit("f", "old", "new"), command)
    assert printed.startswith("new\nrest")
    assert "mine" not in (ws / "f").read_text()
    assert editor.buffers["f"] == "new\nrest\nmine\n"


async def test_a_command_that_cannot_replace_a_mounted_file_works_when_run_again(plain_agent, ws):
    write(ws, {"f": "old x=1\n", "format.sh": BY_RENAME})
    await plain_agent.editor.open("f")
    script = run("sh format.sh")
    _, first, _ = await plain_agent.turn(edit("f", "old", "new"), script, script)
    assert "run it again" in first
    assert plain_agent.editor.buffers["f"] == (ws / "f").read_text() == "new x = 1\n"


async def test_a_commands_change_reaches_clean_and_dirty_buffers(any_agent, ws):
    editor = any_agent.editor
    write(ws, dict.fromkeys(["clean", "dirty", "clash"], "a\nb\n"))
    for name, text in [("clean", "a\nb\n"), ("dirty", "a\nb\nmine\n"), ("clash", "a mine\nb\n")]:
        await editor.open(name)
        if name != "clean":
            await editor.type(name, text)
    told, seen = await any_agent.turn(run("sed -i s/a/A/ clean dirty clash"), view("dirty"))
    assert editor.buffers["clean"] == "A\nb\n"
    assert editor.buffers["dirty"] == "A\nb\nmine\n"
    assert editor.buffers["clash"] == "a mine\nb\n"
    assert "changed clash on disk" in told
    assert "mine" in seen
    assert (ws / "dirty").read_text() == "A\nb\n"


@pytest.mark.parametrize("formatter", [IN_PLACE, BY_RENAME], ids=["in place", "by rename"])
@pytest.mark.parametrize("saves", [False, True], ids=["typing", "saving"])
async def test_undo_removes_an_edit_and_a_formatter_but_not_the_user(
    any_agent, ws, formatter, saves
):
    editor = any_agent.editor
    write(ws, {"f": "name\n\nx=1\n\nend\n"})
    await editor.open("f")
    await any_agent.pause_in(f"{PAUSE}; {formatter}", edit("f", "name", "renamed"))
    await editor.type("f", editor.buffers["f"] + "mine\n")
    if saves:
        await editor.save("f")
    await any_agent.resume()
    assert editor.buffers["f"] == "renamed\n\nx = 1\n\nend\nmine\n"
    result = await any_agent.undo()
    assert (result["changed"], result["conflicts"], result["unclear"]) == (["f"], [], [])
    assert editor.buffers["f"] == "name\n\nx=1\n\nend\nmine\n"
    if saves:
        assert (ws / "f").read_text() == editor.buffers["f"]
    else:
        assert "mine" not in (ws / "f").read_text()


async def test_the_formatter_scenario_on_a_closed_file(agent, ws):
    write(ws, {"f": "name\n\nx=1\n\nend\n"})
    await agent.turn(edit("f", "name", "renamed"), run(BY_RENAME))
    write(ws, {"f": (ws / "f").read_text() + "mine\n"})
    await agent.undo()
    assert (ws / "f").read_text() == "name\n\nx=1\n\nend\nmine\n"


@pytest.mark.parametrize("command", ["echo new > f", ": > f", "head -n1 f > g; cat g > f"])
async def test_a_command_cannot_overwrite_unsaved_typing(any_agent, ws, command):
    write(ws, {"f": "a\nb\n"})
    await any_agent.editor.open("f")
    await any_agent.editor.type("f", "a\nb\nmine\n")
    assert "dropped" in await any_agent.run(command)
    assert any_agent.editor.buffers["f"] == "a\nb\nmine\n"
    assert (ws / "f").read_text() == "a\nb\n"


async def test_a_formatter_may_space_unsaved_typing(agent, editor, ws):
    write(ws, {"f": "a\n"})
    await editor.open("f")
    await editor.type("f", "a\nx=1\n")
    await agent.run(IN_PLACE)
    assert editor.buffers["f"] == "a\nx = 1\n"


@pytest.mark.parametrize("command", ["rm -f other", "true"])
async def test_an_edit_that_the_user_took_back_never_reaches_the_disk(plain_agent, ws, command):
    write(ws, {"f": "a\n\nb\n\nc\n"})
    await plain_agent.editor.open("f")
    await plain_agent.turn(edit("f", "a", "rejected"), edit("f", "b", "kept"))
    await plain_agent.editor.type("f", "a\n\nkept\n\nc\nmine\n")
    await plain_agent.run(command, unsandboxed=command == "true")
    assert (ws / "f").read_text() == "a\n\nkept\n\nc\n"
    assert plain_agent.editor.buffers["f"] == "a\n\nkept\n\nc\nmine\n"


async def test_a_drafts_first_copy_of_a_large_workspace_is_shown(editor, model, ws):
    write(ws, {f"d/{number}": "" for number in range(1000)})
    agent = await Driver.create(editor, model, draft=True)
    await agent.turn(run("true"), run("true"))
    steps = [p["value"].get("message", "") for p in editor.progress]
    [copying] = [n for n, step in enumerate(steps) if "Copying 1,000 files" in step]
    assert "Run true" in steps[copying + 1]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
async def test_e4_a_command_finds_the_real_bytes_of_an_open_file(agent, editor, ws, encoding):
    write(ws, dict.fromkeys(["f", "twin"], "café\n".encode(encoding)))
    await editor.open("f", "café\n")
    assert await agent.run("cmp f twin") == "(no output)"
