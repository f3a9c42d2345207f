"""Under a turn: what it changed, and an undo whose label is true."""

import os

from tests.support.model_server import ToolCalls
from tests.support.programs import require_sandbox
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


def edit(path, old, new):
    return ToolCalls.one("edit_file", path=path, old=old, new=new)


def toast(window, text):
    return window.page.locator(".notification-toast").filter(has_text=text)


async def work_freely(window, name, *calls):
    """In a turn that asks for nothing, of an agent that the chat then opens."""
    require_sandbox()
    window.model.play([*calls, "All done."])
    script = await window.user.editor(window.ws)
    agent = await script.create(policy="allow_all", name=name)
    await script.prompt(agent, "Work")
    await window.expand("Agents")
    await window.row("Agents", name).click()
    await expect(window.turn).to_contain_text("All done.")


async def test_each_changed_file_is_shown_once_and_a_blocked_undo_is_tried_again(window):
    files = [window.write(f"net{n}.txt", "a\n") for n in range(5)]
    await work_freely(
        window,
        "Seven files",
        *(edit(file.name, "a", "b") for file in files),
        *(edit(file.name, "b", "c") for file in files[:3]),
        ToolCalls.one("run_command", command="echo 1 > net5.txt; printf '\\0' > net6.bin"),
    )
    changes = window.turn.locator(".changes")
    await changes.get_by_text("7 files changed").click()
    await expect(changes.locator(".diff")).to_have_count(7)
    await expect(changes.locator(".diff").first.locator(".lines div")).to_have_text(["a", "c"])
    await window.button("Open Changes").click()
    await expect(window.tab).to_contain_text("7 files")
    await expect(window.page.locator(".multiDiffEditor")).to_contain_text("net0.txt")
    await window.command("Close All Editors", "View")

    files[0].write_text("mine\n")
    await window.button("Undo").click()
    await expect(changes).to_contain_text("6 of 7 restored")
    files[0].write_text("c\n")
    blocked = toast(window, "6 files reverted, 1 left alone. net0.txt")
    await blocked.get_by_role("button", name="Try Again").click()
    await expect(changes.locator(".title")).to_have_text("7 files restored")
    assert [file.read_text() for file in files] == ["a\n"] * 5


async def test_an_unclear_file_is_reverted_once_it_is_chosen(window):
    os.truncate(window.write("huge.bin", "precious"), 2**28)
    command = "head -c 8 huge.bin > rest.txt; rm huge.bin"
    await work_freely(window, "Last copy", ToolCalls.one("run_command", command=command))
    await window.button("Undo").click()
    await toast(window, "No files reverted").get_by_role("button", name="Choose Files").click()
    await expect(window.turn).to_contain_text("2 files changed")
    await window.picker.get_by_text("rest.txt").click()
    await window.picker.get_by_role("button", name="OK").click()
    await expect(window.turn).to_contain_text("1 of 2 restored")
    assert not (window.ws / "rest.txt").exists()
    await window.command("Clear All Notifications", "Notifications")


async def test_undo_under_a_merged_turn_restores_the_real_file(window):
    path = window.write("merged.txt", "old\n")
    await window.send("/draft")
    await expect(window.chat.locator(".welcome")).to_contain_text("private copy")
    await window.ask("Change it", edit(path.name, "old", "new"), "Drafted.")
    await window.ends()
    await window.command("Merge Draft")
    await expect(window.status).to_contain_text("Merged 1 file")
    assert path.read_text() == "new\n"

    for click, label, text in [("Undo", "restored", "old\n"), ("Redo", "changed", "new\n")]:
        await window.button(click).click()
        await expect(window.turn).to_contain_text(f"1 file {label}")
        assert path.read_text() == text
