"""The three transports, and what a script sees when its connection is lost."""

import asyncio
import json
import os
import signal
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from agentls_client import AgentlsError, Client, daemon, events, stdio, tool, websocket
from agentls_protocol import methods
from agentls_protocol.wire import Empty
from tests.support.model_server import Held, Text, ToolCalls

WRITE = ToolCalls.one("create_file", path="a.txt", content="a\n")


@tool
def add(a: int, b: int) -> int:
    """Add."""
    return a + b


class Flaky:
    """A transport whose connection a test can cut, now or at the next message of a method."""

    def __init__(self, transport):
        self._transport = transport
        self.online = asyncio.Event()
        self.online.set()
        self.cut_at = None

    @asynccontextmanager
    async def __call__(self):
        await self.online.wait()
        self._cut = asyncio.get_running_loop().create_future()
        async with self._transport() as self._channel:
            yield self

    def cut(self):
        self._cut.set_result(None)

    async def send(self, body):
        if self.cut_at and json.loads(body).get("method") == self.cut_at:
            self.cut_at = None
            self.cut()
        elif not self._cut.done():
            await self._channel.send(body)

    async def receive(self):
        receiving = asyncio.create_task(self._channel.receive())
        try:
            await asyncio.wait([receiving, self._cut], return_when=asyncio.FIRST_COMPLETED)
            return None if self._cut.done() else receiving.result()
        finally:
            receiving.cancel()


async def converse(client, model, ws):
    model.play([ToolCalls.one("add", a=2, b=3), WRITE, Text(["Do", "né"])])
    agent = await client.create(policy="workspace_only", tools=[add], on_approval=lambda _: True)
    turn = agent.prompt("go")
    text = "".join([event.text async for event in turn if event.type == "text.delta"])
    assert text == (await turn).text == "Doné"
    assert model.requests[-1].results[0] == "5"
    (ws / "a.txt").unlink()


async def test_the_shared_daemon(client, model, ws):
    await converse(client, model, ws)


async def test_a_process_of_its_own_ends_with_the_client(user, model, ws):
    async with Client(stdio(env=user.env), roots=ws) as client:
        await converse(client, model, ws)
        status = await client.call(methods.DAEMON_STATUS, Empty())
    assert status.standalone and not Path(f"/proc/{status.pid}").exists()


async def test_websocket_and_a_daemon_that_crashes(own_user, model, ws):
    started = await own_user.run("daemon", "start", "--websocket", "0", "--json")
    status = json.loads(started.stdout)
    url, token = status["websocket"], Path(status["tokenFile"]).read_text()
    async with Client(websocket(url, token), roots=ws) as client:
        await converse(client, model, ws)
    with pytest.raises(AgentlsError) as refusal:
        async with Client(websocket(url, "not-the-token"), roots=ws):
            pass
    assert refusal.value.kind == "denied"

    model.play([WRITE, ToolCalls.one("add", a=1, b=1), "Done."])
    async with Client(daemon(env=own_user.env), roots=ws) as client:
        agent = await client.create(policy="workspace_only", tools=[add])
        turn, seqs, crashed = agent.prompt("go"), [], False
        async for event in turn:
            seqs.append(event.seq)
            if event.type == "approval.requested" and not crashed:
                crashed, restored = True, asyncio.Event()
                client.on(methods.CONNECTION_RESTORED, lambda _, done=restored: done.set())
                os.kill(status["pid"], signal.SIGKILL)
                await restored.wait()
                await client.respond(event.approval_id, True)
        assert (await turn).text == "Done."
        assert seqs == sorted(set(seqs)) and event.type == "turn.ended"
        assert model.requests[-1].results[1] == "2"

        model.play([Held()])
        turn = agent.prompt("again")
        await model.request(1)
        await own_user.run("daemon", "stop")
        with pytest.raises(AgentlsError, match="was stopped"):
            await turn
        assert (await own_user.run("daemon", "status")).returncode == 1


async def test_a_subscription_resumes_with_no_gap_and_no_repeat(user, client, model, ws):
    answer = Text.numbered(200)
    model.play([held := Held(answer, after=50)])
    agent = await client.create(policy="read_only")
    turn, flaky, text = agent.prompt("go"), Flaky(daemon(env=user.env)), ""
    async with Client(flaky, roots=ws) as follower:
        async for event in follower.agent(agent.id).events(after=0):
            if event.type == "text.delta" and not text:
                flaky.online.clear()
                flaky.cut()
                held.release()
                await turn
                flaky.online.set()
            text += event.text if event.type == "text.delta" else ""
            if event.type == "turn.ended":
                break
    assert text == answer.whole


async def test_a_prompt_runs_once_wherever_the_connection_breaks(user, model, ws):
    flaky = Flaky(daemon(env=user.env))
    model.play(["One.", held := Held("Two.")])
    async with Client(flaky, roots=ws) as client:
        agent = await client.create(policy="read_only")
        flaky.cut_at = "agent/prompt"
        assert (await agent.prompt("before it arrived")).text == "One."
        turn = agent.prompt("after it arrived")
        await model.request(2)
        flaky.cut()
        held.release()
        assert (await turn).text == "Two."
    assert len(model.requests) == 2


async def test_a_slow_reader_misses_nothing(client, model, monkeypatch):
    monkeypatch.setattr(events, "MAX_QUEUED_EVENTS", 3)
    model.play([*[ToolCalls.one("find_file", pattern=str(n)) for n in range(5)], "Done."])
    agent = await client.create(policy="read_only")
    await (turn := agent.prompt("go"))
    read = [event.to_json() async for event in turn]
    assert read == (await agent.snapshot()).events


async def test_an_unreachable_server_is_named(ws):
    with pytest.raises(AgentlsError, match="Cannot run no-such-program"):
        async with Client(stdio(["no-such-program"]), roots=ws):
            pass
