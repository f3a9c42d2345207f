"""Work that this window did not start: triggers, sub-agents and other editors' turns."""

from tests.support.model_server import Held, HttpError, ToolCalls
from tests.support.neovim import Neovim
from tests.vscode.launch import STOP_LOST_ROW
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
    await expect(window.page.locator(".monaco-dialog-box")).to_contain_text("watched/*.txt")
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
    actions = window.page.locator(".action-widget .monaco-list-row.action")
    await expect(actions).to_have_text(["Fix: A typo", "Explain: A typo", "Dismiss: A typo"])
    window.model.play(["Two letters are swapped."])
    await window.keyboard.press("ArrowDown")
    await window.keyboard.press("Enter")
    await expect(window.turn).to_contain_text("Two letters are swapped.")
    await window.open("watched/note.txt")
    await window.keyboard.press("Control+.")
    await expect(actions).to_have_count(3)
    await window.keyboard.press("Enter")
    await window.shows("first", "the")
    await expect(window.page.locator(".squiggly-warning")).to_have_count(0)

    await expect(trigger).to_contain_text("40 tokens today")

    # A review that failed, or never ran, must not pass for a clean one.
    window.model.play([], default=HttpError(401))
    toasts = window.page.locator(".notification-toast")
    for warning in ("refused the API key", "daemon is stopped"):
        if "stopped" in warning:
            await window.user.run("daemon", "stop")
        await window.editor.click()
        await window.keyboard.type("x")
        await window.keyboard.press("Control+s")
        await expect(toasts.filter(has_text=warning)).to_have_count(1)
        await window.command("Clear All Notifications", "Notifications")

    await trigger.hover()
    await trigger.get_by_role("button", name="Pause Trigger").click()
    await expect(trigger).to_contain_text("paused")


async def test_a_turn_starts_in_neovim_which_quits_and_is_approved_here(window):
    path = window.write("shared.txt", "before\n")
    edit = ToolCalls.one("edit_file", path="shared.txt", old="before", new="after")
    window.model.play([edit, "Changed in the end."])
    with Neovim(window.user, window.ws) as nvim:
        await nvim.launch("shared.txt")
        nvim.command("Agent chat Begun in Neovim")
        await nvim.shows("1 waiting")
        await nvim.quit()

    await expect(window.status).to_contain_text("1 waiting")
    await window.chat.locator(".recent").filter(has_text="Begun in Neovim").click()
    await window.button("Accept").click()
    await window.ends()
    await expect(window.turn).to_contain_text("Changed in the end.")
    assert path.read_text() == "after\n"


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


async def test_p8_a_sub_agent_shows_in_the_tree_and_asks_under_its_name(window):
    window.user.write_config("agents/boss.yaml", "extends: code\nsubagents: [code]\n")
    await window.choose_profile("boss")
    held = Held(ToolCalls.one("create_file", path="child.txt", content="x\n"))
    delegate = ToolCalls.one("start_subagent", profile="code", task="Write it", name="scribe")
    await window.ask("Delegate", delegate, held, "Child done.", "All done.")
    await window.expand("Agents")
    child = window.row("Agents", "scribe").and_(window.page.locator('[aria-level="2"]'))
    await expect(child.locator(".codicon-loading")).to_be_visible()
    held.release()
    await expect(child.locator(".codicon-bell-dot")).to_be_visible()
    await expect(window.approval.locator("h2")).to_contain_text("scribe: ")
    await window.button("Accept").click()
    await window.ends()
    await expect(child).to_contain_text("40 tokens")

    await child.click()
    await expect(window.turn).to_contain_text("Child done.")


async def test_a_teammate_claims_a_task_asks_the_user_and_is_stopped_with_its_lead(window):
    window.user.write_config("agents/lead.yaml", "extends: code\nteam: {profiles: [code]}\n")
    await window.choose_profile("lead")
    await window.ask("Plan", "Planned.")
    await window.ends()
    await window.command("Add Task…")
    await window.answer("New task", "Ship it")
    task = window.row("Tasks", "Ship it")
    await expect(task).to_be_visible()

    request = ToolCalls.one("send_mail", to="user", text="May I ship?", kind="plan_approval")
    window.model.play([request], default=Held())
    await window.command("Add Teammate…")
    await window.pick("code")
    await window.answer("Teammate's name", "ana")
    await window.answer("First message, or nothing to let it claim tasks from the board", "")
    await expect(task).to_contain_text("ana")
    await expect(window.button("Approve")).to_be_visible()

    await window.new_chat()
    await window.chat.locator(".recent").filter(has_text="Plan").click()
    await window.button("Approve").click()
    await expect(window.button("Approve")).to_be_hidden()
    await window.button("Stop all").click()
    await expect(window.button("Stop all")).to_be_hidden()

    await expect(task).not_to_contain_text("ana")
    await task.hover()
    await task.get_by_role("button", name="Set Task Status").click()
    await window.pick("completed")
    await expect(task.locator(".codicon-pass-filled")).to_be_visible()


async def test_a_click_on_a_row_that_is_being_redrawn_never_reaches_the_chats_agent(window):
    held = Held("Finished.")
    await window.ask("Go on", held)
    await window.keyboard.press(STOP_LOST_ROW)
    await expect(window.page.get_by_role("dialog", name="The list changed")).to_be_visible()
    await window.command("Clear All Notifications", "Notifications")
    held.release()
    await window.ends()
