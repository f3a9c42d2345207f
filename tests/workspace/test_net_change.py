"""What an agent changed, all told, without the user's changes."""

from tests.support.file_calls import create, edit, run
from tests.support.steps import write


def hunks(net):
    return {c["path"]: [(h["oldText"], h["newText"]) for h in c["hunks"]] for c in net["changes"]}


async def test_a_turn_shows_each_file_once_with_what_its_commands_wrote(agent, ws):
    write(ws, dict.fromkeys(["f", "back", "gone"], "a\n"))
    await agent.turn(
        *(edit("f", "a", "b"), edit("f", "b", "c")),
        *(edit("back", "a", "b"), edit("back", "b", "a"), create("scratch", "x")),
        run("mkdir d; echo new > d/made; printf '\\0' > blob; rm gone scratch"),
    )
    net = await agent.ask("agent/diff", turnId=agent.result["turnId"])
    assert hunks(net) == {
        "blob": [("", "")],
        "d/made": [("", "new\n")],
        "f": [("a\n", "c\n")],
        "gone": [("a\n", "")],
    }
    assert [hunk["id"] for change in net["changes"] for hunk in change["hunks"]] == [0, 1, 2, 3]
    assert await agent.ask("agent/diff") == net
    brief = await agent.ask("agent/diff", paths=["d"], brief=True)
    assert (hunks(brief), "+new" in brief["diff"]) == ({"d/made": []}, True)


async def test_across_turns_it_leaves_out_the_users_changes_and_what_is_undone(agent, editor, ws):
    write(ws, {"f": "a\n\nb\n\nc\n", "g": "g\n"})
    await agent.turn(edit("f", "a", "A"), create("new", "1\n"))
    first = agent.result["turnId"]
    write(ws, {"f": "A\n\nmine\n\nc\n", "new": "1\nmine\n", "theirs": "x"})
    await agent.turn(edit("f", "A", "AA"), edit("f", "c", "C"))
    await agent.turn(edit("g", "g", "G"))
    undone = (await agent.undo())["turnId"]
    await editor.open("f")
    await editor.type("f", "typed\n\nAA\n\nmine\n\nC\n")

    net = await agent.ask("agent/diff")
    assert hunks(net) == {"f": [("a\n", "AA\n"), ("c\n", "C\n")], "new": [("", "1\n")]}
    assert net["changes"][0]["newText"] == editor.buffers["f"]
    assert hunks(await agent.ask("agent/diff", turnId=first))["f"] == [("a\n", "A\n")]
    assert (await agent.ask("agent/diff", turnId=undone))["reverted"] == ["g"]
    unknown = await editor.error("agent/diff", agentId=agent.id, turnId="none")
    assert unknown.kind == "not_found"
