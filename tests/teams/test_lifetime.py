"""A team through crashes, cancels and caps."""

import random
import re
from collections import Counter

import pytest

from tests.support.cast import (
    LEAD,
    PARENT,
    Team,
    call,
    delegate,
    last_words,
    together,
    write,
    write_profiles,
)
from tests.support.judged_calls import TREE, tree_is_gone
from tests.support.model_server import Answer, Held, Text
from tests.support.steps import events

NAMES = [f"m{n}" for n in range(8)]


def worker(request):
    """Completes the task that it was last given, and tells the lead."""
    given = re.findall(r"Task (\w+) is yours", "".join(request.prompts))[-1]
    if any(result.startswith(f"{given} [completed") for result in request.results):
        return "Done."
    done = call("update_task", id=given, status="completed")
    return together(call("send_mail", to="lead", text=f"Did {given}."), done)


async def test_a_graph_of_100_tasks_is_finished_through_two_kills(own_user, ws, cast):
    rng = random.Random(8)
    graph = {f"t{n}": [f"t{m}" for m in rng.sample(range(n), min(n, 2))] for n in range(100)}
    tasks = [{"id": name, "title": "Do it", "depends_on": after} for name, after in graph.items()]
    rng.shuffle(tasks)
    spawns = [
        call("spawn_teammate", name=name, profile="code", auto_claim=True, retire_when_idle=True)
        for name in NAMES
    ]
    cast.play(
        lead=[together(call("add_tasks", tasks=tasks), *spawns)], **dict.fromkeys(NAMES, worker)
    )
    editor = await own_user.editor(ws)
    team = await Team.create(editor)
    editor.start("agent/prompt", agentId=team.id, content="go")

    def completed():
        changed = [event["task"] for event in events(team.editor, "task.changed")]
        return [task["taskId"] for task in changed if task["status"] == "completed"]

    for count in (20, 60):
        await team.editor.until(lambda count=count: len(completed()) >= count)
        await own_user.kill_server(team.editor)
        await team.editor.kill()
        team.editor = await own_user.editor(ws)
        await team.call("agent/subscribe", after=0)
        assert len(completed()) < 100
        await team.call("agent/resume")
    await team.idle()

    order = completed()
    assert sorted(order) == sorted(graph)
    assert all(order.index(one) < order.index(name) for name in graph for one in graph[name])
    heard = Counter(re.findall(r"Did (t\d+)", "".join(cast.last("lead").prompts)))
    assert heard == Counter(graph.keys())
    assert "100 completed" in "".join(cast.last("lead").prompts)
    assert len(await team.children(archived=True)) == 8


@pytest.mark.usefixtures("sandbox")
async def test_cancelling_the_lead_stops_all_and_nothing_wakes(configured, cast, model, ws):
    editor = await configured(parent=PARENT)
    editor.approve_all()
    team = await Team.create(editor, LEAD | {"team": {"profiles": ["parent", "code"]}})

    def grow(name, **more):
        return call("run_command", command=f"mkdir {name}; cd {name}; {TREE}", **more)

    cast.play(ada=[delegate("child")], child=[grow("child")], bob=[grow("bob")])
    await team.spawn("ada", "parent", prompt="Work")
    await team.add("a")
    await team.add("b")
    await team.spawn("bob", autoClaim=True)
    await editor.until(lambda: len({e["agentId"] for e in events(editor, "tool.output")}) == 2)
    await team.send("ada", "For later")
    assert not await tree_is_gone(ws / "bob", patience=0)

    await team.call("agent/cancel")
    assert await tree_is_gone(ws / "bob") and await tree_is_gone(ws / "child")
    await team.add("c")
    await team.error("agent/resume")
    await team.idle()
    assert [event["status"] for event in events(editor, "turn.ended")] == ["cancelled"] * 3
    assert len(events(editor, "turn.started")) == 3
    assert {task["status"] for task in (await team.tasks()).values()} == {"pending"}

    cast.play(bob=worker)
    await editor.prompt(team.id, "Go on")
    await team.idle()
    assert {task["status"] for task in (await team.tasks()).values()} == {"completed"}
    assert "For later" in last_words(cast.last("ada"))


async def test_a_cancel_at_any_moment_leaves_the_team_at_rest(editor, cast):
    cast.play(**dict.fromkeys(NAMES, worker))
    team = await Team.create(editor)
    for n in range(60):
        await team.add(f"t{n}")
    for name in NAMES[:3]:
        await team.spawn(name, autoClaim=True)
    for delay in range(0, 40, 4):
        seen = len(editor.events) + delay
        await editor.until(lambda seen=seen: len(editor.events) >= seen)
        await team.call("agent/cancel")
        started = len(events(editor, "turn.started"))
        await team.idle()
        assert len(events(editor, "turn.started")) == len(events(editor, "turn.ended")) == started
        await team.send("lead", "Go on")
    await team.call("agent/cancel")


async def test_a_cancelled_teammate_sleeps_until_the_user_writes(editor, cast, model):
    team = await Team.create(editor)
    await team.add("a")
    cast.play(ada=[Held()], lead=[call("send_mail", to="ada", text="Wake up")])
    ada = await team.spawn("ada", autoClaim=True)
    await model.request(1)
    await editor.call("agent/cancel", agentId=ada)
    await editor.prompt(team.id, "go")
    await team.idle()
    assert len(cast.requests("ada")) == 1 and "mail waits" in cast.last("lead").results[0]
    assert "cancelled ada. Its tasks are free again: a." in cast.last("lead").text
    cast.play(ada=["Awake.", call("update_task", id="a", status="completed")])
    await team.send("ada", "Go on")
    await team.idle()
    assert (await team.tasks())["a"]["status"] == "completed"


@pytest.mark.parametrize("scope", ["turn", "agent"])
@pytest.mark.parametrize("by", ["lead", "script"])
async def test_a_shared_cap_stops_them_all(editor, cast, model, scope, by):
    cast.play(**dict.fromkeys(NAMES, call("list_dir", path=".")))
    team = await Team.create(editor, LEAD | {"limits": {scope: {"requests": 30}}})
    spawns = [{"name": name, "profile": "code"} for name in NAMES[:4]]
    if by == "lead":
        cast.play(lead=[together(*(call("spawn_teammate", **s, prompt="Go") for s in spawns))])
        await editor.prompt(team.id, "go")
    else:
        for spawn in spawns:
            await team.spawn(**spawn)
        await team.send("*", "Go")
    await team.idle()
    assert 30 <= len(model.requests) <= 30 + 4, "at most one request for each other agent"
    stopped = {event["agentId"] for event in events(editor, "turn.ended", status="limited")}
    assert stopped >= {child["agentId"] for child in await team.children()}


async def test_the_team_ends_with_its_run(user, editor, cast, model, ws):
    config = write_profiles(ws.parent / "config", lead=LEAD)
    cast.play(lead=[call("spawn_teammate", name="ada", profile="code", prompt="Go")], ada=Held())
    run = await user.spawn("run", "--config", config, "--profile", "lead", "go", cwd=ws)
    await model.request(3)
    agents = (await editor.call("agent/list"))["agents"]
    [team] = [Team(editor, agent["agentId"]) for agent in agents if "parentId" not in agent]
    await team.call("agent/wait")
    run.kill()
    await team.idle()
    assert len(model.requests) == 3 and (await team.children())[0]["status"] == "idle"


async def test_a_teammate_asks_the_leads_editor_after_the_leads_turn(user, cast, ws):
    editor = await user.editor(ws, native=False, env={"OPENAI_API_KEY": "leads-key"})
    await user.editor(ws)
    editor.hold("window/showMessageRequest")
    cast.play(lead=[call("spawn_teammate", name="ada", profile="code")], ada=[write("a")])
    team = await Team.create(editor)
    await editor.prompt(team.id, "go")
    await Team(await user.editor(ws), team.id).send("ada", "Write")
    request = await editor.request("window/showMessageRequest")
    assert "ada" in request.params["message"]
    editor.reply(request, {"title": "Allow"})
    await team.idle()
    assert (ws / "a").exists() and "leads-key" in cast.last("ada").headers["Authorization"]


async def test_the_leads_deadline_outlasts_its_turn(editor, cast):
    spawn = call("spawn_teammate", name="ada", profile="code", prompt="Go")

    def slow(request):
        look = call("list_dir", path="./" * (len(request.results) + 1))
        return Answer(Text(["a", "b"], delay=0.05), look.calls)

    team = await Team.create(editor)
    await editor.prompt(team.id, "Load the model")
    cast.play(lead=[spawn], ada=slow)
    await editor.prompt(team.id, "go", options={"limits": {"turn": {"seconds": 1.5}}})
    await team.idle()
    ended = await editor.event("turn.ended", status="limited")
    assert "limits.turn.seconds" in ended["error"]["message"]


async def test_a_standalone_process_cancels_its_team_on_leaving(user, editor, cast, model, ws):
    cast.play(ada=Held(), bob=Held())
    team = await Team.create(await user.editor(ws, standalone=True))
    for name in ("ada", "bob"):
        await team.spawn(name, prompt="Go")
    await model.request(2)
    outside = Team(editor, team.id)
    assert (await outside.error("task/create", title="x")).kind == "agent_busy"
    assert await team.editor.close() == 0
    await outside.add("a")
    await outside.idle()
    assert [child["status"] for child in await outside.children()] == ["idle", "idle"]
    assert len(model.requests) == 2


async def test_a_fork_has_no_team_and_a_deleted_lead_leaves_none(editor, cast):
    team = await Team.create(editor)
    ada = await team.spawn("ada", prompt="Go")
    await team.idle()
    fork = (await editor.call("agent/fork", agentId=ada))["agentId"]
    await editor.prompt(fork, "Alone")
    assert "send_mail" not in cast.model.requests[-1].tools
    await team.call("agent/delete")
    again = await Team.create(editor, agentId=team.id)
    assert not (await again.mail() or await again.children())
    await again.spawn("ada")
