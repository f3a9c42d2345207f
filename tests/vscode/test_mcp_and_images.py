"""MCP servers' states, and a generated picture."""

import json

from tests.support.image_server import picture, use_painter
from tests.support.model_server import ToolCalls
from tests.support.programs import program
from tests.support.servers import Site
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


async def test_each_servers_state_and_error_are_shown(window):
    reference = {"command": program("node"), "args": [program("mcp-server-everything"), "stdio"]}
    servers = {"all": reference, "gone": {"command": "absent-program"}}
    path = window.user.write_config("mcp.json", json.dumps({"mcpServers": servers}))
    try:
        await window.command("MCP Servers…")
        await expect(window.picker).to_contain_text("4 prompts")
        await expect(window.picker).to_contain_text("No such program")
        await window.keyboard.press("Escape")
    finally:
        path.unlink()


async def test_a_picture_shows_in_the_chat_and_in_the_review(window):
    path = window.user.config_dir / "config.yaml"
    before = path.read_text() if path.exists() else ""
    try:
        with Site() as site:
            use_painter(window.user, site, picture("teal", size=(400, 200)))
            await window.ask(
                "Draw", ToolCalls.one("generate_image", prompt="Sea", path="a.png"), "Ok"
            )
            await window.chat.get_by_role("button", name="Allow", exact=True).click()
            await window.ends()
    finally:
        path.write_text(before)
    await expect(window.chat.locator("img.picture")).to_have_js_property("naturalWidth", 400)
    await window.chat.get_by_text("Review 1 file").click()
    await expect(window.page.get_by_role("tab", name="a.png")).to_be_visible()
    # The picture has a webview of its own, which the next test would take for the chat.
    await window.close_editors()
    await expect(window.page.locator("iframe.webview")).to_have_count(1)
