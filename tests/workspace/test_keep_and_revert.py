"""Review after the fact: keeping and reverting hunks, files and all, and taking that back."""

import os
import random

from tests.support.file_calls import Driver, create, edit, paths, run, tree
from tests.support.model_server import ToolCalls
from tests.support.steps import write

THREE = "a\n\nb\n\nc\n"
PARENT = {"policy": "workspace_only", "subagents": ["code"]}


async def waiting(agent, **params):
    changes = (await agent.ask("agent/diff", **params))["changes"]
    return {c["path"]: [h["oldText"] + h["newText"] for h in c["hunks"]] for c in changes}


async def decide(agent, verdict, **choice):
    seen = await agent.ask("agent/diff", withKept=choice.get("withKept", False))
    return await agent.ask(f"agent/{verdict}", revision=seen["revision"], **choice)


async def test_what_was_kept_waits_no_longer_until_it_changes_again(agent, ws):
    write(ws, {"f": THREE})
    await agent.turn(edit("f", "a", "A"), edit("f", "c", "C"), create("new", "1\n"))
    first = await decide(agent, "keep", hunks=[0])
    await decide(agent, "keep", paths=["./new"])
    assert await waiting(agent) == {"f": ["c\nC\n"]}
    assert await waiting(agent, withKept=True) == {"f": ["a\nA\n", "c\nC\n"], "new": ["1\n"]}

    write(ws, {"f": "A\n\nmine\n\nC\n"})
    await agent.turn(edit("f", "A", "AA"), edit("new", "1", "2"))
    assert await waiting(agent) == {"f": ["A\nAA\n", "c\nC\n"], "new": ["1\n2\n"]}
    await decide(agent, "revert")
    assert [(ws / name).read_text() for name in ("f", "new")] == ["A\n\nmine\n\nc\n", "1\n"]
    await agent.ask("agent/takeBack")
    await agent.undo()
    assert await waiting(agent) == {"f": ["c\nC\n"]}
    await agent.ask("agent/takeBack", decisionId=first["decisionId"])
    assert await waiting(agent) == {"f": ["a\nA\n", "c\nC\n"]}
    await decide(agent, "keep")
    assert await waiting(agent) == {}
    await decide(agent, "revert", withKept=True, paths=["f"])
    assert (ws / "f").read_text() == "a\n\nmine\n\nc\n"


async def test_an_undo_through_a_partly_kept_file_hides_nothing(agent, ws):
    write(ws, {"f": THREE})
    await agent.turn(edit("f", "a", "A"))
    await agent.turn(edit("f", "A", "AA"), edit("f", "c", "C"))
    await decide(agent, "keep", hunks=[1])
    await agent.undo()
    assert await waiting(agent) == {"f": ["a\nA\n"]}


async def test_a_revert_is_tied_to_what_was_seen_and_spares_the_users_edits(
    agent, editor, model, ws
):
    (ws / "f").write_bytes(THREE.replace("\n", "\r\n").encode())
    await agent.turn(edit("f", "a", "A"), edit("f", "c", "C"), create("new", "1\n"))
    seen = {"agentId": agent.id, "revision": (await agent.ask("agent/diff"))["revision"]}
    (ws / "f").write_bytes(b"A\r\n\r\nmine\r\n\r\nC\r\n")
    for bad in ({"hunks": [1, 9]}, {"paths": ["f", "other"]}):
        assert (await editor.error("agent/revert", **seen, **bad)).kind == "invalid_params"
    assert (await editor.call("agent/revert", **seen, hunks=[]))["paths"] == []
    await editor.call("agent/revert", **seen, hunks=[1])
    assert (ws / "f").read_bytes() == b"A\r\n\r\nmine\r\n\r\nc\r\n"
    assert (await editor.error("agent/revert", **seen, hunks=[0])).kind == "conflict"

    await editor.open("f")
    await editor.type("f", "A\r\n\r\nunsaved\r\n\r\nc\r\n")
    write(ws, {"new": "1\nmine\n"})
    result = await decide(agent, "revert")
    assert (result["paths"], paths(result["conflicts"])) == (["f"], ["new"])
    assert editor.buffers["f"] == "a\r\n\r\nunsaved\r\n\r\nc\r\n"
    assert (ws / "new").read_text() == "1\nmine\n"
    await agent.turn()
    assert "reverted those to: f (only at line 5)" in str(model.requests[-1].body)


async def test_a_commands_changes_of_every_kind_are_reverted_and_restored(agent, editor, ws):
    write(ws, {"gone": "a\n", "void": "", "blob": "\0old", "tool": "x\n", "was_file": "w\n"})
    before = tree(ws)
    await agent.run(
        "mkdir -p d/e; mv gone d/e/moved; rm void was_file; : > empty; printf '\\0new' > blob;"
        "chmod +x tool; ln -s tool link; mkdir was_file; echo in > was_file/in"
    )
    after = tree(ws)
    assert (await decide(agent, "revert"))["conflicts"] == []
    assert (tree(ws), await waiting(agent)) == (before, {})
    assert (await agent.ask("agent/takeBack"))["conflicts"] == []
    assert tree(ws) == after
    assert (await editor.error("agent/takeBack", agentId=agent.id)).kind == "not_found"
    await decide(agent, "revert", paths=["blob", "empty"])
    await agent.undo()
    assert tree(ws) == before


async def test_reverting_all_spares_what_may_be_a_last_copy(agent, ws):
    write(ws, {"one": "precious\n"})
    await agent.run("mv one two")
    write(ws, {"one": "mine\n"})
    assert paths((await decide(agent, "revert"))["conflicts"]) == ["two"]
    write(ws, {"huge": "start"})
    os.truncate(ws / "huge", 2**28)
    await agent.turn(run("head -c 5 huge > rest; rm huge"), create("typed", "t\n"))
    result = await decide(agent, "revert")
    assert (result["paths"], paths(result["conflicts"])) == (["typed"], ["rest", "two"])
    assert (await decide(agent, "revert", paths=["rest"]))["paths"] == ["rest"]
    await decide(agent, "keep")
    assert (await agent.ask("agent/diff"))["uncaptured"] == []


async def test_verdicts_outlast_a_restart_and_reach_a_subagents_changes(own_user, model, ws):
    editor = await own_user.editor(ws)
    agent = await Driver.create(editor, model, profile=PARENT)
    editor.approve_all()
    write(ws, {"f": THREE})
    task = ToolCalls.one("start_subagent", profile="code", task="Shout")
    edits = ToolCalls([edit("f", "a", "A"), edit("f", "b", "B"), edit("f", "c", "C")])
    model.play([task, edits], default="Done.")
    await editor.prompt(agent.id, "Delegate")
    await decide(agent, "keep", hunks=[0])
    await decide(agent, "revert", hunks=[0])
    await editor.close()
    await own_user.run("daemon", "stop")

    agent.editor = await own_user.editor(ws)
    assert await waiting(agent) == {"f": ["c\nC\n"]}
    await agent.ask("agent/takeBack")
    assert (ws / "f").read_text() == THREE.upper()


async def test_any_order_of_verdicts_among_like_lines_leaves_exactly_what_was_kept(agent, ws):
    chance = random.Random(7)
    old, new = ("".join(chance.choices(["a\n", "b\n", "\n", "}\n"], k=60)) for _ in range(2))
    write(ws, {"f": old})
    await agent.turn(edit("f", old, new))
    while changes := (await agent.ask("agent/diff"))["changes"]:
        [change], verdict = changes, chance.choice(["keep", "revert"])
        assert (change["oldText"], change["newText"]) == (old, new)
        hunk = chance.choice(change["hunks"])
        await decide(agent, verdict, hunks=[hunk["id"]])
        if verdict == "keep":
            old = replaced(old, hunk["oldStart"], hunk["oldText"], hunk["newText"])
        else:
            new = replaced(new, hunk["newStart"], hunk["newText"], hunk["oldText"])
    assert (ws / "f").read_text() == old == new


def replaced(text, line, gone, put):
    start = len("".join(text.splitlines(keepends=True)[: line - 1]))
    return text[:start] + put + text[start + len(gone) :]


async def test_a_reverted_hunk_that_returns_waits_again(agent, ws):
    write(ws, {"f": THREE})
    await agent.turn(edit("f", THREE, THREE.upper()))
    everything = await waiting(agent)
    first = await decide(agent, "revert", hunks=[0])
    await decide(agent, "revert", hunks=[0])
    await agent.ask("agent/takeBack", decisionId=first["decisionId"])
    assert await waiting(agent) == {"f": ["a\nA\n", "c\nC\n"]}
    await decide(agent, "revert", hunks=[0])
    await agent.undo()
    assert (ws / "f").read_text() == THREE
    await agent.redo()
    assert await waiting(agent) == everything
