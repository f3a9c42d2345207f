"""Damaged exports."""

import json
import random

from agentls.conversation.exchange import from_json
from agentls_protocol.errors import AgentlsError
from tests.support.model_server import Text, ToolCalls

WRITE = ToolCalls.one("create_file", path="a.txt", content="x")


async def two_turns(editor, model):
    model.play([Text.split("first answer", 5, delay=0.02), WRITE, "second answer"], default="ok")
    agent = await editor.create(policy="allow_all")
    await editor.prompt(agent, "Première")
    await editor.prompt(agent, "Second")
    return agent


async def test_a_damaged_export_is_refused_or_gives_a_valid_history(editor, model):
    export = (await editor.call("agent/export", agentId=await two_turns(editor, model)))["text"]
    junk = [None, -1, 3, "", "result", "summary", [], [1], [4], {}, [{"id": "x"}], 1e308, True]
    rng, refused = random.Random(7), 0
    for round in range(400):
        data = json.loads(export)
        entries = data["entries"]
        for _ in range(rng.randint(1, 3)):
            entry = rng.choice(entries)
            match rng.randrange(3):
                case 0:
                    entries.remove(entry)
                case 1:
                    entries.insert(rng.randrange(len(entries)), dict(entry))
                case 2:
                    entry[rng.choice([*entry, "kept", "calls", "callId"])] = rng.choice(junk)
        try:
            from_json(json.dumps(data))
        except AgentlsError:
            refused += 1
            continue
        if round % 4 == 0:
            copy = (await editor.call("agent/import", text=json.dumps(data)))["agentId"]
            assert (await editor.prompt(copy, "Go"))["status"] == "completed", data
    assert 100 < refused < 400
