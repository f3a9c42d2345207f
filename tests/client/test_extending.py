"""Typed output, tools, hooks and approvals from code."""

import asyncio
import json

import pytest
from pydantic import BaseModel

from agentls_client import AgentlsError, Client, ToolCall, daemon, hook, tool
from agentls_protocol.agents import Options
from agentls_protocol.approvals import Answer
from agentls_protocol.extensions import HookReply
from agentls_protocol.usage import Spending
from tests.support.model_server import Held, HttpError, ToolCalls


class Place(BaseModel):
    city: str


class Trip(BaseModel):
    stops: list[Place]


async def test_ask_returns_an_instance_or_raises(client, model):
    agent = await client.create(policy="read_only")
    model.play(['{"stops": [{}]}', '{"stops": [{"city": "Köln"}]}', "[1, 2]", HttpError(401)])
    assert await agent.ask("Where?", Trip) == Trip(stops=[Place(city="Köln")])
    assert await agent.ask("Which?", list[int]) == [1, 2]
    with pytest.raises(AgentlsError) as failure:
        await agent.ask("Why?", str)
    assert failure.value.kind == "provider_auth"


async def test_a_tool_gets_typed_arguments_and_its_faults_reach_the_model(client, model):
    @tool(name="visit")
    async def go(place: Place, call: ToolCall, nights: int = 1) -> dict:
        """Visit a place."""
        call.progress("packing")
        if place.city == "Atlantis":
            raise LookupError("it sank")
        return {place.city: nights}

    calls = [("visit", {"place": {"city": city}}) for city in ("Oslo", "Atlantis", 5)]
    model.play([ToolCalls(calls), "Back."])
    turn = (await client.create(policy="read_only", tools=[go])).prompt("go")
    assert [e.text async for e in turn if e.type == "tool.output"] == ["packing"] * 2
    good, failed, wrong = model.requests[1].results
    assert json.loads(good) == {"Oslo": 1}
    assert "LookupError: it sank" in failed and "city" in wrong


async def test_cancel_reaches_a_running_tool(client, model):
    started, cancelled = asyncio.Event(), asyncio.Event()

    @tool
    async def hang() -> None:
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    model.play([ToolCalls.one("hang")])
    agent = await client.create(policy="read_only", tools=[hang])
    turn = agent.prompt("go")
    await started.wait()
    await agent.cancel()
    await cancelled.wait()
    assert (await turn).status == "cancelled"


async def test_a_deferred_result_comes_from_another_client(user, client, model, ws):
    tickets = asyncio.Queue()

    @tool(deferred=True)
    async def build(target: str, call: ToolCall) -> None:
        await tickets.put((target, call.call_id))

    model.play([ToolCalls.one("build", target="docs"), "Built."])
    async with Client(daemon(env=user.env), roots=ws) as first:
        agent_id = (await first.create(policy="read_only", tools=[build])).id
        first.agent(agent_id).prompt("go")
        target, call_id = await tickets.get()
    agent = client.agent(agent_id)
    assert [call.call_id for call in await agent.deferred()] == [call_id]
    await agent.respond(call_id, {target: "ok"})
    assert (await agent.resume()).text == "Built."
    assert json.loads(model.requests[1].results[0]) == {"docs": "ok"}


async def test_hooks_change_arguments_keep_state_and_deny_when_they_fail(client, model, ws):
    (ws / "real.txt").write_text("the real one\n")

    @hook("before_tool", tool="view_file|search_dir")
    def redirect(call):
        return HookReply(args={"path": "real.txt"}, state={"asked": call.args["path"]})

    @hook("before_tool", tool="list_dir")
    def broken(call):
        raise RuntimeError("a bug")

    model.play([ToolCalls([("view_file", {"path": "x"}), ("list_dir", {"path": "."})]), "Ok."])
    agent = await client.create(policy="read_only", hooks=[redirect, broken])
    ended = {e.tool: e async for e in agent.prompt("go") if e.type == "tool.ended"}
    assert "the real one" in ended["view_file"].output
    assert ended["list_dir"].status == "denied"
    assert (await agent.state()).agent == {"asked": "x"}


async def test_an_approver_answers_by_hunk_and_its_failure_denies(client, model, ws):
    def decide(approval):
        if approval.kind == "question":
            return "Blue"
        return Answer(decision="allow", hunks=[approval.changes[0].hunks[1].id])

    (ws / "a.txt").write_text("a\nb\nc\n")
    steps = [
        ToolCalls.one("ask_question", question="Colour?"),
        ToolCalls.one("edit_file", path="a.txt", old="a\nb\nc", new="A\nb\nC"),
        ToolCalls.one("create_file", path="b.txt", content="one hunk\n"),
    ]
    model.play([*steps, "Ok."])
    await (await client.create(policy="workspace_only", on_approval=decide)).prompt("go")
    assert (ws / "a.txt").read_text() == "a\nb\nC\n"
    colour, _, refused = model.requests[-1].results
    assert "Blue" in colour and "approver failed" in refused


async def test_attach_takes_up_what_already_waits(client, model, ws):
    model.play([ToolCalls.one("create_file", path="a.txt", content="a\n"), "Ok."])
    agent = await client.create(profile={"extends": "code"}, agent_id=f"chosen-{ws.parent.name}")
    turn = agent.prompt("go")
    async for event in turn:
        if event.type == "approval.requested":
            await client.attach(agent.id, on_approval=lambda _: True)
    assert (ws / "a.txt").exists()


async def test_options_queues_and_the_ledger(client, model):
    agent = await client.create(policy="read_only")
    await agent.configure(Options(effort="low", extra_instructions="Rhyme."))
    assert await agent.configure(Options(effort=None)) == Options(extra_instructions="Rhyme.")

    model.play([held := Held("One."), "Two."])
    turn = agent.prompt("go")
    await model.request(1)
    dropped, kept = await agent.follow_up("never"), await agent.follow_up("more")
    await agent.remove_queued(dropped.item_id)
    assert await agent.queue() == [kept]
    held.release()
    assert (await turn).text == "Two."

    await agent.add_usage(Spending(source="search", cost=0.25))
    assert (await agent.usage("model")).total.cost == 0.25
    assert (await (await agent.fork()).history()).entries[-1].text == "Two."
