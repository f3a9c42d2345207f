"""Document sync, and edits on their way back to the editor."""

import pytest

from tests.support.editor import CAPABILITIES
from tests.support.model_server import ToolCalls
from tests.support.rpc import RpcError


async def edit(editor, model, path, old, new):
    """Returns what the model was told."""
    editor.approve_all()
    model.add(ToolCalls.one("edit_file", path=path, old=old, new=new), "done")
    await editor.prompt(await editor.create(policy="workspace_only"), "edit")
    return model.requests[-1].results[0]


async def view(editor, model, path):
    model.add(ToolCalls.one("view_file", path=path), "done")
    await editor.prompt(await editor.create(policy="read_only"), "read")
    return model.requests[-1].results[0]


@pytest.mark.parametrize(("encoding", "start"), [(None, 3), ("utf-8", 5), ("utf-32", 2)])
async def test_e6_columns_count_in_the_negotiated_encoding(user, ws, model, encoding, start):
    (ws / "a.txt").write_text("😀 old")
    editor = await user.editor(ws, encoding=encoding)
    assert editor.encoding == (encoding or "utf-16")
    await editor.open("a.txt")
    await edit(editor, model, "a.txt", "old", "new")
    (change,) = editor.received("workspace/applyEdit")[0]["edit"]["documentChanges"]
    assert change["textDocument"] == {"uri": editor.uri("a.txt"), "version": 1}
    span = {"start": {"line": 0, "character": start}, "end": {"line": 0, "character": start + 3}}
    assert change["edits"] == [{"range": span, "newText": "new"}]

    await editor.type("a.txt", "😀 brand new")
    assert "😀 brand new" in await view(editor, model, "a.txt")


async def test_whole_and_incremental_changes_mix_in_one_notification(editor, ws, model):
    (ws / "a.txt").write_text("disk\n")
    await editor.open("a.txt")
    at = {"line": 1, "character": 0}
    whole = {"range": None, "text": "a\fb\u2028c\r\nd\r\n"}
    changes = [{"text": ""}, whole, {"range": {"start": at, "end": at}, "text": "X"}]
    document = {"uri": editor.uri("a.txt"), "version": 2}
    await editor.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
    assert "Xd" in await view(editor, model, "a.txt")

    await editor.close_document("a.txt")
    assert "disk" in await view(editor, model, "a.txt")


async def test_a_change_that_cannot_be_read_stops_edits_to_that_buffer(editor, ws, model):
    (ws / "a.txt").write_text("disk\n")
    await editor.open("a.txt", "buffer\n")
    document = {"uri": editor.uri("a.txt"), "version": 2}
    changes = [{"text": None}]
    await editor.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
    await editor.message("lost track of a.txt")
    assert "disk" in await view(editor, model, "a.txt")


async def test_an_edit_names_the_document_as_the_client_does(user, ws, tmp_path, model):
    (ws / "é 1.txt").write_text("old\n")
    (link := tmp_path / "link").symlink_to(ws)
    editor = await user.editor(link)
    await editor.open("é 1.txt")
    await edit(editor, model, "é 1.txt", "old", "new")
    assert editor.buffers["é 1.txt"] == "new\n"
    assert editor.received("workspace/applyEdit")


async def test_a_file_open_under_two_names_stays_open_until_both_close(editor, ws, model):
    (ws / "a.txt").write_text("disk\n")
    (ws / "alias.txt").symlink_to("a.txt")
    await editor.open("a.txt", "first\n")
    await editor.open("alias.txt")
    await editor.close_document("alias.txt")
    assert "first" in await view(editor, model, "a.txt")


async def test_a_client_without_versioned_edits_gets_plain_changes(user, ws, model):
    (ws / "a.txt").write_text("old\n")
    workspace = CAPABILITIES["workspace"] | {"workspaceEdit": {}}
    editor = await user.editor(ws, capabilities={"workspace": workspace})
    await editor.open("a.txt")
    await editor.notify(
        "textDocument/didOpen",
        textDocument={"uri": "untitled:1", "languageId": "text", "version": 1, "text": "x"},
    )
    await edit(editor, model, "a.txt", "old", "new")
    assert list(editor.received("workspace/applyEdit")[0]["edit"]) == ["changes"]
    assert editor.buffers["a.txt"] == "new\n"
    assert not editor.received("window/logMessage")


async def test_an_error_reply_to_an_edit_reaches_the_model_and_spares_the_disk(editor, ws, model):
    def refuse(_):
        raise RpcError(-32603, "Edits on `a.txt' require version 1, you have 2")

    (ws / "a.txt").write_text("old\n")
    await editor.open("a.txt")
    editor.handle("workspace/applyEdit", refuse)
    await edit(editor, model, "a.txt", "old", "new")
    assert (await editor.event("tool.ended"))["status"] == "error"
    assert (ws / "a.txt").read_text() == "old\n"
