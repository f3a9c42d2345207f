"""Several clients on one daemon."""

import asyncio
import os
import subprocess

import pytest

from tests.daemon.clients import pid_of, resident_mib, seqs_of, socket_editor, text_of
from tests.support.model_server import ModelServer, Text, ToolCalls
from tests.support.rpc import PATIENCE, RpcError

EDIT = ToolCalls.one("create_file", path="new.txt", content="made\n")


async def test_each_client_has_its_own_endpoint_key_model_and_path(user, ws, model):
    (ws / "bin").mkdir()
    (ws / "bin/only-here").write_text("#!/bin/sh\necho found it\n")
    (ws / "bin/only-here").chmod(0o755)
    first = await user.editor(ws)
    with ModelServer([ToolCalls.one("run_command", command="only-here"), "Two."]) as other:
        env = {
            "OPENAI_BASE_URL": f"{other.url}/v1",
            "OPENAI_API_KEY": "the-second-clients-key",
            "PATH": f"{ws / 'bin'}:{user.env['PATH']}",
        }
        second = await user.editor(ws, env=env, args=["--model", "openai-chat:other"])
        second.approve_all()
        model.play(["One."])
        await second.prompt(await second.create(policy="workspace_only"), "Run it")
        await first.prompt(await first.create(policy="read_only"), "Hello")

    assert await pid_of(first) == await pid_of(second)
    seen = [
        (r.json["model"], r.headers["Authorization"]) for r in (*model.requests, other.requests[0])
    ]
    assert seen == [("scripted", "Bearer test-key"), ("other", "Bearer the-second-clients-key")]
    assert "found it" in other.requests[1].results[0]
    with open(f"/proc/{await pid_of(first)}/environ", "rb") as environment:
        assert b"OPENAI" not in environment.read()
    for path in filter(lambda path: path.is_file(), user.home.rglob("*")):
        assert b"the-second-clients-key" not in path.read_bytes(), path


async def test_a_client_without_a_model_does_not_borrow_anothers(user, ws, editor):
    bare = await user.editor(ws, env={"AGENTLS_MODEL": None})

    with pytest.raises(RpcError) as refusal:
        await bare.prompt(await bare.create(policy="read_only"), "Hello")

    assert refusal.value.kind == "no_model"


async def test_clients_that_subscribe_during_a_stream_miss_and_repeat_nothing(
    user, ws, editor, model
):
    text = Text.numbered(300, delay=0.002)
    followers = [await socket_editor(user, ws) for _ in range(6)]
    model.play([text])
    agent = await editor.create(policy="read_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Go")
    starts = []
    for number, follower in enumerate(followers):
        await editor.until(lambda n=number: f" w{40 * n + 1}" in text_of(editor.events, agent))
        starts.append(editor.events[-1]["seq"] * (number % 3) // 2)
        follower.start("agent/subscribe", agentId=agent, after=starts[-1])
    await turn

    for follower, after in zip(followers, starts, strict=True):
        await follower.call("agent/wait", agentId=agent)
        await follower.until(lambda f=follower, a=after: len(f.events) + a >= len(editor.events))
        assert follower.events == editor.events[after:]
        await follower.close()


async def test_another_client_sees_what_was_missed_and_answers(user, ws, editor, model):
    model.play([EDIT, "Made it."])
    agent = await editor.create(policy="workspace_only")
    editor.start("agent/prompt", agentId=agent, content="Make a file")
    asked = await editor.event("approval.requested")
    await editor.kill()

    later = await user.editor(ws)
    await later.call("agent/subscribe", agentId=agent, after=0)
    assert await later.event("approval.requested") == asked
    await later.respond(asked)

    assert (await later.event("turn.ended"))["text"] == "Made it."
    assert (ws / "new.txt").read_text() == "made\n"


async def test_the_first_answer_wins(user, ws, editor, model):
    clients = [await socket_editor(user, ws) for _ in range(4)]
    decisions = ["deny", "allow", "deny", "allow"]
    model.play([EDIT, "Over."])
    agent = await editor.create(policy="workspace_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Make a file")
    approval = await editor.event("approval.requested")

    answers = [c.respond(approval, d) for c, d in zip(clients, decisions, strict=True)]
    outcomes = await asyncio.gather(*answers, return_exceptions=True)
    await turn

    assert [error.kind for error in outcomes if error] == ["already_answered"] * 3
    winner = decisions[outcomes.index(None)]
    assert [e["decision"] for e in editor.events if e["type"] == "approval.resolved"] == [winner]
    assert (ws / "new.txt").exists() == (winner == "allow")
    await asyncio.gather(*(client.close() for client in clients))


async def test_a_client_sees_only_the_workspaces_that_it_opened(user, ws, editor, model):
    elsewhere = ws.parent / "elsewhere"
    subprocess.run(["git", "init", "-q", elsewhere], env=user.env, check=True)
    (ws / "src").mkdir()
    stranger, neighbour = await user.editor(elsewhere), await user.editor(ws / "src")
    model.play([EDIT, "Over."])
    agent = await editor.create(policy="workspace_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Make a file")
    approval = await editor.event("approval.requested")

    assert (await stranger.call("agent/list"))["agents"] == []
    assert (await stranger.call("approval/list"))["approvals"] == []
    for method in ("agent/subscribe", "agent/snapshot", "agent/cancel", "agent/export"):
        assert (await stranger.error(method, agentId=agent)).kind == "unknown_agent"
    answer = {"approvalId": approval["approvalId"], "decision": "allow"}
    assert (await stranger.error("approval/respond", **answer)).kind == "unknown_approval"
    assert (await stranger.error("agent/list", workspace=ws.as_uri())).kind == "unknown_workspace"
    assert [a["agentId"] for a in (await neighbour.call("agent/list"))["agents"]] == [agent]
    await neighbour.call("approval/respond", **answer)
    await turn
    await stranger.sync()
    assert agent not in str([m for m in stranger.messages if "method" in m])


async def test_twenty_clients_follow_fifty_agents_while_one_reads_nothing(own_user, ws, model):
    """With AGENTLS_TEST_ROUNDS=30 it shows that memory stays flat over a longer run."""
    text = Text([f"{number:04}" + "x" * 2000 for number in range(10)], delay=0.02)
    model.play([], default=text)
    stalled, *readers = [await socket_editor(own_user, ws) for _ in range(20)]
    agents = [await readers[0].create(policy="read_only") for _ in range(50)]
    for client in (stalled, *readers[1:]):
        await asyncio.gather(*(client.call("agent/subscribe", agentId=a) for a in agents))
    pid = await pid_of(stalled)
    stalled.stop_reading()
    sizes = []

    for _ in range(int(os.environ.get("AGENTLS_TEST_ROUNDS", 3))):
        await asyncio.gather(*(readers[0].prompt(agent, "Go") for agent in agents))
        for reader in readers:
            await reader.sync()
            for agent in agents:
                seqs = seqs_of(reader.events, agent)
                assert seqs == sorted(set(seqs))
                assert text_of(reader.events, agent) == text.whole
            assert sum(event["type"] == "turn.ended" for event in reader.events) == len(agents)
            for record in (reader.events, reader.messages, reader.notifications):
                record.clear()
        for agent in agents:  # Else the histories would grow, as they should.
            await readers[0].call("agent/rewind", agentId=agent, entryId=0)
        model.play([], default=text)
        sizes.append(resident_mib(pid))

    print("resident MiB after each round:", sizes)
    assert max(sizes) - sizes[1] < 25
    await asyncio.gather(*(client.close() for client in (stalled, *readers)))


async def test_stalled_clients_are_dropped_and_resume_from_their_cursors(user, ws, editor, model):
    bare, relayed = await socket_editor(user, ws), await user.editor(ws)
    text = Text([f"{number:04}" + "x" * 8000 for number in range(400)])
    model.play([text])
    agent = await editor.create(policy="read_only")
    for client in (bare, relayed):
        await client.call("agent/subscribe", agentId=agent)
        client.stop_reading()

    assert (await editor.prompt(agent, "Go"))["text"] == text.whole
    async with asyncio.timeout(PATIENCE):
        while user.log.count("Dropped a client") < 2:
            await asyncio.sleep(0.2)  # Nothing tells one client that another has gone.

    bare.resume_reading()
    cursor = (await bare.notification("connection/dropped"))["cursors"][agent]
    assert cursor == bare.events[-1]["seq"]
    again = await socket_editor(user, ws)
    await again.call("agent/subscribe", agentId=agent, after=cursor)
    assert text_of(bare.events + again.events, agent) == text.whole
    relayed.resume_reading()  # Its relay does the same for it.
    await relayed.event("turn.ended")
    assert text_of(relayed.events, agent) == text.whole
    await asyncio.gather(bare.disconnect(), again.close())
