"""Kills the daemon at seeded random points. AGENTLS_TEST_KILLS=200 makes it the full run."""

import asyncio
import itertools
import os
import random
import signal
from collections import Counter

import pytest

from tests.support.model_server import Answer, Text
from tests.support.rpc import RpcError

KILLS = int(os.environ.get("AGENTLS_TEST_KILLS", "6"))
AGENTS = ("a", "b", "c")


def scripted_work(marks):
    """Two rounds, each an edit and a command that leave a mark of their own, then an answer."""

    def reply(request):
        last_prompt = max(n for n, item in enumerate(request.items) if item[0] == "user")
        if sum(item[0] == "result" for item in request.items[last_prompt:]) >= 4:
            return Text.numbered(5, delay=0.005)
        name = request.prompts[0]
        edit = {"path": f"{name}.txt", "old": "END", "new": f"m{next(marks)}\nEND"}
        command = {"command": f"echo m{next(marks)} >> {name}.log"}
        return Answer("Working.", [("edit_file", edit), ("run_command", command)])

    return reply


async def keep_busy(editor, agent, prompts):
    try:
        result = await editor.call("agent/resume", agentId=agent)
        assert result["status"] == "completed", result
    except RpcError as error:
        if error.kind != "not_found":
            raise
    for _ in prompts:
        assert (await editor.prompt(agent, agent))["status"] == "completed"


async def reattach(user, ws, acknowledged):
    editor = await user.editor(ws)
    for agent in AGENTS:
        await editor.call("agent/subscribe", agentId=agent, after=0)
    stored = {(event["agentId"], event["seq"]): event for event in editor.events}
    assert all(stored.get((e["agentId"], e["seq"])) == e for e in acknowledged)

    def approvals(kind):
        return {event["approvalId"] for event in editor.events if event["type"] == kind}

    listed = {one["approvalId"] for one in (await editor.call("approval/list"))["approvals"]}
    assert listed == approvals("approval.requested") - approvals("approval.resolved")
    editor.approve_all()
    return editor


@pytest.mark.timeout(60 * KILLS + 60)
async def test_kills_lose_no_event_and_repeat_no_effect(own_user, ws, model):
    rng = random.Random(4)
    model.play([], default=scripted_work(itertools.count()))
    editor = await own_user.editor(ws)
    for agent in AGENTS:
        (ws / f"{agent}.txt").write_text("END\n")
        await editor.create(policy="workspace_only", agentId=agent)
    editor.approve_all()

    for _ in range(KILLS):
        pid = (await editor.call("daemon/status"))["pid"]
        moment = len(editor.events) + rng.randint(1, 70)
        work = [asyncio.create_task(keep_busy(editor, a, itertools.count())) for a in AGENTS]
        await editor.until(
            lambda e=editor, m=moment, w=work: len(e.events) >= m or any(t.done() for t in w)
        )
        await asyncio.sleep(rng.random() / 200)  # Not a wait: it moves the kill between events.
        for task in work:
            assert task.cancel(), task.result()
        editor.process.kill()  # Or the relay would start the next daemon, and resume the turns.
        os.kill(pid, signal.SIGKILL)
        await editor.kill()
        editor = await reattach(own_user, ws, editor.events)
        model.requests.clear()
    await asyncio.gather(*(keep_busy(editor, agent, [1]) for agent in AGENTS))

    landed = Counter(word for file in ws.glob("?.*") for word in file.read_text().split())
    del landed["END"]
    assert set(landed.values()) == {1}
    started = {(e["agentId"], e["callId"]): e for e in editor.events if e["type"] == "tool.started"}
    outcomes = Counter()
    for event in editor.events:
        if event["type"] == "tool.ended":
            args = started.pop((event["agentId"], event["callId"]))["args"]
            mark = args["new"].split()[0] if "new" in args else args["command"].split()[1]
            assert mark in landed or event["status"] == "unknown", event
            outcomes[event["status"]] += 1
    assert not started
    print(f"{KILLS} kills, {len(editor.events)} events, calls: {dict(outcomes)}")
