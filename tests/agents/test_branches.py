"""The history tree: rewind, fork, export, import, and finding agents again."""

import json

import pytest

from tests.support.model_server import Text, ToolCalls

WRITE = ToolCalls.one("create_file", path="a.txt", content="x")


async def two_turns(editor, model):
    model.play([Text.split("first answer", 5, delay=0.02), WRITE, "second answer"], default="ok")
    agent = await editor.create(policy="allow_all")
    await editor.prompt(agent, "Première")
    await editor.prompt(agent, "Second")
    return agent


async def shown(editor, agent):
    events = (await editor.call("agent/snapshot", agentId=agent))["events"]
    return [event["text"] for event in events if event["type"] in ("turn.started", "text.delta")]


@pytest.mark.parametrize("undo", [False, True])
async def test_a_rewind_deletes_nothing_and_can_undo_the_files(editor, ws, model, undo):
    agent = await two_turns(editor, model)
    head = (await editor.call("agent/history", agentId=agent))["head"]
    before = (await editor.event("turn.started", text="Second"))["parentEntryId"]

    await editor.call("agent/rewind", agentId=agent, entryId=before, undoFiles=undo)
    await editor.prompt(agent, "Other")

    assert (ws / "a.txt").exists() != undo
    assert model.requests[-1].prompts == ["Première", "Other"]
    assert await shown(editor, agent) == ["Première", "first answer", "Other", "ok"]
    await editor.call("agent/rewind", agentId=agent, entryId=head)
    assert await shown(editor, agent) == ["Première", "first answer", "Second", "second answer"]
    assert (await editor.error("agent/rewind", agentId=agent, entryId=99)).kind == "not_found"


async def test_a_branch_from_the_middle_of_a_round_does_not_run_its_calls(editor, ws, model):
    agent = await two_turns(editor, model)
    (ws / "a.txt").unlink()
    entries = (await editor.call("agent/history", agentId=agent))["entries"]
    call = next(entry["parentId"] for entry in entries if entry["kind"] == "result")

    fork = (await editor.call("agent/fork", agentId=agent, entryId=call))["agentId"]
    await editor.call("agent/rewind", agentId=agent, entryId=call)

    for one in (agent, fork):
        assert (await editor.prompt(one, "Next"))["status"] == "completed"
        assert "not started" in model.requests[-1].results[0]
        assert await shown(editor, one) == ["Première", "first answer", "Second", "Next", "ok"]
    assert not (ws / "a.txt").exists()


async def test_a_snapshot_holds_the_latest_turns_and_joins_the_live_events(editor, model):
    agent = await two_turns(editor, model)
    snapshot = await editor.call("agent/snapshot", agentId=agent, turns=1)

    assert snapshot["earlierTurns"] == 1 and snapshot["events"][0]["text"] == "Second"
    assert snapshot["seq"] == editor.events[-1]["seq"] == snapshot["events"][-1]["seq"]


async def test_an_import_brings_the_conversation_and_no_authority(user, editor, tmp_path, model):
    agent = await two_turns(editor, model)
    export = json.loads((await editor.call("agent/export", agentId=agent))["text"])
    export |= {"policy": "allow_all", "profile": "code", "grants": [{"tool": "*"}]}
    (elsewhere := tmp_path / "elsewhere").mkdir()
    other = await user.editor(elsewhere)

    text = "\ufeff" + json.dumps(export, indent=2).replace("\n", "\r\n")
    copy = (await other.call("agent/import", text=text))["agentId"]
    await other.prompt(copy, "Third")

    [info] = (await other.call("agent/list"))["agents"]
    assert (info["policy"], info["name"]) == ("read_only", "Première")
    assert model.requests[-1].prompts == ["Première", "Second", "Third"]
    assert len(model.requests[-1].results) == 1
    markdown = (await other.call("agent/export", agentId=copy, format="markdown"))["text"]
    assert "## User\n\nPremière\n\n## Agent\n\nfirst answer" in markdown
    newer = await other.error("agent/import", text=json.dumps(export | {"version": 2}))
    assert newer.kind == "version_mismatch"


async def test_agents_are_renamed_searched_archived_and_deleted(editor, model):
    agent, other = await two_turns(editor, model), await editor.create(profile="ask", agentId="b1")

    async def listed(**params):
        return [info["agentId"] for info in (await editor.call("agent/list", **params))["agents"]]

    assert await listed() == [other, agent]
    assert await listed(query="PREMIÈRE") == await listed(query="second answer") == [agent]
    assert await listed(query="%") == []
    await editor.call("agent/rename", agentId=other, name="Ünique")
    assert await listed(query="ünique") == [other]
    await editor.call("agent/archive", agentId=agent)
    assert (await listed(), await listed(archived=True)) == ([other], [agent])
    assert (await editor.error("agent/create", profile="ask", agentId="b1")).kind == "agent_exists"
    await editor.call("agent/delete", agentId=other)
    assert (await editor.error("agent/resume", agentId=other)).kind == "unknown_agent"
