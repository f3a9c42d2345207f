"""`agentls undo` among several agents, and its ways on from what it had to leave."""

import os

from tests.support.model_server import ToolCalls
from tests.support.programs import require_sandbox


async def writer(client):
    return await client.create(policy="workspace_only", on_approval=lambda _: True)


async def test_undo_goes_back_in_time_across_agents_and_stops_at_a_conflict(cli, client, model, ws):
    one, other = await writer(client), await writer(client)
    for agent, name in [(one, "1"), (other, "2"), (one, "3")]:
        model.play([ToolCalls.one("create_file", path=name, content="x\n"), "Done."])
        await agent.prompt("Write")
    assert (await cli("agents", "diff", one.id)).stdout.count("+x\n") == 2

    assert (await cli("undo")).stdout == "undone 3\n"
    (ws / "2").write_text("mine\n")
    for _ in range(2):
        blocked = await cli("undo", status=1)
        assert "No files reverted, 1 left alone." in blocked.stderr and "--skip" in blocked.stderr
    await cli("undo", "--skip", status=1)
    assert (await cli("undo")).stdout == "undone 1\n"
    assert (await cli("undo", "--redo")).stdout == "redone 1\n"


async def test_an_unclear_file_is_reverted_on_the_users_word(cli, client, model, ws):
    require_sandbox()
    (ws / "big").write_text("precious")
    os.truncate(ws / "big", 2**28)
    model.play([ToolCalls.one("run_command", command="head -c 8 big > start; rm big"), "Done."])
    await (await writer(client)).prompt("Shrink it")

    assert "--include PATH" in (await cli("undo", status=1)).stderr
    assert "Nothing was changed" in (await cli("undo", "--include", "other", status=2)).stderr
    assert (await cli("undo", "--include", "start", status=1)).stdout == "undone start\n"
