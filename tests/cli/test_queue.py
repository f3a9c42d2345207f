"""Queued messages and totals on the command line."""

from tests.support.model_server import Held


async def test_an_edit_keeps_attachments_and_a_cancel_prints_what_waited(cli, client, model, ws):
    (ws / "a.txt").write_text("CONTENT")
    model.play([Held(), "Done."])
    agent = await client.create(policy="read_only")
    turn = agent.prompt("go")
    await model.request()
    item = await agent.follow_up([{"type": "file", "uri": (ws / "a.txt").as_uri()}])

    listed = await cli("agents", "queue", "last", "--edit", item.item_id, "read it")
    assert "read it + a.txt" in listed.stdout
    assert "Not sent: read it + a.txt" in (await cli("agents", "cancel", "last")).stderr
    await turn
    await agent.prompt("next")
    assert model.requests[-1].prompts == ["go", "next"]


async def test_a_total_names_the_requests_that_have_no_price(cli, client, editor, model):
    model.play(["Done."])
    agent = await client.create(policy="read_only")
    await agent.prompt("go")
    await editor.call("usage/add", agentId=agent.id, source="priced", cost=2)
    assert "$2.00 + 1 unpriced request" in (await cli("usage")).stdout
