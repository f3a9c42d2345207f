"""A caller's own turn ids, and its own commands in an agent's sandbox."""

import asyncio

import pytest

from agentls_client import AgentlsError
from tests.support.model_server import Held


async def test_a_prompt_with_a_turn_id_runs_once(client, model):
    agent, other = await client.create(profile="ask"), await client.create(profile="ask")
    model.play([held := Held("One"), "Two"])
    name = f"first-{agent.id}"
    twice = [agent.prompt("First", turn_id=name) for _ in range(2)]
    await model.request()
    held.release()
    first, joined = await asyncio.gather(*twice)
    await agent.prompt("Second")

    assert (first.turn_id, first.text) == (name, "One")
    assert first == joined == await agent.prompt("First", turn_id=name)
    assert len(model.requests) == 2
    with pytest.raises(AgentlsError, match="is taken"):
        await other.prompt("First", turn_id=name)


async def test_a_clients_command_keeps_to_the_agents_policy(client, sandbox, ws, out, site):
    rules = [{"deny": "run_command", "command": "rm"}, {"ask": "run_command", "command": "mv"}]
    agent = await client.create(profile="code")
    ruled = await client.create(profile={"extends": "code", "rules": rules})

    assert (await agent.exec("echo hi > made")).succeeded
    failed = await agent.exec(f"touch {out}/escaped; echo key=$OPENAI_API_KEY.; exit 7")
    assert not failed.succeeded and "key=.\n[Exit status 7]" in failed.output
    assert not (out / "escaped").exists()
    assert "refused the connection" in (await agent.exec(f"curl -s {site.url}")).output
    assert "Timed out" in (await agent.exec("sleep 99", timeout=0.2)).output
    for command in ("rm made", "mv made moved"):
        with pytest.raises(AgentlsError) as refusal:
            await ruled.exec(command)
        assert refusal.value.kind == "denied"
    assert (ws / "made").read_text() == "hi\n"


async def test_cancelling_the_agent_ends_a_clients_command(client, sandbox):
    agent = await client.create(profile="code")
    running = asyncio.create_task(agent.exec("sleep 999", timeout=999))
    await anext(event async for event in agent.events(0) if event.type == "notice")
    await agent.cancel()
    with pytest.raises(AgentlsError, match="cancelled"):
        await running
