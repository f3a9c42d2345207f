"""MCP servers' states and errors, and their resources after `@`."""

import json

from tests.support.programs import program


async def test_servers_are_shown_and_a_resource_is_completed(nvim, user):
    reference = {"command": program("node"), "args": [program("mcp-server-everything"), "stdio"]}
    servers = {"all": reference, "gone": {"command": "absent-program"}}
    user.write_config("mcp.json", json.dumps({"mcpServers": servers}))
    await nvim.launch()
    nvim.command("Agent mcp")
    await nvim.shows("4 prompts")
    await nvim.choose("all")
    found = nvim.lua("require('agentls.chat.prompt').complete(0, 'architec')")
    assert found == ["all:demo://resource/static/document/architecture.md"]
    nvim.command("Agent mcp")
    await nvim.choose("gone")
    await nvim.shows("absent-program")
