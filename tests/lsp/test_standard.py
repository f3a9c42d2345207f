"""Standard LSP as pytest-lsp's client sees it, with the capabilities that real editors declare.

That client parses each message and checks it against the specification.
"""

import asyncio

import pytest
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities, make_test_lsp_client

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


EDITORS = pytest.mark.parametrize(
    "capabilities",
    [pytest.param(client_capabilities(n), id=n) for n in ("visual-studio-code", "neovim", "emacs")],
)
SOURCE = "'😀'; x = 1 / 0\n"


@pytest.fixture
def capabilities():
    return CAPABILITIES


@pytest.fixture
async def client(user, ws, capabilities):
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

    hello = types.InitializeParams(capabilities, root_uri=ws.as_uri())
    client.server = await client.initialize_session(hello)
    yield client
    assert client.error is None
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


async def prompt(client, profile):
    call = client.protocol.send_request_async
    agent = (await call("agent/create", {"profile": profile})).agentId
    return await call("agent/prompt", {"agentId": agent, "content": "go"})


def open_document(client, path, text):
    document = types.TextDocumentItem(path.as_uri(), "text", 1, text)
    client.text_document_did_open(types.DidOpenTextDocumentParams(document))


async def marks(client, uri, count):
    while len(client.diagnostics.get(uri, ())) != count:
        await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    return client.diagnostics[uri]


@EDITORS
async def test_an_agent_reads_the_buffer_as_it_changes_and_the_disk_once_it_closes(
    client, ws, model
):
    uri = (ws / "a.txt").as_uri()

    async def viewed():
        model.play([ToolCalls.one("view_file", path="a.txt"), "ok"])
        await prompt(client, "ask")
        return model.requests[1].results[0]

    async with asyncio.timeout(PATIENCE):
        open_document(client, ws / "a.txt", "opened\n")
        assert "opened" in await viewed()
        typed = [types.TextDocumentContentChangeWholeDocument("typed\n")]
        document = types.VersionedTextDocumentIdentifier(version=2, uri=uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, typed))
        assert "typed" in await viewed()
        closed = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        client.text_document_did_close(closed)
        assert "old" in await viewed()


@EDITORS
async def test_a_finding_is_a_diagnostic_with_a_fix_an_explanation_and_a_dismissal(
    client, ws, model
):
    uri = (ws / "b.txt").as_uri()
    finding = {"path": "b.txt", "line": 1, "message": "By zero.", "old": "1 / 0", "new": "1"}
    model.add(ToolCalls.one("report_findings", findings=[finding]), "One fault.")
    (ws / "b.txt").write_text(SOURCE)

    async with asyncio.timeout(PATIENCE):
        open_document(client, ws / "b.txt", SOURCE)
        await prompt(client, "review")
        (mark,) = await marks(client, uri, 1)
        encoding = client.server.capabilities.position_encoding
        assert mark.range.start.character == {"utf-8": 12, "utf-16": 10, "utf-32": 9}[encoding]

        where = types.TextDocumentIdentifier(uri), mark.range, types.CodeActionContext([mark])
        fix, explain, dismiss, *_ = await client.text_document_code_action_async(
            types.CodeActionParams(*where)
        )
        assert (fix.kind, explain.title.split(":")[0]) == ("quickfix", "Explain")
        assert fix.edit and not fix.command
        assert dismiss.title == "Dismiss: By zero."

        # lsprotocol misreads an action that holds a command, so that is built here.
        (listed,) = (await client.protocol.send_request_async("finding/list", {})).findings
        command = types.ExecuteCommandParams("agentls.finding.dismiss", [{"id": listed.findingId}])
        assert command.command in client.server.capabilities.execute_command_provider.commands
        await client.workspace_execute_command_async(command)
        await marks(client, uri, 0)


async def test_a_folder_can_be_swapped_for_another(client, ws, tmp_path, model):
    (second := tmp_path.resolve() / "second").mkdir()
    (second / "a.txt").write_text("from the second folder\n")
    added, removed = ([types.WorkspaceFolder(path.as_uri(), path.name)] for path in (second, ws))
    change = types.WorkspaceFoldersChangeEvent(added, removed)
    client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(change))
    model.add(ToolCalls.one("view_file", path="a.txt"), "ok")

    await asyncio.wait_for(prompt(client, "ask"), PATIENCE)

    assert "from the second folder" in model.requests[1].results[0]
