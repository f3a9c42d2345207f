import pytest

from tests.support.model_server import Held, ToolCalls
from tests.support.neovim import BOTH_VERSIONS

pytestmark = pytest.mark.editor

LINES = [f"line {n}" for n in range(1, 13)]
TEXT = "\n".join(LINES) + "\n"
VIEW = ToolCalls.one("view_file", path="a.txt")


def edit(old, new):
    return ToolCalls.one("edit_file", path="a.txt", old=old, new=new)


TWO_HUNKS = edit(TEXT, TEXT.replace("line 2", "TWO").replace("line 11", "ELEVEN"))


async def review(nvim):
    await nvim.shows("1 waiting")
    nvim.command("Agent next")
    await nvim.shows("keep hunk")


@BOTH_VERSIONS
async def test_e10_one_hunk_of_an_edit_to_an_unsaved_buffer_is_refused_then_undone(nvim, model, ws):
    (ws / "a.txt").write_text(TEXT)
    model.play([VIEW, TWO_HUNKS, "Edited."])
    await nvim.launch("a.txt")
    nvim.keys("Gomine<Esc>")
    nvim.command("Agent chat Change it")
    await review(nvim)
    assert nvim.lua("vim.wo.diff")
    nvim.keys("do")
    await nvim.shows("1 hunk left")
    nvim.keys("dp")
    await nvim.shows("Not saved yet: a.txt")
    assert "mine" in model.requests[1].results[0]
    assert nvim.lines() == [*LINES[:10], "ELEVEN", "line 12", "mine"]
    assert (ws / "a.txt").read_text() == TEXT

    nvim.command("Agent undo")
    await nvim.has_lines("a.txt", [*LINES, "mine"])
    await nvim.shows("· undone")
    nvim.command("Agent redo")
    await nvim.hides("· undone")
    nvim.keys("u")
    await nvim.has_lines("a.txt", [*LINES, "mine"])


async def test_e14_an_amended_edit_is_saved_without_formatting(nvim, model, ws):
    (ws / "a.txt").write_text(TEXT)
    model.play([edit("line 2", "no"), edit("line 2", "TWO"), "Edited."])
    await nvim.launch("a.txt", init="vim.cmd('autocmd BufWritePre * normal! gggUG')")
    nvim.command("Agent chat Change it")
    await review(nvim)
    nvim.keys("gR")
    await nvim.answer("Comment", "Use capitals")
    await nvim.shows(r"\+ TWO")
    await review(nvim)
    nvim.keys("A, mine<Esc>ga")
    await nvim.saved("a.txt", TEXT.replace("line 2", "TWO, mine"))
    await nvim.shows("── done")
    assert "Use capitals" in model.requests[1].results[0]
    assert not nvim.lua("vim.bo.modified")


@BOTH_VERSIONS
async def test_e1_e3_e6_edits_land_exactly_in_files_as_people_save_them(nvim, user, model, ws):
    cases = {
        "crlf": (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        "bom": ("\ufeffé=1\n".encode(), "=1", "=2", "\ufeffé=2\n".encode()),
        "emoji": ("😀 old\n".encode(), "old", "new", "😀 new\n".encode()),
        "append": (b"a\n", "a\n", "a\nb\n", b"a\nb\n"),
        "last": (b"a\nb\n", "b\n", "", b"a\n"),
        "noeol": (b"a\nb", "b", "b\nc", b"a\nb\nc"),
        "eol": (b"a\nb", "b", "b\n", b"a\nb\n"),
    }
    for name, (before, *_) in cases.items():
        (ws / name).write_bytes(before)
    calls = [("edit_file", {"path": n, "old": c[1], "new": c[2]}) for n, c in cases.items()]
    model.play([*(ToolCalls([call]) for call in calls), "Edited."])
    await nvim.launch("-o", *cases)
    nvim.command("Agent chat Change them")
    for name in cases:
        await nvim.shows(f"┃ Edit {name}")
        await review(nvim)
        nvim.keys("dp")
    await nvim.shows("── done")
    assert {n: (ws / n).read_bytes() for n in cases} == {n: c[3] for n, c in cases.items()}
    assert "Not saved" not in nvim.chat


async def test_e11_a_stale_edit_or_save_is_refused(nvim, ws):
    (ws / "a.txt").write_text("a\n")
    await nvim.launch("a.txt", init="vim.g.agentls = { autostart = true }")
    await nvim.holds("#vim.lsp.get_clients({ bufnr = 0 }) == 1")
    nvim.keys("Ax<Esc>")
    await nvim.has_lines("a.txt", ["ax"])
    # The daemon sends such an edit only while a change is on its way, so it is handed in here.
    replies = nvim.lua("""(function()
      local client, at = vim.lsp.get_clients()[1], { line = 0, character = 0 }
      local old = { uri = vim.uri_from_bufnr(0), version = 0 }
      local edits = { { range = { start = at, ["end"] = at }, newText = "stale" } }
      local edit = { documentChanges = { { textDocument = old, edits = edits } } }
      return {
        client.handlers["workspace/applyEdit"](nil, { edit = edit }, { client_id = client.id }),
        client.handlers["editor/save"](nil, old),
      }
    end)()""")
    assert (replies[0]["applied"], replies[1]["saved"]) == (False, False)
    assert (nvim.lines(), (ws / "a.txt").read_text()) == (["ax"], "a\n")


@BOTH_VERSIONS
async def test_an_inline_edit_is_reviewed_in_its_window(nvim, model, ws):
    (ws / "a.txt").write_text(TEXT)
    held = Held(edit("line 3\nline 4", "THREE"))
    model.play([held, "Edited."])
    await nvim.launch("a.txt", init="vim.keymap.set('x', 'Q', '<Plug>(agentls-edit)')")
    nvim.keys("3GVjQ")
    await nvim.answer("Edit a.txt:3-4", "Shout")
    await nvim.shows("editing…")
    held.release()
    await nvim.shows(r"line 3 *\nline 4 *\nTHREE")
    assert nvim.lua("#vim.api.nvim_list_wins()") == 1
    nvim.keys("ga")
    await nvim.saved("a.txt", TEXT.replace("line 3\nline 4", "THREE"))
    await nvim.hides("keep hunk")
    assert nvim.buffer == "a.txt"
    assert "line 3" in model.requests[0].text
    assert "line 5" not in model.requests[0].text


async def test_approvals_take_no_focus_and_vanish_when_answered_elsewhere(nvim, model, editor, ws):
    (ws / "a.txt").write_text(TEXT)
    command = ToolCalls.one("run_command", command="touch " + "long-" * 40)
    model.play([edit("line 2", "TWO"), command, "Done."])
    await nvim.launch("notes.txt", init="vim.g.agentls = { autostart = true }")
    await nvim.holds("#vim.lsp.get_clients() == 1")
    nvim.keys("ibefore")
    turn = editor.start("agent/prompt", agentId=await editor.create(profile="code"), content="Go")
    await nvim.shows("1 waiting")
    nvim.type(" after")
    await nvim.has_lines("notes.txt", ["before after"])

    await review(nvim)
    await editor.respond(await editor.event("approval.requested"), "deny")
    await nvim.hides("keep hunk")
    second = await editor.event("approval.requested", tool="run_command")
    nvim.command("Agent next")
    await nvim.shows(r"\$ touch")
    await editor.respond(second, "deny")
    await turn
    await nvim.hides(r"1 waiting|\$ touch")
    assert (nvim.buffer, nvim.lua("#vim.api.nvim_list_wins()")) == ("notes.txt", 1)


async def test_commands_questions_and_grants(nvim, model, ws):
    (ws / "a.txt").write_text("a\n")
    run = ToolCalls.one("run_command", command="touch made")
    question = ToolCalls.one("ask_question", question="Which?", options=["Red", "Blue"])
    model.play([run, run, question, run, "Done."])
    await nvim.launch("a.txt")
    nvim.command("Agent chat Go")
    await nvim.shows("1 waiting")
    nvim.command("Agent next")
    await nvim.shows("ge edit")
    nvim.keys("ge")
    await nvim.answer("Command: touch made", "<C-u>echo b >> a.txt")
    await nvim.has_lines("a.txt", ["a", "b"])
    await model.request(2)
    await nvim.shows(r"┃ \$ touch made")
    nvim.keys("<C-w>tw<C-w>wgA")
    await nvim.choose("For this agent")
    await nvim.shows("┃ Which")
    nvim.command("Agent next")
    await nvim.shows("Question ·")
    nvim.keys("2")
    await nvim.shows("── done")
    assert "Blue" in model.requests[3].results[2]
    assert (ws / "a.txt").read_text() == "a\nb\n"
    assert not nvim.lua("vim.bo[vim.fn.bufadd('a.txt')].modified")
    nvim.command("Agent grants")
    await nvim.choose("run_command · touch")
    await nvim.shows("asked again")


async def test_a_draft_is_merged_by_file_and_hunk(nvim, model, ws):
    (ws / "a.txt").write_text(TEXT)
    model.play([TWO_HUNKS, ToolCalls.one("create_file", path="b.txt", content="new\n"), "Done."])
    await nvim.launch()
    nvim.command("Agent draft")
    nvim.keys("Go<C-s>")
    await nvim.shows("until :Agent merge")
    assert (ws / "a.txt").read_text() == TEXT
    nvim.command("Agent merge")
    await nvim.shows("file 1/2")
    nvim.keys("dpdo")
    await nvim.shows("file 2/2")
    nvim.keys("dp")
    await nvim.shows("Merged 2 files")
    assert (ws / "a.txt").read_text() == TEXT.replace("line 2", "TWO")
    assert (ws / "b.txt").read_text() == "new\n"


async def test_buffers_that_are_stale_empty_new_or_renamed_lose_nothing(nvim, model, ws):
    for name, text in {"stale": "a\n", "empty": "", "old": "on disk\n"}.items():
        (ws / name).write_text(text)
    await nvim.launch("stale", "empty", "new", "old", init="vim.g.agentls = { autostart = true }")
    await nvim.holds("#vim.lsp.get_clients({ bufnr = 0 }) == 1")
    nvim.keys(":next<CR>:next<CR>:next<CR>ccmine<Esc>:file renamed<CR>")
    await nvim.holds("vim.fn.bufname() == 'renamed' and #vim.lsp.get_clients({ bufnr = 0 }) == 1")
    (ws / "stale").write_text("a\ntheirs\n")
    calls = [
        *(("view_file", {"path": name}) for name in ("old", "renamed")),
        ("edit_file", {"path": "stale", "old": "a\n", "new": "b\n"}),
        *(("create_file", {"path": name, "content": "x\n"}) for name in ("empty", "new")),
    ]
    model.play([ToolCalls(calls[:3]), *(ToolCalls([call]) for call in calls[3:]), "Done."])
    nvim.command("Agent chat Go")
    for name in ("stale", "empty", "new"):
        await nvim.shows(rf"┃ \w+ {name}")
        await review(nvim)
        nvim.keys("ga")
    await nvim.shows("── done")
    old, renamed, *_ = model.requests[1].results
    assert ("on disk" in old, "mine" in renamed) == (True, True)
    written = [(ws / name).read_text() for name in ("stale", "empty", "new")]
    assert written == ["b\ntheirs\n", "x\n", "x\n"]


THREE = "a\n-\nb\n-\nc\n"
SHOUT = edit(THREE, THREE.upper())


async def drafted(nvim, model, *calls):
    model.play([*calls, "Done."])
    await nvim.launch()
    nvim.command("Agent draft")
    nvim.keys("Go<C-s>")
    await nvim.shows("── done")


async def test_decisions_outlast_the_review_and_land_beside_a_comment(nvim, model, ws):
    (ws / "a.txt").write_text(THREE)
    model.play([SHOUT, "Done.", edit("-\nb\n-\nc", "-\nB\n-\nC"), "Done again."])
    await nvim.launch("a.txt")
    nvim.command("Agent chat Go")
    await review(nvim)
    nvim.keys("dpq")
    await nvim.hides("keep hunk")
    await review(nvim)
    await nvim.shows("2 hunks left")
    nvim.keys("gR")
    await nvim.answer("Comment", "Only the first")
    await nvim.saved("a.txt", "A\n-\nb\n-\nc\n")
    assert "Only the first" in (await model.request(2)).results[0]

    await nvim.shows("── done")
    nvim.command("Agent chat More")
    await review(nvim)
    nvim.keys("do:tabclose<CR>")
    await nvim.hides("keep hunk")
    nvim.keys("<C-w>tw<C-w>wga")
    await nvim.saved("a.txt", "A\n-\nb\n-\nC\n")


async def test_a_change_without_lines_is_shown_and_can_be_refused(nvim, model, ws):
    (ws / "a.txt").write_text("a\n")
    (ws / "logo.png").write_text("\0")
    await drafted(nvim, model, edit("a", "b"), ToolCalls.one("delete_file", path="logo.png"))
    nvim.command("Agent merge")
    await nvim.shows("file 1/2")
    nvim.keys("dp")
    await nvim.shows("Deletes a binary file")
    nvim.keys("do")
    await nvim.shows("Merged 1 file")
    assert ((ws / "a.txt").read_text(), (ws / "logo.png").exists()) == ("b\n", True)


async def test_a_drafts_conflicts_are_resolved_by_hand_or_by_its_agent(nvim, model, ws):
    (ws / "a.txt").write_text(THREE)
    await drafted(nvim, model, SHOUT)
    (ws / "a.txt").write_text("x\n-\ny\n-\nz\n")
    nvim.command("Agent! merge")
    await nvim.shows("do mine")
    nvim.keys("dod+dp")
    await nvim.saved("a.txt", "x\n-\ny\nB\n-\nC\n")

    model.play([edit("C", "D"), "Second.", VIEW, "Resolved."])
    await nvim.hides("do mine")
    nvim.command("Agent chat More")
    await nvim.shows(r"(?s)Second\..*── done")
    (ws / "a.txt").write_text("mine\n")
    nvim.command("Agent! merge")
    await nvim.shows("do mine")
    nvim.keys("gH")
    await nvim.shows("Resolved.")
    assert "<<<<<<<" in model.requests[-1].results[-1]


async def test_an_inline_edit_shows_each_outcome(nvim, model, ws):
    (ws / "a.txt").write_text("a\n")
    held = Held("I give up.")
    model.play([edit("a", "first"), edit("a", "second"), held])
    await nvim.launch("a.txt")
    nvim.command("Agent edit Shout")
    await nvim.shows("first")
    nvim.keys("gR")
    await nvim.answer("Comment", "Again")
    await nvim.shows("second")
    nvim.keys("qAx<Esc>")
    await nvim.has_lines("a.txt", ["ax"])
    nvim.command("Agent next")
    await nvim.shows("keep hunk")
    nvim.keys("ga")
    await nvim.shows("did not land")
    held.release()
    await nvim.shows("I give up")
    assert (nvim.buffer, nvim.lines()) == ("a.txt", ["ax"])
