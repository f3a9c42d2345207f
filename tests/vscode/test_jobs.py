"""A job's link, its question about a port, and stopping it."""

import sys

from tests.support.model_server import ToolCalls
from tests.support.servers import Site, free_port
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


async def test_a_job_shows_its_link_and_can_be_stopped(window):
    port = free_port()
    with Site() as site:
        line = f"curl {site.url}; {sys.executable} -m http.server {port}"
        start = ToolCalls.one("run_command", command=line, background=True)
        await window.ask("Serve", start, ToolCalls.one("run_command", command="ls"), "Done.")
        for heading in ("Run a command", f"Connect to localhost:{site.server_port}"):
            card = window.chat.locator(".approval").filter(has_text=heading)
            await card.get_by_role("button", name="Allow", exact=True).click()
        await window.ends()
    await expect(window.chat.get_by_text(f"http://localhost:{port}/", exact=True)).to_be_visible()
    await window.command("Open or Stop a Job…")
    await window.picker.get_by_text(f"http://localhost:{port}/").click()
    await window.pick("Stop")
    await expect(window.picker).to_be_hidden()
    await window.command("Open or Stop a Job…")
    await expect(window.page.locator(".notification-toast")).to_contain_text("No job is running")
