"""An import or a fork gives all of the conversation, or no agent."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

ENTRIES = 4000
EXPORT = json.dumps(
    {
        "format": "agentls-export",
        "version": 1,
        "entries": [
            {"kind": "response" if n % 2 else "prompt", "turn": n // 2, "text": f"Entry {n}"}
            for n in range(ENTRIES)
        ],
    }
)


def entry_counts(user):
    select = "SELECT id, (SELECT count(*) FROM entries WHERE agent_id = agents.id) FROM agents"
    with closing(sqlite3.connect(user.config_dir / "state/agents.db")) as db:
        return dict(db.execute(select))


@pytest.mark.parametrize("method", ["agent/import", "agent/fork"])
async def test_a_copy_is_whole_from_the_moment_it_exists(own_user, ws, method):
    editor = await own_user.editor(ws, standalone=True)
    params = {"text": EXPORT, "agentId": "copy"}
    if method == "agent/fork":
        await editor.call("agent/import", text=EXPORT, agentId="source")
        params = {"agentId": "source", "newAgentId": "copy"}

    copying = editor.start(method, **params)
    while "copy" not in (counts := await asyncio.to_thread(entry_counts, own_user)):
        assert not copying.done() or copying.result()
    await editor.kill()
    assert counts["copy"] == ENTRIES

    editor = await own_user.editor(ws, standalone=True)
    snapshot = await editor.call("agent/snapshot", agentId="copy", turns=1)
    assert snapshot["earlierTurns"] == ENTRIES // 2 - 1
    assert snapshot["events"][-1]["text"] == f"Entry {ENTRIES - 1}"
