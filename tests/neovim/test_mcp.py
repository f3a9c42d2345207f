"""MCP servers' states and errors."""

import json

from tests.support.programs import program


async def test_each_servers_state_and_error_are_shown(nvim, user):
    reference = {"command": program("node"), "args": [program("mcp-server-everything"), "stdio"]}
    servers = {"all": reference, "gone": {"command": "absent-program"}}
    user.write_config("mcp.json", json.dumps({"mcpServers": servers}))
    await nvim.launch()
    nvim.command("Agent mcp")
    await nvim.shows("4 prompts")
    await nvim.choose("gone")
    await nvim.shows("absent-program")
