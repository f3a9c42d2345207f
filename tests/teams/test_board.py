"""The task board, for a lone agent, for scripts and for teammates."""

import asyncio

from tests.support.cast import Team, call, last_words
from tests.support.model_server import HttpError
from tests.support.steps import events


def complete(task_id):
    return call("update_task", id=task_id, status="completed")


async def test_a_lone_agent_keeps_its_plan(editor, cast):
    tasks = [{"title": "Test", "depends_on": [2]}, {"title": "Write", "description": "HOW"}]
    steps = [call("claim_task", id=1), call("claim_task"), complete(2), call("list_tasks")]
    cast.play(go=[call("add_tasks", tasks=tasks), *steps])
    agent = await Team.create(editor, {"policy": "read_only", "board": True})
    await editor.prompt(agent.id, "go")
    _, early, claimed, _, listed = cast.last("go").results
    assert "waits for: 2" in early and claimed == "2 [in_progress, lead] Write\nHOW"
    assert listed.splitlines()[1:] == ["1 [pending, after 2] Test", "2 [completed, lead] Write"]
    assert "send_mail" not in cast.last("go").tools
    drawn = {event["task"]["taskId"]: event["task"] for event in events(editor, "task.changed")}
    assert drawn == await agent.tasks()


async def test_a_refused_change_leaves_the_board_alone(editor, cast):
    team = await Team.create(editor)
    for task in (["a"], ["b", "a"], ["c", "b"]):
        await team.add(*task)
    before = await team.tasks()
    for method, params, cause in [
        ("task/update", {"taskId": "a", "dependsOn": ["c"]}, "wait for each other"),
        ("task/update", {"taskId": "a", "dependsOn": ["a"]}, "wait for each other"),
        ("task/update", {"taskId": "b", "status": "completed"}, "waits for: a"),
        ("task/update", {"taskId": "a", "owner": "nobody"}, "No member"),
        ("task/claim", {"taskId": "c"}, "waits for: b"),
        ("task/create", {"title": "x", "dependsOn": ["z"]}, "no task 'z'"),
        ("task/create", {"title": "x", "taskId": "a"}, "exists"),
        ("task/create", {"title": " "}, "title"),
    ]:
        assert cause in (await team.error(method, **params)).message
    ring = [{"title": "x", "id": a, "depends_on": [b]} for a, b in ("xy", "yx")]
    cast.play(lead=[call("add_tasks", tasks=ring), call("add_tasks", tasks=[{"title": "x"}] * 998)])
    await editor.prompt(team.id, "go")
    cycle, full = cast.last("lead").results
    assert "wait for each other" in cycle and "at most 1,000" in full
    assert await team.tasks() == before


async def test_one_of_many_claims_wins(editor, cast):
    team = await Team.create(editor)
    await team.add("a")
    members = [await team.spawn(f"m{n}") for n in range(6)]
    claims = [editor.start("task/claim", agentId=member, taskId="a") for member in members]
    outcomes = await asyncio.gather(*claims, return_exceptions=True)
    [won] = [outcome for outcome in outcomes if isinstance(outcome, dict)]
    assert (await team.tasks())["a"] == won


async def test_a_teammate_changes_only_its_own_tasks(editor, cast):
    team = await Team.create(editor)
    for name in "abc":
        await team.add(name)
    await team.call("task/claim", taskId="a")
    reopen = call("update_task", id="b", status="pending")
    steps = [complete("a"), call("claim_task", id="a"), complete("b"), call("claim_task")]
    cast.play(ada=[*steps, complete("b"), reopen])
    await team.spawn("ada", prompt="Work")
    await team.idle()
    theirs, taken, unclaimed, _, done, final = cast.last("ada").results
    assert "belongs to lead" in theirs and "belongs to lead" in taken and "Claim it" in unclaimed
    assert "[completed, ada]" in done and "is completed" in final


async def test_an_assigned_task_wakes_its_owner_once_it_is_ready(editor, cast):
    team = await Team.create(editor)
    await team.spawn("ada")
    await team.add("a")
    await team.add("b", "a")
    await team.call("task/update", taskId="b", owner="ADA")
    await team.idle()
    assert not cast.requests("ada")
    cast.play(ada=["I forgot the board.", complete("b")])
    await team.call("task/update", taskId="a", status="completed")
    await team.idle()
    assert "b is still in progress" in last_words(cast.requests("ada")[1])
    assert (await team.tasks())["b"]["status"] == "completed"


async def test_a_failing_teammate_gives_back_its_own_task_and_no_other(editor, cast):
    team = await Team.create(editor)
    for name in "abc":
        await team.add(name)
    await team.call("task/claim", taskId="c")
    cast.play(ada=[complete("a"), "Done.", *[HttpError(400)] * 3])
    await team.spawn("ada", autoClaim=True)
    await team.idle()
    assert [(task["status"], task.get("owner")) for task in (await team.tasks()).values()] == [
        ("completed", "ada"),
        ("pending", None),
        ("in_progress", "lead"),
    ]
    cast.play(bob=[complete("b")])
    await team.spawn("bob", autoClaim=True)
    await team.idle()
    assert (await team.tasks())["b"]["owner"] == "bob"


async def test_a_deleted_teammate_leaves_nobody_waiting(editor, cast):
    team = await Team.create(editor)
    ada = await team.spawn("ada")
    await team.add("a")
    await team.add("b", "a")
    await team.call("task/update", taskId="b", owner="ada")
    request = await team.send("ada", "Fine?", kind="plan_approval")
    await team.idle()
    await editor.call("agent/delete", agentId=ada)
    await team.idle()
    assert [one["text"] for one in await team.mail() if one.get("replyTo") == request] == [
        "ada has left the team."
    ]
    assert "owner" not in (await team.tasks())["b"]
