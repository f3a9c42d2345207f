"""Work that this window did not start: triggers, sub-agents and other editors' turns."""

from tests.support.model_server import Held, ToolCalls
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW

WATCHER = """\
extends: review
triggers:
  - {name: saves, files: ["watched/*.txt"], prompt: Review this., debounce: 0.1}
"""


async def test_a_save_yields_a_finding_and_its_quick_fix(window):
    window.write("watched/note.txt", "first\n")
    window.write(".agentls/agents/watch.yaml", WATCHER)
    await window.chat.locator(".banner").get_by_role("button", name="Review").click()
    await expect(window.page.get_by_role("dialog")).to_contain_text("watched/*.txt")
    await window.page.get_by_role("button", name="Trust", exact=True).click()
    await window.expand("Triggers")
    trigger = window.row("Triggers", "watch/saves")
    await expect(trigger).to_be_visible()

    finding = {"path": "watched/note.txt", "line": 2, "message": "A typo", "old": "teh"}
    report = ToolCalls.one("report_findings", findings=[finding | {"new": "the"}])
    window.model.play([report, "One typo."])
    await window.open("watched/note.txt")
    await window.keyboard.press("Control+End")
    await window.keyboard.type("teh")
    await window.keyboard.press("Control+s")
    await expect(window.page.locator(".squiggly-warning")).to_be_visible()
    await window.keyboard.press("Control+.")
    await expect(window.page.locator(".action-widget .focused")).to_contain_text("Fix: A typo")
    await expect(window.page.locator(".action-widget")).not_to_contain_text("Fix with agentls")
    await window.keyboard.press("Enter")
    await window.shows("first", "the")
    await expect(window.page.locator(".squiggly-warning")).to_have_count(0)

    await expect(trigger).to_contain_text("40 tokens today")
    await trigger.hover()
    await trigger.get_by_role("button", name="Pause Trigger").click()
    await expect(trigger).to_contain_text("paused")


async def test_an_approval_that_is_answered_elsewhere_disappears(window):
    other = await window.user.editor(window.ws, options={"triggers": False})
    window.model.play([ToolCalls.one("create_file", path="theirs.txt", content="x\n"), "Done."])
    turn = other.start("agent/prompt", agentId=await other.create(profile="code"), content="Go")
    await expect(window.status).to_contain_text("1 waiting")
    await window.status.get_by_text("1 waiting").click()
    await expect(window.proposal).to_be_visible()

    await other.respond(await other.event("approval.requested"), "deny")
    await turn
    await expect(window.tab).to_have_count(0)
    await expect(window.status).not_to_contain_text("waiting")
    await other.close()


async def test_the_tree_shows_a_sub_agent_and_the_board_shows_tasks(window):
    window.user.write_config("agents/boss.yaml", "extends: code\nsubagents: [code]\n")
    await window.send("/profile")
    await window.pick("boss")
    held = Held(ToolCalls.one("create_file", path="child.txt", content="x\n"))
    delegate = ToolCalls.one("start_subagent", profile="code", task="Write child.txt")
    await window.ask("Delegate", delegate, held, "Child done.", "All done.")
    await window.expand("Agents")
    child = window.page.get_by_role("tree", name="Agents").locator('[aria-level="2"]')
    await expect(child.locator(".codicon-loading")).to_be_visible()
    held.release()
    await expect(child.locator(".codicon-bell-dot")).to_be_visible()
    await window.button("Accept").click()
    await window.ends()
    await expect(child).to_contain_text("40 tokens")

    await window.command("Add Task…")
    await window.answer("New task", "Ship it")
    await window.row("Tasks", "Ship it").hover()
    await window.page.get_by_role("button", name="Set Task Status").click()
    await window.pick("completed")
    await expect(window.row("Tasks", "Ship it").locator(".codicon-pass-filled")).to_be_visible()

    await child.click()
    await expect(window.turn).to_contain_text("Child done.")
    await window.send("/profile")
    await window.pick("code")
