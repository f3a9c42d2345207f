"""What is typed or piped while `agentls run` works is used, or the user is told."""

import asyncio
import json
import sqlite3
from contextlib import closing

from tests.support.model_server import Held, ToolCalls

LOOK = ToolCalls.one("list_dir", path=".")
THEN_A_SHELL = '"$@"; echo ready; read line; echo "the shell got <$line>"'


async def test_typing_steers_and_never_reaches_the_shell(terminal, model):
    model.play([first := Held(LOOK), last := Held("Done.")])
    run = terminal("run", "go", shell=THEN_A_SHELL)
    await model.request(1)
    run.type("wrong\x15touch only the docs\x17teß\x7f\x1b[Dsts please")
    await run.see("> touch only the tests please")
    run.type("\n")
    await run.see("queued: touch only the tests please")
    first.release()
    assert (await model.request(2)).prompts[-1] == "touch only the tests please"

    run.type("rm -rf half")
    await run.see("> rm -rf half")
    last.release()
    await run.answer("ready", "")
    assert await run.status() == 0 and run.echoes
    assert "before you sent: rm -rf half" in run.text and "the shell got <>" in run.text


async def test_typing_steers_in_a_pipeline_too(terminal, model):
    model.play([held := Held(LOOK), "Done."])
    run = terminal("run", "-q", "go", shell=THEN_A_SHELL.replace('"$@"', '"$@" | cat'))
    await model.request(1)
    run.type("be brief\nunfinished")
    await run.see("queued: be brief")
    held.release()
    await run.answer("ready", "")
    assert await run.status() == 0 and "the shell got <>" in run.text
    assert model.requests[1].prompts[-1] == "be brief"


async def test_a_background_job_leaves_the_terminal_alone(terminal, model):
    model.play([held := Held("Done.")])
    shell = 'set -m; "$@" & read line; echo "the shell got <$line>"; wait $!'
    run = terminal("run", "-q", "go", shell=shell)
    await model.request(1)
    run.type("mine\n")
    await run.see("the shell got <mine>")
    held.release()
    assert await run.status() == 0 and "Done." in run.text


async def test_a_pipe_that_is_not_read_is_pointed_out(cli, user, ws, model):
    model.play([], default="Fine.")
    assert "--stdin" in (await cli("run", "-q", "explain", input="Traceback")).stderr
    assert "--stdin" not in (await cli("run", "explain")).stderr
    (ws / "log").write_text("Traceback")
    with (ws / "log").open() as file:
        runs = [await user.spawn("run", "explain", cwd=ws, **how) for how in ({"stdin": file}, {})]
        for run in runs:  # The second one's pipe stays open and idle.
            assert b"--stdin" in await asyncio.wait_for(run.stderr.read(), 30)
            assert await run.wait() == 0


async def test_the_oldest_of_many_agents_is_found(cli, client, user):
    oldest = await client.create(policy="read_only", name="Ancient")
    with closing(sqlite3.connect(user.config_dir / "state/agents.db")) as db, db:
        db.executemany(
            "INSERT INTO agents (id, workspace, updated_at, progress, spec) SELECT id || ?1,"
            " workspace, updated_at + ?1, progress, json_set(spec, '$.name', ?1 || '',"
            " '$.trigger', 'often') FROM agents WHERE id = ?2",
            [(n, oldest.id) for n in range(1, 1300)],
        )
    assert len(await client.agents()) == 1300
    for name in ("ancient", "last"):
        shown = json.loads((await cli("agents", "show", name, "--json")).stdout)
        assert shown["agent"]["agentId"] == oldest.id
