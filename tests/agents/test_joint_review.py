"""The edits of one reply are one approval."""

import pytest

from tests.support.model_server import ToolCalls
from tests.support.steps import events, restart, write

GAP = "".join(f"{n}\n" for n in range(9))
FILES = {"a": f"one\n{GAP}two\n", "b": "bee\n", "c": "sea\n"}


def edit(path, old, new):
    return "edit_file", {"path": path, "old": old, "new": new}


REPLY = [
    edit("a", "one", "1st"),
    edit("b", "bee", "BEE"),
    edit("b", "absent", "x"),
    edit("a", "two", "TWO"),
    edit("a", "1st", "ONE"),
    ("create_file", {"path": "d", "content": "dee\n"}),
    ("delete_file", {"path": "c"}),
]
ALL = {"a": f"ONE\n{GAP}TWO\n", "b": "BEE\n", "d": "dee\n"}
ANSWERS = {
    "all": ({}, ALL),
    "none": ({"decision": "deny"}, FILES),
    "some hunks": ({"hunks": [1, 3]}, FILES | {"a": f"one\n{GAP}TWO\n", "d": "dee\n"}),
    "amended": ({"amended": {"a": "A\n", "b": "B\n"}}, ALL | {"a": "A\n", "b": "B\n"}),
}


def on_disk(ws):
    return {path.name: path.read_text() for path in ws.glob("?")}


async def begin(editor, model, calls, **create):
    write(editor.ws, FILES)
    model.play([ToolCalls(calls), "Done."])
    agent_id = await editor.create(policy="workspace_only", **create)
    return editor.start("agent/prompt", agentId=agent_id, content="go")


@pytest.mark.parametrize(("answer", "files"), ANSWERS.values(), ids=ANSWERS)
async def test_one_answer_decides_them_all(editor, model, ws, answer, files):
    turn = await begin(editor, model, REPLY)
    approval = await editor.event("approval.requested")
    hunks = {c["path"]: [hunk["id"] for hunk in c["hunks"]] for c in approval["changes"]}
    assert hunks == {"a": [0, 1], "b": [2], "d": [3], "c": [4]}
    assert len(approval["callIds"]) == 6 and "1st" not in approval["diff"]
    assert on_disk(ws) == FILES
    await editor.respond(approval, **answer)
    assert (await turn)["status"] == "completed"
    assert on_disk(ws) == files and len(events(editor, "approval.requested")) == 1


async def test_what_needs_a_person_or_an_earlier_call_asks_alone(editor, model, ws):
    secret = ("create_file", {"path": ".env", "content": "A=1\n"})
    move = ("move_file", {"path": "b", "to": "e"})
    editor.approve_all()
    await (await begin(editor, model, [edit("a", "one", "1"), secret, move, edit("e", "bee", "E")]))
    asked = events(editor, "approval.requested")
    assert [[c["path"] for c in each["changes"]] for each in asked] == [["a", "b"], [".env"], ["e"]]
    assert on_disk(ws)["e"] == "E\n"


async def test_the_approval_outlasts_the_process_and_the_users_typing(user, model, ws):
    editor = await user.editor(ws, standalone=True)
    await begin(editor, model, REPLY)
    approval = await editor.event("approval.requested")
    editor = await restart(user, editor)
    write(ws, {"a": FILES["a"].replace("4", "four")})
    await editor.respond(approval)
    await editor.call("agent/wait", agentId=approval["agentId"])
    assert on_disk(ws) == ALL | {"a": ALL["a"].replace("4", "four")}
