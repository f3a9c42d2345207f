from types import SimpleNamespace

from agentls.config.loader import ConfigLoader
from agentls.config.locations import locate
from agentls.config.profile import McpServer, Profile
from agentls.mcp import pool
from agentls.mcp.launch import TokenStore
from tests.support.processes import exited
from tests.support.servers import journal, notes
from tests.support.user import clean_env


async def test_an_idle_server_ends_and_a_call_approved_later_starts_it(ws, monkeypatch):
    env, servers = clean_env(ws.parent / "home"), pool.McpPool(TokenStore(ws, print))
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.1)
    try:
        (tool,) = await servers.tools(
            profile=Profile(policy="allow_all"),
            agent_id="a",
            servers={"notes": McpServer(**notes())},
            config=ConfigLoader(locate(env), ()).load(ws),
            env=env,
            roots=[ws],
            offers=lambda name: name == "notes/echo",
            warn=print,
        )
        await exited(journal(ws, "start")[0]["pid"])
        assert (
            await tool.run({"text": "late"}, SimpleNamespace(output=print, ask=None))
        ).text == "late"
    finally:
        await servers.aclose()
