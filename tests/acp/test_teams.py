"""What an ACP client sees of the board and of sub-agents."""

from tests.support.cast import LEAD, PARENT, Cast, call, delegate, write, write_profiles


async def open_as(connect, user, ws, profile):
    acp = await connect(user, "--config", write_profiles(ws.parent / "config", special=profile))
    session = await acp.new()
    await acp.call("session/set_mode", sessionId=session, modeId="special")
    return acp, session


async def test_the_board_is_the_plan(connect, user, ws, model):
    acp, session = await open_as(connect, user, ws, {"policy": "read_only", "board": True})
    tasks = [{"title": "Write"}, {"title": "Test", "depends_on": ["1"]}]
    done = call("update_task", id="1", status="completed")
    model.play([call("add_tasks", tasks=tasks), done, call("claim_task"), "Half way."])
    await acp.prompt(session, "Plan")
    plan = [update for update in acp.updates if update["sessionUpdate"] == "plan"][-1]
    assert [(entry["content"], entry["status"]) for entry in plan["entries"]] == [
        ("Write", "completed"),
        ("Test", "in_progress"),
    ]


async def test_a_childs_approval_is_asked_under_its_name(connect, user, ws, model):
    acp, session = await open_as(connect, user, ws, PARENT)
    model.play([delegate("Write", name="scribe"), write("a"), "Inner.", "Outer."])
    turn = acp.prompt(session, "Delegate")
    request = await acp.permission()
    assert "scribe" in request.params["toolCall"]["title"]
    acp.choose(request)
    await turn
    assert (ws / "a").exists() and acp.text() == "Outer."


async def test_a_prompt_lasts_until_the_team_is_idle(connect, user, ws, model):
    acp, session = await open_as(connect, user, ws, LEAD)
    spawn = call("spawn_teammate", name="ada", profile="code", prompt="Write")
    Cast(model).play(lead=[spawn, "Waiting.", "All in."], ada=[write("a")])
    turn = acp.prompt(session, "Lead")
    request = await acp.permission()
    await acp.until(lambda: "Waiting." in acp.text())
    acp.choose(request)
    assert (await turn)["stopReason"] == "end_turn"
    assert (ws / "a").exists() and acp.text().endswith("All in.")
