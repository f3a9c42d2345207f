"""The store grows with what was said, and gives back what has ended."""

import base64
import random
import sqlite3
from contextlib import closing

import pytest

from tests.support.model_server import Answer, Held, Text, ToolCalls
from tests.support.rpc import RpcError


@pytest.fixture
def size(user):
    """The bytes of `agents.db`, without free pages: there are none."""

    def measure():
        with closing(sqlite3.connect(user.config_dir / "state/agents.db")) as db:
            pragmas = "pragma_page_count, pragma_page_size, pragma_freelist_count"
            pages, page_size, free = db.execute(f"SELECT * FROM {pragmas}").fetchone()
        assert free == 0
        return pages * page_size

    return measure


def noise(size, seed=1):
    return random.Random(seed).randbytes(size // 2).hex()


def lines(count):
    return "".join(f"line {n} {noise(40, n)}\n" for n in range(count))


async def replay(editor, agent, after=0):
    editor.events.clear()
    await editor.call("agent/subscribe", agentId=agent, after=after)
    return list(editor.events)


async def test_reviewed_changes_leave_no_copy_of_a_large_file(editor, model, ws, size):
    (ws / "big.txt").write_text(text := lines(9000))
    (ws / "one-line.json").write_text(f'["old", "{noise(300_000)}"]')
    edits = [
        ToolCalls.one("edit_file", path="big.txt", old=f"line {n} ", new=f"row {n} ")
        for n in range(10)
    ]
    minified = ToolCalls.one("edit_file", path="one-line.json", old="old", new="new")
    model.play([*edits, minified, ToolCalls.one("delete_file", path="big.txt"), "Done."])
    agent, before = await editor.create(policy="workspace_only"), size()
    turn = editor.start("agent/prompt", agentId=agent, content="Edit")

    asked = await editor.event("approval.requested")
    assert asked["changes"][0]["oldText"] == text
    assert asked in (await editor.call("agent/snapshot", agentId=agent))["events"]
    editor.approve_all()
    await editor.respond(asked, amended={"big.txt": text.replace("line 0 ", "mine ")})
    assert (await turn)["status"] == "completed"

    assert not (ws / "big.txt").exists() and size() - before < 150_000
    with pytest.raises(RpcError, match="already answered"):
        await editor.respond(asked)
    kept = (await editor.call("agent/snapshot", agentId=agent))["events"]
    first, *_, deletion = [event for event in kept if event["type"] == "approval.requested"]
    assert first["diff"] == asked["diff"]
    assert first["changes"][0]["hunks"] == asked["changes"][0]["hunks"]
    assert deletion["diff"].endswith("[The rest of this diff was not kept.]\n")


async def test_chunks_are_packed_and_replay_exactly_from_any_seq(editor, model, size):
    answer = noise(5000)
    reply = Answer(Text.split(answer, 100, delay=0.02), reasoning="Hm.")
    model.play([reply, held := Held(Text(["Sec", "ond"]), after=1)])
    agent, before = await editor.create(policy="read_only"), size()
    await editor.prompt(agent, "Go")
    assert size() - before < 10 * len(answer)

    second = editor.start("agent/prompt", agentId=agent, content="Again")
    await editor.event("text.delta", text="Sec")
    live = list(editor.events)
    assert "".join(e["text"] for e in live if e["type"] == "text.delta") == answer + "Sec"
    for after in range(len(live) + 1):
        assert await replay(editor, agent, after) == live[after:]
    held.release()
    assert (await second)["text"] == "Second"


async def test_media_is_stored_once_and_goes_with_its_last_message(editor, model, size):
    def picture(seed):
        data = base64.b64encode(random.Random(seed).randbytes(400_000)).decode()
        return {"type": "image", "mediaType": "image/png", "data": data}

    model.play([], default="Seen.")
    before, shown = size(), picture(1)
    agent = await editor.create(policy="read_only")
    await editor.call("agent/followUp", agentId=agent, content=[shown])
    await editor.prompt(agent, [shown])
    fork = (await editor.call("agent/fork", agentId=agent))["agentId"]
    dropped = await editor.call("agent/steer", agentId=fork, content=[picture(2)])
    await editor.call("queue/remove", agentId=fork, itemId=dropped["itemId"])
    assert 400_000 < size() - before < 500_000

    await editor.call("agent/delete", agentId=agent)
    assert (await editor.call("agent/export", agentId=fork))["text"].count(shown["data"]) == 2
    await editor.call("agent/delete", agentId=fork)
    assert size() - before < 50_000
