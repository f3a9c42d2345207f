"""The relay outlasts the daemon."""

import subprocess
import sys

import pytest

from tests.daemon.clients import pid_of, seqs_of
from tests.support.model_server import Held, Text, ToolCalls
from tests.support.rpc import RpcError


async def test_a_new_daemon_gets_the_editors_buffers_folders_and_subscriptions(own_user, ws, model):
    added = ws.parent / "added"
    added.mkdir()
    for name in ("a.txt", "closed.txt"):
        (ws / name).write_text("saved\n")
    editor = await own_user.editor(ws)
    folders = {"added": [{"uri": added.as_uri(), "name": "added"}], "removed": []}
    await editor.notify("workspace/didChangeWorkspaceFolders", event=folders)
    await editor.open("a.txt", "🙂 one\r\ntwo\r\n")
    await editor.type("a.txt", "🙂 typed one\r\ntwo\r\n")
    await editor.open("closed.txt", "thrown away\n")
    await editor.close_document("closed.txt")
    reads = ToolCalls([("view_file", {"path": name}) for name in ("a.txt", "closed.txt")])
    model.play([Held(Text.numbered(5), after=2), reads, "Read."])
    agent = await editor.create(policy="read_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Read them")
    await editor.event("text.delta")

    await own_user.kill_server(editor)

    with pytest.raises(RpcError) as loss:
        await turn
    assert loss.value.kind == "disconnected"
    await editor.notification("connection/restored")
    assert (await editor.call("agent/resume", agentId=agent))["text"] == "Read."
    typed, closed = model.requests[-1].results
    assert "🙂 typed one" in typed and "saved" in closed
    seqs = seqs_of(editor.events, agent)
    assert seqs == sorted(set(seqs))
    assert (await editor.call("agent/list", workspace=added.as_uri()))["agents"] == []


async def test_a_stopped_daemon_stays_stopped_until_it_is_needed(own_user, ws):
    (ws / "a.txt").write_text("saved\n")
    editor = await own_user.editor(ws)
    await editor.open("a.txt")
    first = await pid_of(editor)
    await own_user.run("daemon", "stop")

    await editor.notify("textDocument/didSave", textDocument={"uri": editor.uri("a.txt")})
    await editor.call("textDocument/codeLens", textDocument={"uri": editor.uri("a.txt")})
    assert (await own_user.run("daemon", "status")).returncode == 1

    assert await pid_of(editor) != first
    assert await editor.close() == 0


async def test_a_daemon_that_keeps_dying_is_not_restarted_for_ever(own_user, ws, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from agentls.transport import relay\n"
        "relay.MAX_RECONNECTS, relay.RECONNECT_WINDOW_SECONDS = 1, 3600\n"
    )
    editor = await own_user.editor(ws, env={"PYTHONPATH": str(tmp_path)})
    await own_user.kill_server(editor)
    await editor.notification("connection/restored")

    await own_user.kill_server(editor)

    assert "keeps failing" in (await editor.notification("window/showMessage"))["message"]
    assert (await own_user.run("daemon", "status")).returncode == 1


@pytest.mark.parametrize("protocol", ["lsp", "acp"])
def test_the_relay_imports_nothing_heavy(protocol):
    code = (
        f"import agentls.cli.main, agentls.cli.stdio, agentls.transport.relay, "
        f"agentls.{protocol}.replay, sys; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"asyncio", "pydantic", "argparse", "subprocess", "logging"} & set(loaded)
