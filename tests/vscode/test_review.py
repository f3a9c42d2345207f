"""Edits: review in the diff editor, undo, inline edit and drafts."""

import pytest

from tests.support.model_server import Held, ToolCalls
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


def lens(window, title):
    return window.proposal.locator(".codelens-decoration a:visible").filter(has_text=title)


async def test_one_hunk_of_an_edit_to_an_unsaved_buffer_is_refused_and_the_rest_undone(window):
    path = window.write("list.txt", "one\nkeep\nkeep\ntwo\n")
    await window.open("list.txt")
    edit = ToolCalls.one(
        "edit_file", path="list.txt", old="one\nkeep\nkeep\ntwo\nmine", new="1\nkeep\nkeep\n2\nmine"
    )
    held = Held(edit)
    await window.keyboard.press("Control+End")
    await window.keyboard.type("mine")
    await window.shows("one", "keep", "keep", "two", "mine")
    await window.ask("Use digits", held, "Done.")
    await window.editor.click()
    held.release()

    await expect(window.status).to_contain_text("1 waiting")
    await expect(window.approval).to_be_visible()
    await expect(window.page.locator(".editor-instance > .monaco-editor.focused")).to_be_visible()
    await window.keyboard.press("Control+Alt+y")
    await expect(lens(window, "Refuse")).to_have_count(2)
    await lens(window, "Refuse").first.click()
    await expect(lens(window, "Accept")).to_have_count(1)
    await lens(window, "Accept").click()

    await window.ends()
    await expect(window.proposal).to_be_hidden()
    await window.shows("one", "keep", "keep", "2", "mine")
    await expect(window.page.locator(".tab.dirty")).to_have_count(1)
    assert path.read_text() == "one\nkeep\nkeep\ntwo\n"

    await window.button("Undo").click()
    await window.shows("one", "keep", "keep", "two", "mine")
    await window.button("Redo").click()
    await window.shows("one", "keep", "keep", "2", "mine")


async def test_a_proposal_is_refused_with_a_comment_and_the_next_is_amended(window):
    path = window.write("crlf.txt", "")
    path.write_bytes("\ufeffcafé\r\nold\r\n".encode())
    edits = [ToolCalls.one("edit_file", path="crlf.txt", old="old", new=n) for n in ("bad", "new")]
    await window.ask("Change it", *edits, "Done.")
    await window.button("Review").click()
    await window.page.get_by_role("button", name="Refuse with Comment").click()
    await window.answer("Refuse the changes", "not that word")
    await expect(window.approval).to_contain_text("new")
    assert "not that word" in window.model.requests[1].results[0]

    await window.button("Review").click()
    await expect(window.proposal).to_contain_text("new")
    await window.keyboard.press("End")
    await window.keyboard.type("er")
    await expect(window.proposal).to_contain_text("newer")
    await window.keyboard.press("Control+Enter")
    await window.ends()
    await expect(window.tab).to_have_count(0)
    assert path.read_bytes() == "\ufeffcafé\r\nnewer\r\n".encode()


async def test_an_inline_edit_is_reviewed_in_place_and_saved(window):
    path = window.write("greet.txt", "hello\nworld\n")
    window.model.play(
        [ToolCalls.one("edit_file", path="greet.txt", old="hello", new="HELLO"), "OK"]
    )
    await window.open("greet.txt")
    await window.keyboard.press("Shift+End")
    await window.keyboard.press("Control+Alt+k")
    await window.answer("Edit greet.txt:1", "Shout")
    await expect(lens(window, "Accept")).to_be_visible()
    await window.keyboard.press("Alt+y")
    await window.model.request(2)
    await window.shows("HELLO", "world")
    assert path.read_text() == "HELLO\nworld\n"


async def test_an_agents_edit_is_never_saved_through_the_users_save_actions(window):
    """The window's settings trim trailing spaces in .ini files."""
    hidden, shown = (window.write(name, "a  \nb\n") for name in ("hidden.ini", "shown.ini"))
    await window.open("hidden.ini")
    await window.tab.dblclick()  # Keeps it open.
    await window.open("shown.ini")
    edits = [("edit_file", {"path": path.name, "old": "b", "new": "B"}) for path in (hidden, shown)]
    await window.ask("Edit both", ToolCalls(edits), "Done.")
    await window.button("agent").click()  # Always allow, so the second edit does not ask.
    await window.ends()
    assert (hidden.read_text(), shown.read_text()) == ("a  \nb\n", "a  \nB\n")

    await window.button("Save 1 file").click()
    await expect(window.page.locator(".tab.dirty")).to_have_count(0)
    assert hidden.read_text() == "a\nB\n"


async def test_a_draft_is_reviewed_across_files_and_merged_in_part(window):
    await window.send("/draft")
    await expect(window.chat.locator(".welcome")).to_contain_text("private copy")
    calls = [("create_file", {"path": f"{name}.txt", "content": f"{name}\n"}) for name in "xy"]
    await window.ask("Draft two files", ToolCalls(calls), "Drafted.")
    await window.ends()
    assert not (window.ws / "x.txt").exists()

    await window.button("Review").click()
    await expect(lens(window, "File 1 of 2")).to_be_visible()
    await lens(window, "Accept").click()
    await expect(lens(window, "File 2 of 2")).to_be_visible()
    await lens(window, "Refuse").click()
    await expect(window.tab).to_have_count(0)
    assert (window.ws / "x.txt").read_text() == "x\n"
    assert not (window.ws / "y.txt").exists()


THREE = "a\n-\nb\n-\nc\n"


def shout(name):
    return ToolCalls.one("edit_file", path=name, old=THREE, new=THREE.upper())


def toast(window, text):
    return window.page.locator(".notification-toast").filter(has_text=text)


async def draft(window, *calls):
    await window.send("/draft")
    await expect(window.chat.locator(".welcome")).to_contain_text("private copy")
    await window.ask("Draft it", ToolCalls(list(calls)), "Drafted.")
    await window.ends()


async def decide(window, title, left):
    """On the first hunk that waits."""
    await expect(lens(window, title)).to_have_count(left)
    await lens(window, title).first.click()


async def test_a_change_without_lines_is_shown_and_lands_only_if_accepted(window):
    text, logo, empty = (
        window.write(*f) for f in (("v.txt", "a\n"), ("w.png", "\0"), ("x.py", ""))
    )
    deletions = [("delete_file", {"path": path.name}) for path in (logo, empty)]
    await draft(window, ("edit_file", {"path": text.name, "old": "a", "new": "b"}), *deletions)
    await window.button("Review").click()
    await decide(window, "Refuse", 1)
    await expect(window.proposal).to_contain_text("Deletes a binary file")
    await decide(window, "Refuse", 1)
    await expect(window.proposal).to_contain_text("Deletes an empty file")
    await decide(window, "Accept", 1)
    await expect(window.tab).to_have_count(0)
    assert (text.read_text(), logo.exists(), empty.exists()) == ("a\n", True, False)


@pytest.mark.parametrize("where", ["hunk", "title", "card"])
async def test_accepted_hunks_land_beside_a_refusal_with_a_comment(window, where):
    path = window.write("three.txt", THREE)
    await window.ask("Shout", shout(path.name), "Done.")
    await window.button("Review").click()
    await decide(window, "Accept", 3)
    await decide(window, "Accept", 2)
    await expect(lens(window, "Accept")).to_have_count(1)
    if where == "hunk":
        await decide(window, "Comment", 1)
        await window.answer("Refuse this hunk", "not the last")
    elif where == "title":
        await window.page.get_by_role("button", name="Refuse with Comment").click()
        await window.answer("Refuse the changes", "not the last")
    else:
        await window.chat.get_by_label("Refuse, and say").fill("not the last")
        await window.keyboard.press("Enter")
    await window.ends()
    assert path.read_text() == "A\n-\nB\n-\nc\n"
    assert "not the last" in window.model.requests[-1].results[0]


async def test_decisions_outlast_a_reload_and_a_closed_tab(window):
    path = window.write("kept.txt", THREE)
    await window.ask("Shout", shout(path.name), "Done.")
    await window.button("Review").click()
    await decide(window, "Refuse", 3)
    await expect(lens(window, "Refuse")).to_have_count(2)
    await window.command("Reload Window", "Developer")
    await window.page.wait_for_event("load")
    await decide(window, "Refuse", 2)
    await expect(lens(window, "Refuse")).to_have_count(1)
    await window.close_editors()
    await window.button("Accept").click()
    await window.ends()
    assert path.read_text() == "a\n-\nb\n-\nC\n"


async def test_a_drafts_conflicts_are_resolved_by_hand_or_by_its_agent(window):
    path = window.write("both.txt", THREE)
    await draft(window, *shout(path.name).calls)
    path.write_text("x\n-\ny\n-\nz\n")
    await window.command("Merge Draft")
    await expect(window.page.locator(".monaco-diff-editor")).to_contain_text("y")
    await decide(window, "Keep Mine", 3)
    await decide(window, "Keep Both", 2)
    await decide(window, "Take the Draft's", 1)
    await expect(window.tab).to_have_count(0)
    assert path.read_text() == "x\n-\ny\nB\n-\nC\n"

    await window.ask("More", ToolCalls.one("edit_file", path=path.name, old="C", new="D"), "OK.")
    await window.ends()
    path.write_text("mine\n")
    window.model.play([ToolCalls.one("view_file", path=path.name), "Resolved."])
    await window.command("Merge Draft")
    await lens(window, "Ask Agent").click()
    await expect(window.turn).to_contain_text("Resolved.")
    assert "<<<<<<<" in window.model.requests[-1].results[-1]


async def test_an_inline_edit_shows_each_outcome_and_gives_the_focus_back(window):
    path = window.write("inline.txt", "hello\n")
    first, second, third = (
        ToolCalls.one("edit_file", path=path.name, old="hello", new=new)
        for new in ("HELLO", "Hi", "Hey")
    )
    held = Held(third)
    window.model.play([first, second, held, "I give up."])
    await window.open(path.name)
    await window.keyboard.press("Control+Alt+k")
    await window.answer("Edit inline.txt:1", "Shout")
    await expect(window.proposal).to_contain_text("HELLO")
    await window.page.get_by_role("button", name="Refuse with Comment").click()
    await window.answer("Refuse the changes", "shorter")
    await expect(window.proposal).to_contain_text("Hi")
    await decide(window, "Refuse", 1)
    await window.model.request(3)

    focused = window.page.locator(".editor-instance > .monaco-editor.focused")
    await expect(focused).to_be_visible()
    await window.keyboard.press("End")
    await window.keyboard.type("!")
    await window.shows("hello!")
    held.release()
    await toast(window, "is ready").get_by_role("button", name="Review").click()
    await expect(window.proposal).to_contain_text("Hey")
    await window.page.locator(".tab", has_not_text="Proposed").click()
    await window.keyboard.type("?")
    await window.shows("hello!?")
    await window.page.locator(".tab", has_text="Proposed").click()
    await decide(window, "Accept", 1)
    await expect(toast(window, "did not land")).to_be_visible()
    await expect(toast(window, "I give up.")).to_be_visible()
    await expect(focused).to_be_visible()
    await window.shows("hello!?")
    await window.command("Clear All Notifications", "Notifications")
