"""Findings as diagnostics with code actions, and background turns in a plain editor."""

import pytest

from tests.support.editor import CAPABILITIES
from tests.support.model_server import HttpError, ToolCalls

SOURCE = "def mean(xs):\r\n    '😀'; total = sum(xs)\r\n    return total / 2\r\n"
FINDING = {
    "path": "a.py",
    "line": 2,
    "message": "Divides by 2.",
    "old": "total = sum(xs)\n    return total / 2",
    "new": "total = sum(xs)\n    return total / len(xs)",
}


@pytest.fixture(autouse=True)
def files(ws):
    (ws / "a.py").write_bytes(SOURCE.encode())


async def review(editor, model):
    model.add(ToolCalls.one("report_findings", findings=[FINDING]), "One fault.")
    await editor.prompt(await editor.create(profile="review"), "review")
    return await editor.marks("a.py")


async def watching(user, ws, profile):
    (ws / ".agentls/agents").mkdir(parents=True)
    trigger = "triggers:\n  - {files: ['*.py'], prompt: Look., debounce: 0.05}\n"
    (ws / ".agentls/agents/watch.yaml").write_text(f"{profile}\n{trigger}")
    await user.trust(ws)
    editor = await user.editor(ws, native=False)
    await editor.call("trigger/list")  # Its reply means that watching has begun.
    await editor.open("a.py")
    return editor


@pytest.mark.parametrize("native", [False, True])
async def test_the_fix_is_the_actions_own_edit_and_follows_typing(user, ws, model, native):
    editor = await user.editor(ws, native=native)
    await editor.open("a.py")
    (mark,) = await review(editor, model)
    assert (mark["message"], mark["code"]) == ("Divides by 2.", "review")
    assert mark["range"] == {
        "start": {"line": 1, "character": 10},
        "end": {"line": 2, "character": 20},
    }
    await editor.type("a.py", "import os\r\n" + SOURCE)
    assert not any(action.get("diagnostics") for action in await editor.actions("a.py", 2))
    fix, explain, dismiss, *_ = await editor.actions("a.py", 4)
    assert [a["title"].split(":")[0] for a in (fix, explain, dismiss)] == [
        "Fix",
        "Explain",
        "Dismiss",
    ]
    assert (fix["kind"], fix["isPreferred"], "command" in fix) == ("quickfix", True, False)

    await editor.run_action(fix)
    assert editor.buffers["a.py"] == "import os\r\n" + SOURCE.replace("/ 2", "/ len(xs)")
    await editor.no_marks("a.py")


async def test_explain_then_dismiss_in_an_editor_that_came_later(user, editor, ws, model):
    await review(editor, model)
    late = await user.editor(ws, native=False)
    assert len(late.diagnostics["a.py"]) == 1
    await late.open("a.py")
    model.add("It is wrong for three items.")
    await late.pick("Explain: ", "a.py", 2)
    assert "three items" in (await late.page()).read_text()
    assert "Divides by 2." in model.requests[-1].text

    await late.pick("Dismiss", "a.py", 2)
    await late.no_marks("a.py")
    await editor.no_marks("a.py")


async def test_without_action_literals_the_fix_is_a_command(user, ws, model):
    text_document = CAPABILITIES["textDocument"] | {"codeAction": {}}
    editor = await user.editor(ws, native=False, capabilities={"textDocument": text_document})
    await editor.open("a.py")
    await review(editor, model)
    await editor.pick("Fix", "a.py", 2)
    await editor.until(lambda: "len(xs)" in editor.buffers["a.py"])


async def test_diagnostics_use_the_clients_path_and_go_with_the_folder(user, ws, tmp_path, model):
    (link := tmp_path / "link").symlink_to(ws)
    editor = await user.editor(link)
    await review(editor, model)
    event = {"added": [], "removed": [{"uri": link.as_uri(), "name": "link"}]}
    await editor.notify("workspace/didChangeWorkspaceFolders", event=event)
    await editor.no_marks("a.py")


async def test_a_background_approval_waits_as_a_diagnostic_with_no_prompt(user, ws, model):
    editor = await watching(user, ws, "policy: workspace_only")
    model.add(ToolCalls.one("create_file", path="notes.md", content="noted\n"), "Done.")
    await editor.type("a.py", SOURCE + "x = 1\r\n")
    await editor.save("a.py")
    (mark,) = await editor.marks("a.py")
    assert "notes.md" in mark["message"]
    await editor.pick("Allow (", "a.py")
    await editor.event("turn.ended", status="completed")
    assert (ws / "notes.md").read_text() == "noted\n"
    assert {request.method for request in editor.requests} == {"window/workDoneProgress/create"}


async def test_a_failing_trigger_is_reported_once(user, ws, model):
    editor = await watching(user, ws, "extends: review")
    model.default = HttpError(401, "wrong key")
    for number in range(2):
        await editor.type("a.py", f"x = {number}\r\n")
        await editor.save("a.py")
        await editor.event("turn.ended", status="failed")
    await editor.sync()
    assert sum("wrong key" in m["message"] for m in editor.received("window/showMessage")) == 1
