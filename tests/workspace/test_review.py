"""An approver takes some hunks or amends the text, and the model learns what landed."""

import pytest

from tests.support.file_calls import create, view
from tests.support.steps import write

OLD = b"a\r\nb\r\nc\r\nd\r\n"


async def answered(agent, ws, **answer):
    write(ws, {"f": OLD})
    agent.start(view("f"), create("f", "A\nb\nc\nD\nE\n"))
    approval = await agent.approval()
    await agent.editor.respond(approval, **answer)
    return approval, (await agent.finish())[1]


async def test_only_the_accepted_hunks_land(agent, ws):
    approval, told = await answered(agent, ws, hunks=[1], reason="Keep the a.")
    assert approval["changes"][0]["hunks"] == [
        {"id": 0, "oldStart": 1, "oldText": "a\n", "newStart": 1, "newText": "A\n"},
        {"id": 1, "oldStart": 4, "oldText": "d\n", "newStart": 4, "newText": "D\nE\n"},
    ]
    assert (ws / "f").read_bytes() == b"a\r\nb\r\nc\r\nD\r\nE\r\n"
    assert all(part in told for part in ("Only this landed", "+D", "Keep the a."))
    assert "+A" not in told + agent.ended[1]["diff"]


async def test_amended_text_lands_and_outlives_the_models_next_write(agent, ws):
    _, told = await answered(agent, ws, amended={"f": "mine\nb\nc\nD\nE\n"})
    assert (ws / "f").read_bytes() == b"mine\r\nb\r\nc\r\nD\r\nE\r\n"
    assert "+mine" in told
    await agent.turn(create("f", "A\nb\nc\nD\nF\n"))
    assert (ws / "f").read_bytes() == b"mine\r\nb\r\nc\r\nD\r\nF\r\n"


@pytest.mark.parametrize("answer", [{"hunks": []}, {"decision": "deny"}])
async def test_accepting_nothing_changes_nothing(agent, ws, answer):
    await answered(agent, ws, **answer)
    assert agent.ended[1]["status"] != "ok"
    assert (ws / "f").read_bytes() == OLD


async def test_typing_is_merged_with_a_partial_answer(agent, editor, ws):
    write(ws, {"f": "a\nb\nc\n"})
    await editor.open("f")
    agent.start(create("f", "A\nb\nC\n"))
    approval = await agent.approval()
    await editor.type("f", "a!\nb\nc\n")
    await editor.respond(approval, hunks=[1])
    await agent.finish()
    assert editor.buffers["f"] == "a!\nb\nC\n"
