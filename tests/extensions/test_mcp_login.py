import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import call_tool, notices
from tests.support.rpc import PATIENCE, RpcError
from tests.support.servers import browse, free_port


@pytest.fixture
async def guarded(user):
    port, script = free_port(), Path(__file__).with_name("guarded_server.py")
    process = await asyncio.create_subprocess_exec(
        sys.executable, script, str(port), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env={}
    )
    try:
        await asyncio.wait_for(process.stderr.readuntil(b"running on"), PATIENCE)
        draining = asyncio.create_task(process.stderr.read())
        base = f"http://127.0.0.1:{port}"
        user.write_config("mcp.json", json.dumps({"mcpServers": {"g": {"url": f"{base}/mcp"}}}))
        yield base
        draining.cancel()
    finally:
        process.kill()
        await process.wait()


async def test_a_sign_in_from_refusal_to_expiry_and_revocation(guarded, user, editor, model, ws):
    async def tell(action):
        return json.loads(await browse(f"{guarded}/test/{action}"))

    async def state():
        return (await editor.call("mcp/list"))["servers"][0]["state"]

    async def log_in():
        await browse((await editor.call("mcp/login", name="g"))["url"])
        return await editor.call("mcp/awaitLogin", name="g")

    agent = await editor.create(policy="allow_all")
    assert (await call_tool(editor, model, agent, "g__whoami"))["status"] == "error"
    assert "agentls mcp login g" in notices(editor) and await state() == "needs_login"
    await tell("refuse")
    with pytest.raises(RpcError, match="the sign-in was refused"):
        await log_in()

    await tell("accept")
    command = await user.spawn("mcp", "login", "g", "--no-browser", cwd=ws)
    await browse(re.search(r"http\S+", (await command.stderr.readline()).decode())[0])
    assert b"running" in await command.stdout.read() and await command.wait() == 0
    for refreshed in (0, 1):
        assert (await call_tool(editor, model, agent, "g__whoami"))["status"] == "ok"
        now = await tell("expire")
        assert now["refreshed"] == refreshed
        assert "You came with [masked:" in model.requests[-1].results[-1]
        assert not any(token in model.requests[-1].text + user.log for token in now["tokens"])

    [store] = user.config_dir.rglob("oauth.sqlite3")
    assert store.stat().st_mode & 0o077 == 0
    confined = await editor.create(profile={"policy": "workspace_only", "mode": "auto"})
    ended = await call_tool(editor, model, confined, "run_command", command=f"grep -c . {store}")
    assert re.search("No such file|Permission denied", ended["output"]), ended

    await tell("revoke")
    ended = await call_tool(editor, model, agent, "g__whoami")
    assert "agentls mcp login g" in ended["output"] and await state() == "needs_login"
    assert (await log_in())["state"] == "running"
    await editor.call("mcp/logout", name="g")
    assert await state() == "needs_login" and (await tell("accept"))["tokens"] == []
