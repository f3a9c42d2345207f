"""Asking, changing, reviewing, cancelling and undoing, with nothing but LSP."""

import codecs
import subprocess

import pytest

from tests.support.editor import CAPABILITIES, NO_CAPABILITIES
from tests.support.model_server import Held, HttpError, ToolCalls

SOURCE = "first = 1\nsecond = 2\nthird = 3\n"


@pytest.fixture(autouse=True)
def files(ws):
    (ws / "a.py").write_text(SOURCE)


async def test_ask_about_unsaved_lines_read_the_answer_and_reply(plain, model):
    await plain.open("a.py", SOURCE.replace("2", "'unsaved'"))
    model.add("It is **a string**.", "Because of the quotes.")
    await plain.pick("Ask about the selection", "a.py", 2, 2)
    page = await plain.page()
    assert "a.py:2" in page.read_text()
    typed = "What is this, café?\r\n" + page.read_text().replace("\n", "\r\n")
    page.write_bytes(codecs.BOM_UTF8 + typed.encode())
    assert (await plain.page()).read_text() == "It is **a string**.\n"
    sent = "\n".join(model.requests[0].prompts)
    assert "What is this, café?" in sent
    assert "second = 'unsaved'" in sent
    assert not any(part in sent for part in ("third", "first =", "<!--", "\ufeff"))
    assert "edit_file" not in model.requests[0].tools

    await plain.command("agentls.reply", "Why?")
    assert (await plain.page()).read_text() == "Because of the quotes.\n"
    assert "a string" in model.requests[1].text
    assert [shown["takeFocus"] for shown in plain.received("window/showDocument")] == [
        True,
        False,
        False,
    ]
    await plain.close()


async def test_an_answer_cannot_set_the_editors_options(plain, model):
    await plain.open("a.py")
    model.add("-*- mode: sh -*-\nindex: 1\n# vim: set ft=sh:\nVim700: x ex: y\nLocal Variables:")
    await plain.pick("Explain the selection", "a.py", 2, 3)
    assert (await plain.page()).read_text().split("\n")[:-1] == [
        r"-\*- mode: sh -\*-",
        "index: 1",
        r"# vim\: set ft=sh:",
        r"Vim700\: x ex\: y",
        r"Local Variables\:",
    ]


async def test_a_plain_editor_is_asked_for_whole_texts(plain):
    assert plain.server["capabilities"]["textDocumentSync"]["change"] == 1


async def test_with_no_window_the_answer_is_a_diagnostic_and_a_hover(bare, model):
    answer = "\n".join(f"Line {number}." for number in range(50))
    model.add(answer)
    await bare.open("a.py")
    assert not any("…" in action["title"] for action in await bare.actions("a.py"))
    await bare.pick("Explain the selection", "a.py", 2, 3)
    (mark,) = await bare.marks("a.py")
    assert (mark["range"]["start"]["line"], mark["range"]["end"]["line"]) == (1, 2)
    assert mark["message"].startswith("Line 0.\nLine 1.")
    await bare.type("a.py", "\n\n" + SOURCE)
    place = {"textDocument": {"uri": bare.uri("a.py")}, "position": {"line": 4, "character": 1}}
    assert (await bare.call("textDocument/hover", **place))["contents"]["value"] == answer
    await bare.pick("Hide the answer", "a.py")
    await bare.no_marks("a.py")
    assert bare.requests == []


async def test_change_a_selection_then_undo_and_redo_it(plain, model):
    plain.handle("window/showMessageRequest", lambda _: {"title": "Allow"})
    await plain.open("a.py")
    model.add(ToolCalls.one("edit_file", path="a.py", old="= 2", new="= 22"), "Doubled.", "No.")
    await plain.pick("Change the selection as its comments ask", "a.py", 2)
    assert "not saved yet in a.py" in (await plain.message("Doubled."))["message"]
    assert len(plain.received("window/showMessage")) == 1
    await plain.command("agentls.change", "Anything else?")
    await plain.message("No.")
    await plain.type("a.py", plain.buffers["a.py"] + "mine = 4\n")

    await plain.pick("Undo", "a.py")
    assert "a.py" in (await plain.message("Undid"))["message"]
    assert plain.buffers["a.py"] == SOURCE + "mine = 4\n"
    await plain.command("agentls.undo")
    await plain.message("left to undo")
    await plain.pick("Redo", "a.py")
    await plain.message("Redid")
    assert "second = 22" in plain.buffers["a.py"]


async def test_a_blocked_undo_says_so_and_can_be_skipped(plain, model, ws):
    await plain.open("a.py")
    agent = await plain.create(policy="allow_all")
    for name in "12":
        model.play([ToolCalls.one("create_file", path=name, content="x\n"), "Done."])
        await plain.prompt(agent, "Write")
    (ws / "2").write_text("mine\n")
    await plain.pick("Undo", "a.py")
    assert "Undid" not in (await plain.message("No files reverted, 1 left alone"))["message"]
    await plain.pick("Skip the conflicts", "a.py")
    await plain.message("No files reverted")
    await plain.pick("Undo", "a.py")
    await plain.message("Undid changes to 1")


async def test_another_servers_diagnostic_goes_with_the_request(plain, model):
    await plain.open("a.py")
    model.add("Nothing to fix.")
    span = {"start": {"line": 1, "character": 0}, "end": {"line": 1, "character": 6}}
    problem = {"range": span, "message": "unused name", "source": "lint", "severity": 0}
    place = {"textDocument": {"uri": plain.uri("a.py")}, "range": span}

    async def actions(**context):
        context["diagnostics"] = [problem]
        return await plain.call("textDocument/codeAction", **place, context=context)

    assert await actions(triggerKind=2) == await actions(only=["source.fixAll"]) == []
    (action,) = await actions(only=["quickfix"])
    await plain.run_action(action)
    await plain.message("Nothing to fix.")
    assert "unused name" in model.requests[0].text


async def test_review_the_file_and_the_uncommitted_changes_without_secrets(user, plain, ws, model):
    for arguments in (["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=ws, env=user.env, check=True)
    await plain.open("a.py")
    await plain.pick("Review the uncommitted changes", "a.py")
    await plain.message("no uncommitted changes")

    model.add("The file is fine.", "The change is fine.")
    await plain.pick("Review this file", "a.py")
    await plain.message("The file is fine.")
    assert "third = 3" in model.requests[0].text

    (ws / "new.py").write_text("fresh = True\n")
    (ws / ".env").write_text("KEY=made-up-marker\n")
    await plain.pick("Review the uncommitted changes", "a.py")
    await plain.message(".env")
    await plain.message("The change is fine.")
    assert "+fresh = True" in model.requests[1].text
    assert "made-up-marker" not in model.requests[1].text


async def test_cancel_and_failure_are_reported(plain, model):
    await plain.open("a.py")
    model.add(Held(), HttpError(401, "wrong key"))
    await plain.command("agentls.ask", "Slow?")
    await model.request(1)
    await plain.command("agentls.cancel")
    await plain.message("Cancelled.")
    await plain.command("agentls.ask", "Again?")
    assert (await plain.message("wrong key"))["type"] == 1


async def test_the_turn_outlives_the_editor_and_its_pages_do_not(user, plain, editor, model):
    await plain.open("a.py")
    model.add("Quick.", held := Held("Late."))
    await plain.command("agentls.ask", "One?")
    page = await plain.page()
    await plain.command("agentls.reply", "Two?")
    await model.request(2)
    await plain.close()
    held.release()
    (agent,) = (await editor.call("agent/list"))["agents"]
    assert (await editor.call("agent/resume", agentId=agent["agentId"]))["text"] == "Late."
    assert not page.parent.exists()


async def test_a_client_that_declares_nothing_gets_commands_and_messages(user, ws, model):
    editor = await user.editor(ws, native=False, capabilities=NO_CAPABILITIES)
    assert editor.server["capabilities"]["codeActionProvider"] is True
    assert "hoverProvider" not in editor.server["capabilities"]
    await editor.open("a.py")
    offered = editor.server["capabilities"]["executeCommandProvider"]["commands"]
    assert all(action["command"] in offered for action in await editor.actions("a.py"))
    model.add("An assignment.")
    await editor.pick("Explain the selection", "a.py")
    await editor.message("An assignment.")
    assert editor.requests == []


async def test_commands_refuse_what_they_cannot_do(plain, editor, tmp_path):
    outside = tmp_path / "outside.py"
    await plain.open(outside, "x\n")
    assert not any("selection" in action["title"] for action in await plain.actions(outside))
    for name, arguments, kind in [
        ("ask", [{"uri": outside.as_uri()}, "What?"], "denied"),
        ("ask", [{"startLine": 0}], "invalid_params"),
        ("reviewFile", [], "not_found"),
        ("showAnswer", [], "not_found"),
        ("finding.explain", [{"id": "gone"}], "not_found"),
    ]:
        params = {"command": f"agentls.{name}", "arguments": arguments}
        assert (await plain.error("workspace/executeCommand", **params)).kind == kind
    await editor.open("a.py")
    assert await editor.actions("a.py") == []


async def test_eglot_is_not_sent_a_false_that_it_would_read_as_true(user, ws, model):
    editor = await user.editor(ws, initialize=False)
    about = {"rootUri": ws.as_uri(), "clientInfo": {"name": "Eglot"}}
    await editor.call("initialize", capabilities=CAPABILITIES, **about)
    model.add("Yes.")
    await editor.command("agentls.ask", "Well?")
    assert "takeFocus" not in (await editor.request("window/showDocument")).params
