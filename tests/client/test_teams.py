from tests.support.model_server import Held, ToolCalls

LEAD = {"policy": "workspace_only", "subagents": ["code"], "team": {"profiles": ["code"]}}


async def test_a_childs_events_and_approvals_reach_its_parents_script(client, model, ws):
    write = ToolCalls.one("create_file", path="a.txt", content="a\n")
    model.play(
        [ToolCalls.one("start_subagent", profile="code", task="write"), write, "In.", "Out."]
    )
    asked = []
    lead = await client.create(profile=LEAD, on_approval=lambda a: not asked.append(a.agent_id))
    ends = [(e.agent_id, e.text) async for e in lead.prompt("go") if e.type == "turn.ended"]
    [child] = await lead.descendants()
    assert ends == [(child.agent_id, "In."), (lead.id, "Out.")]
    assert asked == [child.agent_id] and (ws / "a.txt").exists()


async def test_a_turn_can_last_until_the_team_is_idle(client, model):
    model.play([held := Held("Late.")], default="Led.")
    lead = await client.create(profile=LEAD)
    mate = await lead.team.spawn("mate", "code", "Take your time.")
    await model.request(1)
    ends = []
    async for event in lead.prompt("go", team=True):
        if event.type == "turn.ended":
            ends.append(event.agent_id)
            held.release()
    assert ends[:2] == [lead.id, mate.id]


async def test_the_board(client):
    team = (await client.create(profile=LEAD)).team
    first = await team.create_task("Parse")
    second = await team.create_task("Test", depends_on=[first.task_id])
    assert second.blocked
    assert (await team.claim_task()).task_id == first.task_id
    await team.update_task(first.task_id, status="completed")
    assert [(task.status, task.blocked) for task in await team.tasks()] == [
        ("completed", False),
        ("pending", False),
    ]
