"""The same work over each transport."""

import pytest

from tests.daemon.clients import seqs_of, text_of
from tests.support.model_server import Held, Text, ToolCalls


@pytest.fixture
async def standalone(user, ws):
    return await user.editor(ws, standalone=True)


@pytest.fixture
async def relay(user, ws):
    return await user.editor(ws)


@pytest.fixture
async def websocket(web, ws):
    return await web.editor(ws)


@pytest.fixture(params=["standalone", "relay", "websocket"])
def client(request):
    return request.getfixturevalue(request.param)


async def test_a_turn_streams_and_replays_from_any_seq(client, model):
    text = Text([*Text.numbered(30).chunks, " é\u2028🙂\r\n"], delay=0.002)
    model.play([text])
    agent = await client.create(policy="read_only")

    result = await client.prompt(agent, "Say a lot")

    assert (result["status"], result["text"]) == ("completed", text.whole)
    live = list(client.events)
    assert text_of(live, agent) == text.whole
    assert seqs_of(live, agent) == list(range(1, len(live) + 1))
    for after in range(len(live) + 1):
        start = len(client.events)
        reply = await client.call("agent/subscribe", agentId=agent, after=after)
        assert reply["seq"] == len(live)
        assert client.events[start:] == live[after:]


async def test_an_approved_edit_lands_in_a_large_unsaved_buffer(client, model, ws):
    (ws / "a.txt").write_text("saved\n")
    padding = "a line that makes the message span many reads\n" * 30_000
    await client.open("a.txt", f"typed\n{padding}")
    model.play([ToolCalls.one("edit_file", path="a.txt", old="typed", new="edited"), "Done."])
    agent = await client.create(policy="workspace_only")
    turn = client.start("agent/prompt", agentId=agent, content="Edit it")

    approval = await client.event("approval.requested")
    assert "+edited" in approval["diff"]
    await client.respond(approval)

    assert (await turn)["status"] == "completed"
    assert client.buffers["a.txt"] == f"edited\n{padding}"
    assert (ws / "a.txt").read_text() == "saved\n"


async def test_bad_messages_and_a_cancel_leave_the_connection_working(client, model):
    client.channel.send(b"{not json")
    await client.until(lambda: [m for m in client.messages if m.get("id", 0) is None])
    assert (await client.error("no/such")).code == -32601
    model.play([Held(Text.numbered(5), after=2), "Again."])
    agent = await client.create(policy="read_only")
    turn = client.start("agent/prompt", agentId=agent, content="Go")
    await client.event("text.delta")

    await client.call("agent/cancel", agentId=agent)

    assert (await turn)["status"] == "cancelled"
    assert (await client.prompt(agent, "Once more"))["text"] == "Again."
