"""A store of the first schema shrinks, and gives every client what it gave before."""

import base64
import json
import random
import sqlite3
from contextlib import closing

from tests.release.stored import RELEASED, thaw

PICTURE = base64.b64encode(random.Random(1).randbytes(200_000)).decode()


def fatten(db):
    """As that release stored a large file, a slow stream and a picture that was sent twice."""
    text = random.Random(2).randbytes(100_000).hex()
    for table in ("events", "approvals"):
        db.execute(
            f"UPDATE {table} SET data = json_set(data, '$.changes[0].oldText', ?1,"
            " '$.changes[0].newText', ?1) WHERE agent_id = 'lead' AND data LIKE '%\"hunks\"%'",
            (text,),
        )
    (last,) = db.execute("SELECT max(seq) FROM events WHERE agent_id = 'interrupted'").fetchone()
    for seq in range(last + 1, last + 5000):
        delta = {"type": "text.delta", "text": f"é{seq}\n", "agentId": "interrupted", "seq": seq}
        db.execute("INSERT INTO events VALUES ('interrupted', ?, ?)", (seq, json.dumps(delta)))
    attach = "SET data = json_set(data, '$.attachments', json(?)) WHERE agent_id = 'lead'"
    attachments = (json.dumps([["image/png", PICTURE, "a.png"]]),)
    db.execute(f"UPDATE entries {attach} AND id = 1", attachments)
    db.execute(f"UPDATE queue {attach}", attachments)


async def test_an_old_store_shrinks_and_loses_nothing(own_user, ws, model):
    state = own_user.config_dir / "state"
    thaw(RELEASED / "0.1.0", state, ws)
    with closing(sqlite3.connect(state / "agents.db")) as db, db:
        fatten(db)
        before = {}
        for agent, data in db.execute("SELECT agent_id, data FROM events ORDER BY seq"):
            before.setdefault(agent, []).append(json.loads(data))
    old_size = (state / "agents.db").stat().st_size

    editor = await own_user.editor(ws, standalone=True)
    assert (state / "agents.db").stat().st_size < old_size / 2.5
    for agent, events in before.items():
        for after in (len(events) - 1, max(len(events) - 20, 1), 0):
            editor.events.clear()
            await editor.call("agent/subscribe", agentId=agent, after=after)
            if len(editor.events) == len(events) - after:
                assert editor.events == events[after:]
            else:  # Merged, for a client that fell behind.
                said = [e.get("text", "") for e in events[after:]]
                assert "".join(e.get("text", "") for e in editor.events) == "".join(said)

    model.play([], default="Again.")
    await editor.prompt("lead", "More")
    assert (await editor.call("agent/export", agentId="lead"))["text"].count(PICTURE) == 2
