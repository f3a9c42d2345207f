"""Edits: review in the diff editor, undo, inline edit and drafts."""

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
