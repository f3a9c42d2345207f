"""The agents of a folder that was renamed are offered, and come along whole."""

import pytest

from tests.support.model_server import ToolCalls
from tests.support.rpc import RpcError


async def test_agents_follow_a_renamed_folder(own_user, ws, model):
    editor = await own_user.editor(ws)
    editor.approve_all()
    for name, draft in (("live", False), ("drafted", True)):
        model.play([ToolCalls.one("create_file", path=f"{name}.txt", content="new\n"), "Made."])
        await editor.create(profile="code", agentId=name, draft=draft)
        await editor.prompt(name, f"Make {name}")
    await editor.call("state/set", agentId="live", scope="workspace", key="ticket", value=7)
    other = ws.with_name("other")
    other.mkdir()
    refused = await own_user.run("agents", "adopt", ws, cwd=other)
    assert refused.returncode and "still exists" in refused.stderr
    await editor.close()

    new = ws.rename(ws.with_name("nouveau é"))
    listed = await own_user.run("agents", cwd=new)
    assert f"agentls agents adopt {ws}" in listed.stderr
    plain = await own_user.editor(new, native=False)
    await plain.message(f"agentls agents adopt {ws}")
    editor = await own_user.editor(new)
    await editor.create(policy="read_only", agentId="since")
    offer = {"workspace": ws.as_uri(), "agents": 2, "sameFolder": True}
    assert (await editor.call("agent/list"))["leftBehind"] == [offer]

    assert (await own_user.run("agents", "adopt", ws, cwd=new)).returncode == 0
    found = await editor.call("agent/list")
    assert len(found["agents"]) == 3 and "leftBehind" not in found
    assert (await editor.call("state/get", agentId="since"))["workspace"] == {"ticket": 7}
    assert "+++ b/drafted.txt" in (await editor.call("draft/diff", agentId="drafted"))["diff"]
    model.play([ToolCalls.one("view_file", path="live.txt"), "Seen."])
    await editor.prompt("live", "Look")
    assert "new" in model.requests[-1].results[-1] and "Make live" in model.requests[-1].text
    assert (await editor.call("agent/undo", agentId="live"))["changed"] == ["live.txt"]
    assert not (new / "live.txt").exists() and not ws.exists()
    with pytest.raises(RpcError, match="No agents were stored"):
        await editor.call("workspace/adopt", source=ws.as_uri())
