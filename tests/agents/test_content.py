"""What a prompt can hold, questions to the user, and what editors know."""

import base64

import pytest

from tests.support.model_server import ToolCalls

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()
ERROR = {"line": 1, "message": "undefined name", "severity": "error"}


async def test_blocks_reach_the_model_from_the_live_buffer(editor, ws, model):
    (ws / "a.txt").write_text("saved\n")
    await editor.open("a.txt", "one\nunsaved\nthree\n")
    model.play(["ok"])
    note = base64.b64encode("\ufeffcafé".encode()).decode()
    blocks = [
        {"type": "text", "text": "Look"},
        {"type": "file", "uri": editor.uri("a.txt"), "startLine": 2, "endLine": 2},
        {"type": "image", "mediaType": "Image/PNG", "data": PNG, "name": "shot.png"},
        {"type": "document", "mediaType": "text/plain", "data": note, "name": "note.txt"},
        {"type": "diagnostics", "uri": editor.uri("a.txt"), "diagnostics": [ERROR]},
        {"type": "url", "url": f"{model.url}/v1/models"},
    ]

    await editor.prompt(await editor.create(policy="read_only"), blocks)

    sent = model.requests[0].text
    assert all(part in sent for part in ("unsaved", PNG, "\\ncafé", "undefined name", "<page"))
    assert "three" not in sent
    started = await editor.event("turn.started", text="Look")
    assert started["attachments"][:3] == ["a.txt:2-2", "shot.png", "note.txt"]


@pytest.mark.parametrize(
    ("block", "kind"),
    [
        ({"type": "file", "uri": ".env"}, "denied"),
        ({"type": "file", "uri": "../outside.txt"}, "denied"),
        ({"type": "file", "uri": "missing.txt"}, "invalid_params"),
        ({"type": "image", "mediaType": "image/png", "data": "%%"}, "invalid_params"),
        ({"type": "image", "mediaType": "image/tiff", "data": PNG}, "invalid_params"),
        ({"type": "text", "text": " "}, "invalid_params"),
        ({"type": "text", "text": "x" * 4_000_001}, "too_large"),
    ],
    ids=range(7),
)
async def test_a_bad_block_starts_no_turn(editor, ws, block, kind):
    for name in (".env", "../outside.txt"):
        (ws / name).write_text("MARKER")
    block = block | ({"uri": editor.uri(block["uri"])} if "uri" in block else {})
    agent = await editor.create(policy="read_only")

    assert (await editor.error("agent/prompt", agentId=agent, content=[block])).kind == kind
    assert editor.events == []


async def test_a_question_is_routed_like_an_approval(editor, model):
    model.play([ToolCalls.one("ask_question", question="Which?", options=["red", "blue"]), "ok"])
    turn = editor.start("agent/prompt", agentId=await editor.create(profile="ask"), content="Go")

    question = await editor.event("approval.requested", kind="question", title="Which?")
    empty = await editor.error(
        "approval/respond", approvalId=question["approvalId"], decision="allow"
    )
    await editor.respond(question, answer="blue")
    await turn

    assert empty.kind == "invalid_params" and question["options"] == ["red", "blue"]
    assert "blue" in model.requests[1].results[0]


async def test_the_model_hears_of_the_errors_that_its_edit_brought(user, ws, model):
    (ws / "a.py").write_text("x = 1\n")
    editor = await user.editor(ws, options={"diagnostics": True})
    await editor.open("a.py")
    old = {"line": 1, "message": "was there"}
    await editor.notify("editor/diagnostics", uri=editor.uri("a.py"), diagnostics=[old])
    await editor.notify("editor/diagnostics", uri=editor.uri(".env"), diagnostics=[ERROR])

    async def lint(_):
        await editor.notify("editor/diagnostics", uri=editor.uri("a.py"), diagnostics=[old, ERROR])

    editor.before_edit = lint
    edit = ToolCalls.one("edit_file", path="a.py", old="1", new="y")
    model.play([edit, ToolCalls.one("get_diagnostics"), "ok"])
    await editor.prompt(await editor.create(policy="allow_all"), "Go")

    assert model.requests[1].results[0].endswith("errors:\na.py:1: error: undefined name")
    listed = model.requests[2].results[1]
    assert "was there" in listed and ".env" not in listed and len(model.requests[2].prompts) == 1


async def test_definitions_come_from_the_editor_and_quote_no_secret(user, ws, model):
    (ws / "a.py").write_text("def go(): ...\n😀 = lib.go()\n")
    (ws / ".env").write_text("MARKER=1\n")
    editor = await user.editor(ws, options={"navigation": True})
    places = [{"uri": editor.uri(name), "line": 1, "column": 1} for name in ("a.py", ".env")]
    editor.handle("editor/definition", lambda _: {"places": places})
    model.play([ToolCalls.one("find_definition", path="a.py", line=2, symbol="lib.go"), "ok"])

    await editor.prompt(await editor.create(policy="read_only"), "Go")

    assert (await editor.request("editor/definition")).params["column"] == 9
    assert model.requests[1].results == ["a.py:1: def go(): ...\n.env:1"]
