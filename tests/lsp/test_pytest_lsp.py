"""The main job as pytest-lsp's client sees it. That client parses and checks each LSP message."""

import asyncio

import pytest
from lsprotocol import types
from pytest_lsp import ClientServerConfig, make_test_lsp_client

from tests.support.model_server import Held, ToolCalls
from tests.support.rpc import PATIENCE
from tests.support.user import AGENTLS

pytestmark = pytest.mark.filterwarnings("error::pytest_lsp.LspSpecificationWarning")

PROFILE = "extends: review\ntriggers:\n  - {files: ['*.py'], prompt: Review., debounce: 0.05}\n"
CAPABILITIES = types.ClientCapabilities(
    text_document=types.TextDocumentClientCapabilities(
        publish_diagnostics=types.PublishDiagnosticsClientCapabilities()
    ),
    window=types.WindowClientCapabilities(
        work_done_progress=True, show_message=types.ShowMessageRequestClientCapabilities()
    ),
)


@pytest.fixture
async def client(user, ws):
    (ws / "a.py").write_text("x = 1\n")
    (ws / ".agentls/agents").mkdir(parents=True)
    (ws / ".agentls/agents/watch.yaml").write_text(PROFILE)
    (ws / "a.txt").write_text("old\n")
    await user.trust(ws)
    client = await ClientServerConfig([AGENTLS, "serve"], make_test_lsp_client, user.env).start()
    client.answers, client.events = [], asyncio.Queue()

    @client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
    def prompt(params):
        wanted = client.answers.pop(0)
        return next(action for action in params.actions if action.title == wanted)

    @client.feature("agent/event")
    def event(params):
        client.events.put_nowait(params)

    await client.initialize_session(types.InitializeParams(CAPABILITIES, root_uri=ws.as_uri()))
    yield client
    await client.shutdown_session()
    await client.stop()


async def next_event(client, kind):
    while (event := await client.events.get()).type != kind:
        pass
    return event


async def test_progress_approvals_a_cancel_and_a_trigger(client, ws, model):
    call = client.protocol.send_request_async
    async with asyncio.timeout(PATIENCE):
        agent = (await call("agent/create", {"policy": "workspace_only"})).agentId
        prompt = {"agentId": agent, "content": "go"}

        for answer, old, new in [("Allow", "old", "new"), ("Deny", "new", "newer")]:
            client.answers.append(answer)
            model.add(ToolCalls.one("edit_file", path="a.txt", old=old, new=new), "Done.")
            assert (await call("agent/prompt", prompt)).status == "completed"
            assert (await next_event(client, "approval.resolved")).decision == answer.lower()
            await next_event(client, "turn.ended")
            assert (ws / "a.txt").read_text() == "new\n"
        begin, *reports, end = next(iter(client.progress_reports.values()))
        assert (begin.kind, end.kind) == ("begin", "end")
        assert any("a.txt" in report.message for report in reports)

        model.add(Held())
        running = asyncio.create_task(call("agent/prompt", prompt))
        await model.request(5)
        await call("agent/cancel", {"agentId": agent})
        assert (await running).status == "cancelled"
        await next_event(client, "turn.ended")

        finding = {"path": "a.py", "line": 1, "message": "Divides by zero.", "old": "1 / 0"}
        model.add(ToolCalls.one("report_findings", findings=[finding]), "One fault.")
        await call("trigger/list", {})  # Its reply means that watching has begun.
        (ws / "a.py").write_text("x = 1 / 0\n")
        assert (await next_event(client, "turn.started")).trigger
        await next_event(client, "turn.ended")
        (diagnostic,) = client.diagnostics[(ws / "a.py").as_uri()]
        assert diagnostic.message == "Divides by zero."
        assert len(client.progress_reports) == 4
    assert client.error is None
