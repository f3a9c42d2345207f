"""Review after the fact, and the small things of daily use."""

import base64
import re

from tests.support.model_server import Held, HttpError, ToolCalls
from tests.vscode.test_setup import ANOTHER, PING
from tests.vscode.test_undo import edit, toast, work_freely
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


async def test_hunks_files_and_all_are_kept_or_reverted(window):
    code, gone = window.write("after.py", "a = 1\n\nb = 2\n\nc = 3\n"), window.write("bye", "x\n")
    await work_freely(
        window,
        "To review",
        edit(code.name, "1\n\nb = 2\n\nc = 3", "10\n\nb = 20\n\nc = 30"),
        ToolCalls.one("run_command", command="rm bye; printf '\\0' > data.bin"),
    )
    await window.button("Review 3 files").click()
    diff = window.page.locator(".multiDiffEditor")

    def lens(name):
        return diff.locator(".codelens-decoration a:visible", has_text=re.compile(rf"^\s*{name}$"))

    await expect(lens("Keep")).to_have_count(3)
    await lens("Revert").first.click()
    await expect(lens("Keep")).to_have_count(2)
    assert code.read_text() == "a = 1\n\nb = 20\n\nc = 30\n"
    await toast(window, "1 file reverted").get_by_role("button", name="Take Back").click()
    await expect(lens("Keep")).to_have_count(3)
    await lens("Keep File").first.click()
    await expect(window.button("Review 2 files")).to_be_visible()
    await expect(window.tab).to_contain_text("2 files")
    await window.page.get_by_role("button", name="Revert All Changes").click()
    await expect(diff).to_be_hidden()
    await expect(window.chat.locator(".unreviewed")).to_be_hidden()
    assert code.read_text() == "a = 10\n\nb = 20\n\nc = 30\n"
    assert gone.exists() and not (window.ws / "data.bin").exists()
    await window.command("Clear All Notifications", "Notifications")


async def test_typed_commands_mentions_and_links_do_what_they_say(window):
    agents = await window.user.editor(window.ws)
    before = len((await agents.call("agent/list"))["agents"])
    await window.send("/model nonsense:typo")
    await expect(window.button("Model: typo")).to_be_visible()
    await window.send("A first message that fails")
    await expect(window.chat.get_by_role("alert")).to_contain_text("nonsense")
    assert len((await agents.call("agent/list"))["agents"]) == before
    await window.command("Set Up a Model…")
    window.model.play([PING])
    await window.pick(ANOTHER)
    await window.answer("Base URL", f"{window.model.url}/v1")
    await window.answer("Key", "")
    await window.pick("Another model…")
    await window.answer("Model name", "chosen")
    await expect(window.button("Model: chosen")).to_be_visible()
    (window.user.config_dir / "config.yaml").unlink()
    window.configure()
    await window.command("Reconnect")
    await window.is_connected()

    (window.ws / "pic.png").write_bytes(PIXEL)
    window.write("GUIDE.md", "# Guide\n\nchosen\n\n## Second part\n")
    await window.open("GUIDE.md")
    await window.keyboard.press("Shift+End")
    await expect(window.button("Remove GUIDE.md:1")).to_be_visible()
    await window.ask("Look at @pic.png now", "See [this](GUIDE.md#second-part).")
    await window.ends()
    assert "data:image/png" in str(window.model.requests[-1].body)
    await expect(window.button("Remove GUIDE.md:1")).to_be_visible()
    await window.turn.get_by_role("link", name="this").click()
    await expect(window.status).to_contain_text("Ln 5, Col 1")

    window.model.play(["The summary."])
    await window.message.fill("/compact")
    await window.button("Send (Enter)").click()
    await expect(window.turn).to_contain_text("Compacted")
    await window.send("/rename css grid")
    await window.send("/open")
    await window.picker.locator(".quick-input-box input").fill("grid css")
    await expect(window.picker.locator(".label-name")).to_have_text(["css grid"])
    await window.keyboard.press("Escape")


async def test_a_failing_provider_takes_one_line_and_the_tree_tells_endings_apart(window):
    page = "<html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>"
    gateway = HttpError(502, body=page, headers={"Retry-After": "0"})
    held = Held(HttpError(400))
    await window.expand("Agents")
    await window.ask("Hang", gateway, gateway, held)
    await expect(window.chat.get_by_role("status")).to_contain_text("Waiting for openai-chat")
    await expect(window.turn.locator(".note")).to_have_text([re.compile("502 Bad Gateway. Asking")])
    row = window.row("Agents", "Hang")
    await row.hover()
    await row.get_by_role("button", name="Stop").click()
    await expect(row).to_contain_text("stopped")
    await expect(row.get_by_role("button")).to_have_count(0)
    held.release()

    await window.new_chat()
    await window.ask("Break", HttpError(400))
    await expect(window.row("Agents", "Break").locator(".codicon-error")).to_be_visible()
    await row.click()
    await expect(window.turn).to_contain_text("Stopped")


async def test_earlier_turns_come_in_above_what_is_being_read(window):
    script = await window.user.editor(window.ws)
    agent = await script.create(policy="read_only", name="Long talk")
    window.model.play([], default="Yes.")
    for number in range(56):
        await script.prompt(agent, f"Turn {number}.")
    await window.expand("Agents")
    await window.row("Agents", "Long talk").click()
    more = window.button("Show more of 6 earlier turns")
    await more.scroll_into_view_if_needed()
    read = window.chat.get_by_text("Turn 6.", exact=True)
    top = (await read.bounding_box())["y"]
    await more.click()
    await expect(window.chat.locator(".turn")).to_have_count(56)
    assert abs((await read.bounding_box())["y"] - top) < 3
