"""Commands under the real Seatbelt, through the daemon."""

from tests.support.judged_calls import MARKER, Agent
from tests.support.steps import write


async def test_the_trial_passes(editor):
    checks = {check["name"]: check for check in (await editor.call("daemon/doctor"))["checks"]}
    assert checks["sandbox"]["status"] == "ok", checks["sandbox"]


async def test_a_command_works_inside_and_reaches_nothing_else(editor, model, ws, out):
    write(ws, {".env": f"KEY={MARKER}"})
    write(out, {"private": MARKER})
    agent = await Agent.create(editor, model)
    assert (await agent.run('echo a > a && echo b > "$TMPDIR/b" && git status')).status == "ok"
    tried = await agent.run(f"cat .env .ENV {out}/private; touch {out}/new .git/new .agentls")
    assert MARKER not in tried.output and "Operation not permitted" in tried.output
    assert (ws / "a").exists()
    assert not any(path.exists() for path in (out / "new", ws / ".git/new", ws / ".agentls"))


async def test_a_command_sees_an_edit_that_was_only_in_the_buffer(editor, model, ws):
    write(ws, {"a.txt": "old\n"})
    await editor.open("a.txt", "old\n")
    agent = await Agent.create(editor, model)
    await agent.call("view_file", path="a.txt")
    await agent.call("edit_file", "allow", path="a.txt", old="old", new="new")
    assert (await agent.run("cat a.txt")).output.startswith("new")


async def test_a_secret_is_one_in_any_case(editor, model, ws):
    write(ws, {".env": f"KEY={MARKER}"})
    agent = await Agent.create(editor, model)
    assert await agent.verdict("view_file", path=".ENV") != "run"
