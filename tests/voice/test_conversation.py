"""Live conversations, on both providers' protocols, through the Python client."""

import asyncio
import base64
import contextlib
import json
from pathlib import Path

import pytest

from agentls_client import AgentlsError, Client, daemon, hook, stdio, websocket
from agentls_protocol.agents import Options
from agentls_protocol.extensions import HookReply
from agentls_protocol.usage import Caps, Limits
from tests.support.cast import write_profiles
from tests.support.live_server import SERVERS, OpenAIServer, Say, Use, tone
from tests.support.model_server import Held, ToolCalls
from tests.support.rpc import PATIENCE

both = pytest.mark.parametrize("provider", SERVERS)
LONG = " ".join(f"word{n}" for n in range(400))


class Caller:
    """Somebody who talks with an agent, and keeps what they hear and see."""

    def __init__(self, agent, talk, after):
        self.agent, self.talk, self.events, self.audio = agent, talk, [], []
        self._stream = agent.events(after)

    async def speak(self):
        await self.talk.send(tone(0.2))
        await self.talk.microphone(False)

    async def next(self, kind):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                async for event in self._stream:
                    self.events.append(event)
                    if event.type == kind and event.agent_id == self.agent.id:
                        return event
        raise AssertionError(f"no {kind} after {[one.to_json() for one in self.events[-3:]]}")

    async def answer(self):
        ended = await self.next("turn.ended")
        assert ended.status == "completed", ended.error
        return ended.text

    async def listen(self):
        with contextlib.suppress(AgentlsError):
            async for audio in self.talk:
                self.audio.append(audio)


@contextlib.asynccontextmanager
async def calling(agent, model=None, **options):
    after = (await agent.info()).seq
    async with agent.talk(model, **options) as talk:
        caller = Caller(agent, talk, after)
        listening = asyncio.create_task(caller.listen())
        yield caller
    await listening


@both
async def test_a_whole_conversation_and_back_to_text(live, user, ws, model):
    desk = {"policy": "workspace_only", "instructions": "DESK", "transfer": ["billing"]}
    billing = {"policy": "workspace_only", "instructions": "For {{state.who}}."}
    profiles = {"desk": desk | {"live_model": live.model}, "billing": billing}
    folder = write_profiles(ws.parent / "config", **profiles)
    command = ["agentls", "serve", "--config", str(folder)]
    async with Client(stdio(command, env=user.env), roots=ws) as client:
        agent = await client.create(profile="desk")
        async with calling(agent) as caller:
            # A spoken request, and an edit that a spoken yes does not approve.
            create = Use("create_file", path="a.txt", content="one\n")
            script = [create, "Please approve it.", "On screen, please.", "It is written."]
            live.play(script, heard=["Write a file", "Yes, go ahead"])
            await caller.speak()
            assert (await caller.next("turn.started")).text == "Write a file"
            asked = await caller.next("approval.requested")
            first = live.sessions[0]
            await live.until(lambda: "Please approve it." in first.texts("assistant"))
            await caller.speak()
            await caller.next("queue.changed")
            assert await agent.approvals() and not (ws / "a.txt").exists()
            await client.respond(asked.approval_id, True)
            assert (await caller.answer()).endswith("It is written.")
            assert (ws / "a.txt").read_text() == "one\n"
            assert first.texts("user").count("Write a file") == 1

            # Speaking over it, with the microphone open all along.
            live.play([Say(LONG, seconds=120, ends=False), "Sorry."], heard=["Stop"])
            await caller.talk.microphone(True)
            telling = agent.prompt("Tell me everything")
            await caller.next("text.delta")
            caller.audio.clear()
            await caller.talk.send(tone(0.2))
            heard = (await telling).text
            assert heard and LONG.startswith(heard) and len(heard) < len(LONG) / 2
            assert None in caller.audio
            await caller.talk.send(bytes(24_000))
            assert (await caller.answer(), await caller.answer()) == (heard, "Sorry.")
            if "openai" in live.model:
                assert 0 < first.truncated_ms[-1] < 60_000
            assert live.sessions == [first]

            # A transfer, with the history and the state.
            remember = Use("set_state", key="who", value="Zoë")
            live.play([remember, Use("transfer", profile="billing"), "Billing here."], ["My bill"])
            await caller.talk.send(tone(0.2) + bytes(24_000))
            assert await caller.answer() == "Billing here."
            second = live.sessions[-1]
            assert first.closed and "DESK" in first.instructions
            assert "For Zoë." in second.instructions and "DESK" not in second.instructions
            assert "My bill" in second.texts("user") and heard in second.texts("assistant")
            assert (await agent.info()).microphone is True

            # A drop in the middle of a call.
            create = Use("create_file", path="b.txt", content="two\n")
            live.play([create, *["Both are there."] * 2], heard=["Another"])
            await caller.talk.send(tone(0.2) + bytes(24_000))
            asked = await caller.next("approval.requested")
            second.drop()
            await live.until(lambda: live.sessions[-1] is not second)
            await client.respond(asked.approval_id, True)
            result = await caller.next("tool.ended")
            assert (await caller.answer()).endswith("Both are there.")
            assert any(result.output in text for _, text in live.sessions[-1].history)
            started = [event.tool for event in caller.events if event.type == "tool.started"]
            assert started == ["create_file", "set_state", "transfer", "create_file"]

        model.play(["In writing."])
        assert (await agent.prompt("And now?")).text == "In writing."
        sent = str(model.requests[0].body)
        assert all(words in sent for words in ("Write a file", heard, "Billing here."))
        assert "word399" not in sent and (await agent.info()).microphone is None
        spent = {row.key: row.usage for row in (await agent.usage("model")).rows}[live.model]
        assert spent.cost > 0 and spent.output_tokens >= 70 and spent.tool_calls == 4

    sounds = [tone(0.1)[:600], live.voice[:600]]
    for path in filter(lambda one: one.is_file(), (user.config_dir / "state").glob("*.*")):
        stored = path.read_bytes()
        assert not any(form in stored for one in sounds for form in (one, base64.b64encode(one)))


@pytest.fixture
async def client(live, user, ws):
    async with Client(daemon(env=user.env), roots=ws) as client:
        yield client


@both
async def test_a_closing_or_dropped_connection_is_renewed(live, client):
    agent = await client.create(policy="read_only")
    async with calling(agent, live.model, paced=False) as caller:
        live.play(["Hello.", "Still here.", Say("Lost", ends=False), "Again."], ["Hi", "Half said"])
        await caller.speak()
        assert await caller.answer() == "Hello."
        await live.sessions[0].expire()
        await live.until(lambda: live.sessions[1:] and live.sessions[1].texts("assistant"))
        assert live.sessions[1].history == [("user", "Hi"), ("assistant", "Hello.")]

        await caller.talk.send(tone(0.2))
        await live.until(lambda: live.sessions[1].speaking)
        live.sessions[1].drop()
        await live.until(lambda: live.sessions[2:] and live.sessions[2].speaking)
        await caller.talk.microphone(False)
        assert await caller.answer() == "Still here."

        asking = agent.prompt("Once more")
        await live.until(lambda: live.sessions[2].responding)
        live.sessions[2].drop()
        assert (await asking).text == "Again."


@both
async def test_a_long_job_runs_on_the_text_model_while_the_talk_goes_on(live, client, model):
    model.play([job := Held("There are 42.")])
    start = Use("start_subagent", profile="ask", task="Count them")
    live.play([start, "On it.", "Fine, thanks.", "It found 42."], ["Count", "How are you?"])
    agent = await client.create(profile="ask")
    async with calling(agent, live.model, paced=False) as caller:
        await caller.speak()
        for _ in range(2):
            await caller.next("request.ended")
        await caller.speak()
        await caller.next("request.ended")
        job.release()
        assert await caller.answer() == "It found 42."
    assert "There are 42." in live.sessions[0].texts("user")[-1] and len(live.sessions) == 1


async def test_a_running_turn_moves_from_text_to_voice_and_back(live, client, model):
    model.play([ToolCalls.one("create_file", path="a.txt", content="a"), "Finished in text."])
    live.play([Say("", seconds=0, ends=False)])
    agent = await client.create(profile="code")
    turn = agent.prompt("Write it")
    asked = await anext(event async for event in turn if event.type == "approval.requested")
    async with calling(agent, live.model):
        await client.respond(asked.approval_id, True)
        await live.until(lambda: live.sessions[0].responding)
    assert (await turn).text == "Finished in text."
    assert "Your call of create_file has ended" in live.sessions[0].texts("user")[-1]


async def test_hooks_decide_before_anything_is_heard(live, client):
    @hook("before_turn")
    def screen(call):
        return HookReply(deny="No.") if "forbidden" in call.text else None

    @hook("after_request")
    def censor(call):
        return HookReply(result="Censored.") if "rude" in call.text else None

    live.play(["Never heard.", "A rude word.", "Fine."], ["A forbidden wish", "Swear", "Be nice"])
    agent = await client.create(policy="read_only", hooks=[screen, censor])
    async with calling(agent, live.model, paced=False) as caller:
        await caller.speak()
        assert (await caller.next("turn.ended")).error.kind == "denied"
        await live.until(lambda: len(live.sessions) == 2)
        await caller.speak()
        assert await caller.answer() == "Censored."
        await live.until(lambda: len(live.sessions) == 3)
        await caller.speak()
        assert await caller.answer() == "Fine."
    assert b"".join(filter(None, caller.audio)) == live.voice
    assert live.sessions[2].history[:2] == [("user", "Swear"), ("assistant", "Censored.")]


async def test_text_is_masked_and_a_cap_ends_the_conversation(live, client, ws, model):
    secret = "q8Zr2LmVx71KpTn4Ws"
    (ws / ".env").write_text(f"API_TOKEN={secret}\n")
    (ws / "notes.txt").write_text(f"It is {secret}.\n")
    options = Options(limits=Limits(agent=Caps(requests=3)), extra_instructions=f"Mind {secret}.")
    agent = await client.create(policy="read_only", options=options)
    model.play(["Noted."])
    await agent.prompt(f"Remember {secret}")
    live.play([Use("view_file", path="notes.txt"), "Read."])
    async with calling(agent, live.model, paced=False) as caller:
        assert (await agent.prompt(f"Find {secret}")).text == "Read."
        for refused in (agent.delete, agent.compact):
            with pytest.raises(AgentlsError, match="in a live conversation"):
                await refused()
        assert (await agent.prompt("More")).status == "limited"
        with pytest.raises(AgentlsError, match="limit of 3 model requests"):
            await caller.talk.ended()
    (session,) = live.sessions
    sent = f"{session.instructions} {session.history}"
    assert secret not in sent and sent.count("[masked:") >= 4
    with pytest.raises(AgentlsError, match="limit of 3 model requests"):
        await agent.talk(live.model).__aenter__()


@both
async def test_a_refused_key_is_named(live, user, ws):
    env = user.env | {"OPENAI_API_KEY": "wrong-key", "GEMINI_API_KEY": "wrong-key"}
    async with Client(daemon(env=env), roots=ws) as client:
        agent = await client.create(policy="read_only")
        with pytest.raises(AgentlsError, match="_API_KEY") as refused:
            await agent.talk(live.model).__aenter__()
    assert refused.value.kind == "provider_auth"


async def test_the_microphone_closes_with_its_client(live, user, ws, client):
    agent = await client.create(policy="read_only")
    editor = await user.editor(ws)
    await editor.call("talk/start", agentId=agent.id, model=live.model)
    sound = {"agentId": agent.id, "data": base64.b64encode(tone(0.1)).decode()}
    await editor.notify("talk/input", **sound)
    await editor.call("talk/microphone", agentId=agent.id, on=True)
    await editor.notify("talk/input", **sound)
    assert (await agent.info()).microphone is True
    with pytest.raises(AgentlsError, match="already talks"):
        await agent.talk(live.model).__aenter__()
    await editor.close()
    await live.until(lambda: live.sessions[0].closed)
    assert live.sessions[0].audio_bytes == len(tone(0.1))
    assert (await agent.info()).microphone is None


async def test_audio_flows_over_a_websocket(own_user, ws, tmp_path):
    async with OpenAIServer(tmp_path) as live:
        live.play(["Hello."], heard=["Hi"])
        own_user.env |= live.env
        del own_user.env["AGENTLS_MODEL"]  # Talking needs no text model.
        own_user.write_config("config.yaml", f"live_model: {live.model}")
        started = await own_user.run("daemon", "start", "--json", "--websocket", 0)
        status = json.loads(started.stdout)
        transport = websocket(status["websocket"], Path(status["tokenFile"]).read_text())
        async with Client(transport, roots=ws) as client:
            agent = await client.create(policy="read_only")
            async with calling(agent) as caller:
                await caller.speak()
                assert await caller.answer() == "Hello."
    assert caller.audio == [live.voice]
