"""A patch passes the same rules, hooks, masks, review and undo as the calls it stands for."""

import json

import pytest

from tests.support.file_calls import Driver, tree, view
from tests.support.steps import write

GPT = "openai-chat:gpt-5"
FILES = {"a.py": "one\ntwo\n", "old.txt": "old\n", "bin/tool": "run\n"}
EDIT = "*** Update File: a.py\n@@\n one\n-two\n+2"
ADD = "*** Add File: new/b.py\n+b"
DELETE = "*** Delete File: old.txt"
MOVE = "*** Update File: bin/tool\n*** Move to: tools/run\n@@\n-run\n+go"


def patch(*sections):
    return "apply_patch", {"input": "\n".join(["*** Begin Patch", *sections, "*** End Patch"])}


async def test_only_gpt_models_are_told_of_it_and_all_tools_stay_small(editor, model):
    async def listed(name, **options):
        model.play(["Hi."])
        await editor.prompt(await editor.create(profile="code", model=name, options=options), "Hi")
        return {"apply_patch", "edit_file"}.intersection(model.requests[-1].tools)

    for name in (GPT, "openai-chat:claude-sonnet-4-5", "openai-chat:gpt-oss-20b"):
        assert await listed(name) == {"apply_patch" if name == GPT else "edit_file"}
        assert len(json.dumps(model.requests[-1].json["tools"], separators=(",", ":"))) < 9000
    assert await listed(GPT, tools=["view_file", "edit_file"]) == {"edit_file"}
    assert await listed(GPT, tools=["apply_patch"]) == {"apply_patch"}


@pytest.mark.parametrize("draft", [False, True])
async def test_a_patch_lands_in_each_files_form_and_is_undone(editor, model, ws, draft):
    write(ws, FILES | {"a.py": b"\xef\xbb\xbfone\r\ntwo\r\n"})
    (ws / "bin/tool").chmod(0o755)
    before = tree(ws)
    agent = await Driver.create(editor, model, draft=draft)
    [told] = await agent.turn(patch(EDIT, ADD, DELETE, MOVE))
    assert "Edited a.py.\nCreated new/b.py.\nDeleted old.txt." in told
    if draft:
        await agent.ask("draft/merge")
    after = tree(ws)
    assert after["a.py"][1] == b"\xef\xbb\xbfone\r\n2\r\n" and after["new/b.py"][1] == b"b\n"
    assert after["tools/run"] == (before["bin/tool"][0], b"go\n")
    assert before.keys() - after.keys() == {"old.txt", "bin/tool"}
    await agent.undo()
    assert tree(ws) == before


async def test_a_patch_that_fails_anywhere_changes_nothing(agent, editor, ws):
    write(ws, FILES)
    before = tree(ws)
    expected = {
        "*** Update File: bin/tool\n@@\n-runs\n+go": "Nearest:\n1\trun",
        "*** Delete File: absent": "does not exist",
        "*** Delete File: bin": "is a folder",
        "*** Add File: ../out\n+x": "outside the workspace",
        "*** Rename File: a.py": "Line 9 of the patch",
    }
    told = await agent.turn([patch(ADD, EDIT, section) for section in expected])
    assert all(cause in text for cause, text in zip(expected.values(), told, strict=True)), told
    assert tree(ws) == before

    # The second new file turns out to be the first one's folder only once that is written.
    await agent.turn(patch(EDIT, DELETE, ADD, "*** Add File: new\n+x"))
    assert (agent.ended[0]["status"], tree(ws)) == ("error", before)

    agent.start(patch(ADD, EDIT))
    await editor.event("approval.requested", agentId=agent.id, title="Write new/b.py, Edit a.py")
    write(ws, {"a.py": "one\nmine\n"})
    assert "conflicts" in (await agent.finish())[0] and not (ws / "new").exists()


async def test_review_is_by_hunk_and_half_a_move_deletes_nothing(agent, editor, ws):
    write(ws, FILES)
    await editor.open("a.py")
    await editor.type("a.py", "typed\none\ntwo\n")
    agent.start(patch(EDIT, DELETE, MOVE))
    approval = await agent.approval()
    hunks = {change["path"]: change["hunks"][0]["id"] for change in approval["changes"]}
    await editor.respond(approval, hunks=[hunks["a.py"], hunks["bin/tool"]])
    [told] = await agent.finish()
    assert "refused your change to old.txt" in told
    assert editor.buffers["a.py"] == "typed\none\n2\n"
    assert (ws / "old.txt").exists() and (ws / "bin/tool").exists()


@pytest.mark.parametrize("moves", [("a b", "b c"), ("d c", "a d"), ("a b", "d a", "b d")])
async def test_a_chain_of_moves_deletes_nothing_if_its_end_is_refused(agent, editor, ws, moves):
    write(ws, {"a": "first\n", "d": "second\n"})
    await agent.turn(view("a"), view("d"))
    before, end = tree(ws), "d" if len(moves) == 3 else "c"
    sections = ("*** Update File: {}\n*** Move to: {}".format(*move.split()) for move in moves)
    agent.start(patch(*sections))
    approval = await agent.approval()
    others = [change for change in approval["changes"] if change["path"] != end]
    await editor.respond(approval, hunks=[h["id"] for change in others for h in change["hunks"]])
    [told] = await agent.finish()
    assert "accepted none" in told and tree(ws) == before


async def test_rules_and_hooks_for_the_other_edit_tools_hold(editor, model, ws):
    write(ws, FILES | {"docs/x": "x\n"})
    rules = [
        {"allow": "edit_file", "path": "docs/**"},
        {"deny": "delete_file", "path": "old.txt"},
        {"deny": "apply_patch", "path": "bin/**"},
    ]
    hooks = [
        {"event": "before_tool", "tool": "create_file", "command": "! grep -q new/b.py || exit 2"},
        {"event": "after_tool", "tool": "edit_file", "command": "cat >> seen"},
    ]
    profile = {"extends": "code", "rules": rules, "hooks": hooks}
    agent = await Driver.create(editor, model, profile=profile)
    before = tree(ws)
    await agent.turn([patch(EDIT, section) for section in (ADD, DELETE, MOVE)])
    assert [event["status"] for event in agent.ended] == ["denied"] * 3 and tree(ws) == before
    await agent.turn(patch("*** Update File: docs/x\n-x\n+y"))
    assert not [event for event in editor.events if event["type"] == "approval.requested"]
    assert json.loads((ws / "seen").read_text())["args"] == {
        "path": "docs/x",
        "old": "x",
        "new": "y",
    }


async def test_a_mask_stands_for_the_secret_only_in_its_own_file(agent, model, ws):
    secret = "Zq81-long-and-private-value-7731"
    write(ws, {".env": f"API_TOKEN={secret}\n", "a.py": f"key = '{secret}'\n"})
    await agent.turn(view("a.py"))
    line = model.requests[-1].results[-1].split("\n")[0].removeprefix("1\t")
    await agent.turn(("view_file", {"path": "a.py", "column": 12}))
    assert secret[8:] not in model.requests[-1].text
    _, refused = await agent.turn(
        patch(f"*** Update File: a.py\n-{line}\n+{line}  # ours"),
        patch(f"*** Add File: b.py\n+{line}"),
    )
    assert (ws / "a.py").read_text() == f"key = '{secret}'  # ours\n"
    assert "is a mask" in refused and not (ws / "b.py").exists()
