"""Starting sub-agents, hearing from them, and ending them."""

import pytest

from tests.support.cast import PARENT, Team, call, delegate, together, write
from tests.support.judged_calls import TREE, tree_is_gone
from tests.support.model_server import Held, HttpError
from tests.support.steps import events, restart


async def test_a_lone_agent_is_told_nothing_of_this(editor, cast):
    cast.play(go=[delegate("child")])
    await editor.prompt(await editor.create(profile="code"), "go")
    request = cast.last("go")
    assert not {"start_subagent", "transfer", "list_tasks", "get_state"} & {*request.tools}
    assert "lacks that tool" in request.results[0]


async def test_children_run_side_by_side_with_fresh_contexts(editor, cast, model):
    held = [Held("A"), Held("B")]
    cast.play(go=[together(delegate("a"), delegate("b", " Ask", name="reader"))])
    cast.play(a=held[0], b=held[1])
    parent = await Team.create(editor, PARENT, model="openai-chat:chosen")
    turn = editor.start("agent/prompt", agentId=parent.id, content="go")
    await model.request(3)
    assert {(c["name"], c["status"]) for c in await parent.children()} == {
        ("code", "running"),
        ("reader", "running"),
    }
    for one in held:
        one.release()
    await turn
    assert cast.last("go").results == ["A", "B"] and cast.last("a").prompts == ["a"]
    assert {request.json["model"] for request in model.requests} == {"chosen"}
    assert "- ask: Answers questions" in cast.last("go").system


async def test_what_goes_wrong_is_an_error_for_the_parent(editor, cast):
    cast.play(go=[delegate("a", "review"), delegate(" "), delegate("a")], a=HttpError(400, "no"))
    parent = await Team.create(editor, PARENT)
    assert (await editor.prompt(parent.id, "go"))["status"] == "completed"
    unlisted, empty, failed = cast.last("go").results
    assert "Use one of: code, ask" in unlisted and "task" in empty and "failed" in failed
    assert len(await parent.children()) == 1


async def test_background_results_arrive_before_the_turn_ends(editor, cast):
    cast.play(go=[delegate("a", background=True), "Waiting.", "Steered.", "All in."])
    cast.play(a=(held := Held("FOUND")))
    parent = await Team.create(editor, PARENT)
    turn = editor.start("agent/prompt", agentId=parent.id, content="go")
    await editor.event("text.delta", text="Waiting.")
    await parent.call("agent/steer", content="Also this")
    await editor.event("text.delta", text="Steered.")
    held.release()
    assert (await turn)["text"] == "All in."
    assert [p for p in cast.last("go").prompts if "FOUND" in p] == cast.last("go").prompts[-1:]


async def test_children_end_with_a_turn_that_fails(editor, cast):
    cast.play(go=[delegate("a", background=True), HttpError(400)], a=Held())
    parent = await Team.create(editor, PARENT)
    assert (await editor.prompt(parent.id, "go"))["status"] == "failed"
    child = (await editor.event("child.started"))["childId"]
    await editor.event("turn.ended", agentId=child, status="cancelled")
    assert (await parent.call("agent/retry"))["status"] == "completed"
    assert f"will not report: {child}" in cast.last("go").prompts[-1]


async def test_cancelling_a_child_leaves_its_parent_at_work(editor, cast, model):
    cast.play(go=[delegate("a")], a=Held())
    turn = editor.start("agent/prompt", agentId=await editor.create(profile=PARENT), content="go")
    await model.request(2)
    await editor.call("agent/cancel", agentId=(await editor.event("child.started"))["childId"])
    assert (await turn)["status"] == "completed"
    assert "The sub-agent was cancelled." in cast.last("go").results[0]


@pytest.mark.usefixtures("sandbox")
async def test_a_childs_jobs_end_with_it(editor, cast, ws):
    locked = "until [ -e lock ] && ! flock -n lock true; do sleep 0.05; done"
    job = call("run_command", command=TREE, background=True)
    cast.play(go=[delegate("a")], a=[job, call("run_command", command=locked)])
    editor.approve_all()
    await editor.prompt(await editor.create(profile=PARENT), "go")
    assert await tree_is_gone(ws)


async def test_depth_and_number_are_limited(configured, cast):
    editor = await configured(deep={"policy": "read_only", "subagents": ["deep"]})
    cast.play(go=lambda request: request.results[0] if request.results else delegate("go", "deep"))
    result = await editor.prompt(await editor.create(profile="deep"), "go")
    assert "nest 3 deep" in result["text"] and len(events(editor, "child.started")) == 3

    cast.play(wide=[together(*[delegate("leaf", "deep")] * 34)])
    parent = await Team.create(editor, "deep")
    await editor.prompt(parent.id, "wide")
    assert len(await parent.children()) == 32
    assert sum("32 sub-agents" in result for result in cast.last("wide").results) == 2


@pytest.mark.usefixtures("flat_usage")
@pytest.mark.parametrize("limits", [{"turn": {"requests": 6}}, {"agent": {"tokens": 120}}])
async def test_children_spend_their_parents_budget(editor, cast, model, limits):
    cast.play(go=[delegate("a")], a=call("list_dir", path="."))
    result = await editor.prompt(await editor.create(profile=PARENT | {"limits": limits}), "go")
    assert result["status"] == "limited" and len(model.requests) == 6


async def test_a_childs_calls_count_against_the_rest_of_its_parents_round(editor, cast, ws):
    cast.play(go=[together(delegate("a"), write("own"))], a=[write("a")])
    editor.approve_all()
    parent = await editor.create(profile=PARENT | {"limits": {"turn": {"tool_calls": 2}}})
    assert (await editor.prompt(parent, "go"))["status"] == "limited"
    assert (ws / "a").exists() and not (ws / "own").exists()


async def test_undoing_the_parents_turn_covers_its_children(editor, cast, ws):
    cast.play(go=[write("own"), delegate("a"), delegate("b", background=True)])
    cast.play(a=[write("a")], b=[write("b")])
    editor.approve_all()
    parent = await Team.create(editor, PARENT)
    await editor.prompt(parent.id, "go")
    net = await parent.call("agent/diff")
    assert [change["path"] for change in net["changes"]] == ["a", "b", "own"]
    assert sorted((await parent.call("agent/undo"))["changed"]) == ["a", "b", "own"]
    assert [path.name for path in ws.iterdir()] == [".git"]


async def test_after_a_crash_the_same_children_go_on(user, ws, cast, model):
    cast.play(go=[delegate("b", background=True), delegate("a")], a=[Held(), "A"], b=[Held(), "B"])
    editor = await user.editor(ws, standalone=True)
    parent = await Team.create(editor, PARENT)
    editor.start("agent/prompt", agentId=parent.id, content="go")
    await model.request(4)
    parent.editor = await restart(user, editor)
    assert (await parent.call("agent/resume"))["status"] == "completed"
    assert len(await parent.children()) == 2
    request = cast.last("go")
    assert request.results[1] == "A" and sum(p.endswith("\nB") for p in request.prompts) == 1


async def test_waiting_for_a_childs_approval_keeps_no_daemon_alive(user, ws, cast):
    cast.play(go=[together(delegate("a"), delegate("quick"))], a=[write("a"), "Written."])
    editor = await user.editor(ws, standalone=True)
    parent = await editor.create(profile=PARENT)
    editor.start("agent/prompt", agentId=parent, content="go")
    approval = await editor.event("approval.requested")
    await editor.event("tool.ended", agentId=parent)
    assert (await editor.call("daemon/status"))["runningTurns"] == 0

    editor = await restart(user, editor)
    await editor.call("agent/subscribe", agentId=parent, after=10**6)
    await editor.respond(approval)
    await editor.event("turn.ended", agentId=parent, status="completed")
    assert cast.last("go").results == ["Written.", "ok"] and (ws / "a").exists()


def merge_the_draft(request):
    return call("merge_draft", agent=request.results[-1].rpartition("agent=")[2].rstrip("."))


async def test_a_draft_is_merged_through_the_gate(editor, cast, ws):
    cast.play(go=[delegate("a", draft=True), merge_the_draft], a=[write("one"), write("two")])
    parent = await Team.create(editor, PARENT)
    turn = editor.start("agent/prompt", agentId=parent.id, content="go")
    approval = await editor.event("approval.requested")
    assert approval["tool"] == "merge_draft" and "+two" in approval["diff"]
    assert not (ws / "one").exists()
    await editor.respond(approval, hunks=[0])
    await turn
    assert (ws / "one").exists() and not (ws / "two").exists()
    assert "(two) is not merged" in (await editor.event("notice"))["message"]
    assert [change["path"] for change in (await parent.call("agent/diff"))["changes"]] == ["one"]
    await parent.call("agent/undo")
    assert not (ws / "one").exists()


async def test_the_user_can_merge_what_the_parent_may_not(editor, cast, ws):
    cast.play(go=[delegate("a", draft=True), merge_the_draft], a=[write("one")])
    parent = await Team.create(editor, PARENT | {"rules": [{"deny": "merge_draft"}]})
    await editor.prompt(parent.id, "go")
    assert "Denied" in cast.last("go").results[-1] and not (ws / "one").exists()
    [child] = await parent.children()
    await editor.call("draft/merge", agentId=child["agentId"])
    assert (ws / "one").exists()

    cast.play(other=[call("merge_draft", agent=child["agentId"])])
    await editor.prompt(await editor.create(profile=PARENT), "other")
    assert "none of your agents" in cast.last("other").results[0]
