"""A command gains nothing from a link, from another command's proxy, or from the daemon's death."""

import os

import pytest

from tests.support.judged_calls import Agent
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")
WAIT = "echo ready; sleep 300"


async def test_no_link_stands_in_for_a_folder_above_a_barred_path(agent, ws):
    paths = ["deploy/keys/**", "apps/*/key", "**/certs/*.pem", "{one/a,two/b}/c", "*.lock"]
    it = await agent(rules=[{"deny": "edit_file", "path": path} for path in paths])
    barred = ["deploy", "apps/web", "src/certs", "two", ".vscode", ".config/mise", ".claude"]
    plain = ["latest", "src/lib", ".config/other", "deploy2"]
    tries = "; ".join(
        f"ln -s $PWD/a {name}; ln -P link {name}; cp -P link b; mv -T b {name}" for name in barred
    )
    call = await it.run(
        f"mkdir -p a apps src .config box; ln -s $PWD/a link; {tries}; "
        "ln -s ../a box/web; rmdir apps; mv box apps; "
        + "; ".join(f"ln -s $PWD/a {name}" for name in plain)
    )
    assert "to ask the user" in call.output
    assert not [name for name in barred if os.path.lexists(ws / name)]
    assert not list(ws.rglob("*-unapproved")), "they were there while the command ran"
    assert all((ws / name).is_symlink() for name in plain)


async def test_a_command_cannot_use_a_jobs_proxy(agent, site):
    it, url = await agent(mode="auto"), site.serve("/", "rows")
    fetch = f"curl -s --noproxy '' {url}"
    job = f"echo ${{http_proxy##*:}} > port; until [ -e go ]; do sleep 0.05; done; {fetch} > a"
    await it.run(f"{job}; mv a b; sleep 300", background=True)
    assert (await it.run("touch go; until [ -e b ]; do sleep 0.05; done; cat b")).output == "rows"
    call = await it.call("run_command", command=f"{fetch} -x 127.0.0.1:$(cat port)")
    assert "belongs to another command" in call.output and "rows" not in call.output
    await it.editor.call("agent/cancel", agentId=it.id)


async def test_the_next_daemon_checks_what_a_killed_one_could_not(own_user, model, ws):
    write(ws, {".git/hooks/pre-push": "the user's"})
    editor = await own_user.editor(ws)
    editor.approve_all()
    planting = [
        "git init -q a; echo fsmonitor = ./x >> a/.git/config",
        "mkdir b; echo 'gitdir: /nowhere' > b/.git",
        "git init -q x; rm -rf x/.git/hooks; mkdir h; touch h/pre-push; ln -s ../../h x/.git/hooks",
        "mv x c; git init -q plain; echo changed > .git/hooks/pre-push",
    ]
    it = await Agent.create(editor, model)
    turn = it.begin("run_command", command=f"({'; '.join(planting)}) 2> /dev/null; {WAIT}")
    await editor.event("tool.output", text="ready\n")
    turn.cancel()
    await own_user.kill_server(editor)
    planted = ["a/.git/config", "b/.git", "c/.git/hooks/pre-push"]
    assert all((ws / name).exists() for name in planted)
    write(ws, {"plain/.git/hooks/pre-push": "the user's"})

    await (await Agent.create(await own_user.editor(ws), model)).run("true")
    assert not [name for name in planted if (ws / name).exists()]
    assert "fsmonitor" in (ws / "a/.git/config-unapproved").read_text()
    for name in (".git/hooks/pre-push", "plain/.git/hooks/pre-push"):
        assert (ws / name).read_text() == "the user's"
    assert (ws / "plain/.git/config").exists()
