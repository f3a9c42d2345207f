"""Only what was reviewed lands, and a draft's conflict has a way out."""

import pytest

from tests.support.file_calls import Driver, create, edit, paths, tree, view
from tests.support.steps import write

FIVE = "a\nb\nc\nd\ne\n"


@pytest.fixture
async def drafter(editor, model):
    return await Driver.create(editor, model, draft=True)


async def refusal(drafter, method="draft/merge", **params):
    return (await drafter.editor.error(method, agentId=drafter.id, **params)).kind


async def next_request(drafter):
    await drafter.turn()
    return str(drafter.model.requests[-1].body)


async def test_a_merge_is_tied_to_the_diff_that_was_seen(drafter, ws):
    write(ws, {"a": "1\n", "z": FIVE})
    await drafter.turn(create("z", "A\nb\nc\nd\nE\n"))
    before = tree(ws)
    assert await refusal(drafter, hunks=[0]) == "conflict"
    seen = await drafter.ask("draft/diff")
    await drafter.turn(edit("a", "1", "unseen"))
    await drafter.ask("draft/diff", peek=True)
    assert await refusal(drafter, hunks=[0]) == "conflict"
    assert await refusal(drafter, amended={"z": ""}) == "conflict"
    latest = await drafter.ask("draft/diff")
    assert await refusal(drafter, revision=seen["revision"]) == "conflict"
    assert await refusal(drafter, amended={"other": ""}) == "invalid_params"
    assert tree(ws) == before

    await drafter.ask("draft/merge", hunks=[1], reason="Leave the end alone")
    assert await refusal(drafter, hunks=[1]) == "conflict"
    assert await refusal(drafter, hunks=[1], revision=latest["revision"]) == "conflict"
    assert ((ws / "a").read_text(), (ws / "z").read_text()) == ("1\n", "A\nb\nc\nd\ne\n")
    assert "Leave the end alone" in await next_request(drafter)


async def test_every_change_is_shown_and_only_an_accepted_one_lands(drafter, ws):
    write(ws, {"empty": "", "run.sh": "x\n", "dos": "x\n", "text": "x\n"})
    (ws / "logo.png").write_bytes(b"\0png")
    (ws / "hollow").mkdir()
    await drafter.run(
        "rm empty logo.png; rmdir hollow; touch blank; mkdir -p new/deep; ln -s text link;"
        r"chmod +x run.sh; printf 'x\r\n' > dos; echo y > text"
    )
    before, seen = tree(ws), await drafter.ask("draft/diff")
    notes = {change["path"]: change.get("note") for change in seen["changes"]}
    assert "mode changes" in notes.pop("run.sh")
    assert notes == {
        "blank": "Creates an empty file",
        "dos": "Its line endings or encoding change",
        "empty": "Deletes an empty file",
        "hollow": "Deletes an empty folder",
        "link": "Creates a link to text",
        "logo.png": "Deletes a binary file of 4 bytes",
        "new/deep": "Creates an empty folder",
        "text": None,
    }
    assert all(change["opaque"] == (change["path"] != "text") for change in seen["changes"])
    assert all(path in seen["diff"] for path in paths(seen["changes"]))
    for path in paths(seen["changes"]):
        assert (await drafter.ask("draft/diff"))["changes"][0]["path"] == path
        assert (await drafter.ask("draft/merge", hunks=[0]))["changed"] == [path]
        after = tree(ws)
        differing = {name for name in before | after if before.get(name) != after.get(name)}
        assert differing - {"new"} == {path}
        before = after


async def test_a_draft_is_amended_as_it_is_merged(drafter, ws):
    (ws / "f").write_bytes(b"a\r\nb\r\n")
    await drafter.turn(edit("f", "a", "x"))
    seen = await drafter.ask("draft/diff")
    await drafter.ask("draft/merge", revision=seen["revision"], amended={"f": "y\nb\n"})
    assert (ws / "f").read_bytes() == b"y\r\nb\r\n"
    assert (await drafter.ask("draft/diff"))["changes"] == []


async def test_a_comment_is_heard_whatever_becomes_of_the_accepted_hunks(editor, model, ws):
    agent = await Driver.create(editor, model)
    for hunks, landed in (([0], "A\nb\nc\nd\ne\n"), ([], FIVE)):
        write(ws, {"f": FIVE})
        agent.start(edit("f", FIVE, "A\nb\nc\nd\nE\n"))
        approval = await agent.approval()
        answer = {"decision": "allow", "hunks": hunks, "reason": "Not the end"}
        await editor.call("approval/respond", approvalId=approval["approvalId"], **answer)
        assert "Not the end" in (await agent.finish())[0]
        assert (ws / "f").read_text() == landed


async def test_the_model_hears_of_a_discard_and_can_write_the_same_again(drafter, ws):
    write(ws, {"f": "a\n"})
    await drafter.turn(view("f"), create("f", "a\nb\n"))
    await drafter.ask("draft/discard")
    assert "discarded your draft" in await next_request(drafter)
    await drafter.turn(view("f"), create("f", "a\nb\n"))
    assert "+b" in (await drafter.ask("draft/diff"))["diff"]


async def test_a_merged_draft_keeps_no_copy_of_the_project(drafter, user, ws):
    def copies():
        return list(user.home.rglob("only-in-this-project"))

    write(ws, {"only-in-this-project": "", "f": "1\n"})
    for line in "23":
        await drafter.run(f"echo {line} >> f")
        assert copies()
        await drafter.ask("draft/merge")
        assert not copies()
    assert (ws / "f").read_text() == "1\n2\n3\n"


@pytest.mark.parametrize(
    ("choice", "result"),
    [
        ({}, "draft\nb\nMINE\nd\ne\n"),
        ({"hunks": []}, "mine\nb\nMINE\nd\ne\n"),
        ({"amended": {"f": "mine\ndraft\nb\nMINE\nd\ne\n"}}, "mine\ndraft\nb\nMINE\nd\ne\n"),
    ],
)
async def test_a_conflict_shows_both_versions_to_choose_or_combine(drafter, ws, choice, result):
    write(ws, {"f": FIVE})
    await drafter.turn(create("f", "draft\nb\nc\nd\nrefused\n"))
    write(ws, {"f": "stale\nb\nMINE\nd\ne\n"})
    assert paths((await drafter.ask("draft/diff"))["conflicts"]) == ["f"]
    assert paths((await drafter.ask("draft/merge", hunks=[0]))["conflicts"]) == ["f"]
    stale = await drafter.ask("draft/conflicts")
    write(ws, {"f": "mine\nb\nMINE\nd\ne\n"})
    assert await refusal(drafter, "draft/resolve", revision=stale["revision"]) == "conflict"
    assert await refusal(drafter, "draft/resolve") == "invalid_params"

    seen = await drafter.ask("draft/conflicts")
    [hunk] = seen["changes"][0]["hunks"]
    assert (hunk["oldText"], hunk["newText"]) == ("mine\n", "draft\n")
    await drafter.ask("draft/resolve", revision=seen["revision"], **choice)
    assert (ws / "f").read_text() == result
    rest = await drafter.ask("draft/diff")
    assert [hunk["newText"] for hunk in rest["changes"][0]["hunks"]] == ["refused\n"]
    assert rest["conflicts"] == []


async def test_an_agent_resolves_conflicts_of_every_kind_but_bytes(drafter, ws):
    write(ws, {"f": FIVE, "gone": "1\n", "kept": "1\n", "bytes": "\0"})
    await drafter.run("sed -i s/a/draft/\\;s/e/E/ f; rm kept; echo 2 | tee gone both >> bytes")
    write(ws, {"f": FIVE.replace("a", "mine"), "kept": "3\n", "both": "3\n", "bytes": "\0mine"})
    (ws / "gone").unlink()
    seen = await drafter.ask("draft/conflicts")
    assert paths(seen["changes"]) == ["both", "bytes", "f", "gone", "kept"]

    marked = await drafter.ask("draft/markConflicts")
    assert (marked["marked"], paths(marked["conflicts"])) == (
        ["both", "f", "gone", "kept"],
        ["bytes"],
    )
    assert "both, f" in marked["prompt"]
    assert "mine\n=======\ndraft\n>>>>>>> draft\nb\nc\nd\nE" in await drafter.run("cat f")
    assert paths((await drafter.ask("draft/merge"))["conflicts"]) == ["both", "bytes", "f"]
    await drafter.run("sed -i '/^[<=>]/d' f both")
    assert paths((await drafter.ask("draft/merge"))["conflicts"]) == ["bytes"]
    texts = [(ws / name).read_text() for name in ("f", "both", "gone", "kept")]
    assert texts == ["mine\ndraft\nb\nc\nd\nE\n", "3\n2\n", "2\n", "3\n"]

    seen = await drafter.ask("draft/conflicts")
    await drafter.ask("draft/resolve", revision=seen["revision"], hunks=[])
    assert (ws / "bytes").read_text() == "\0mine"
    assert (await drafter.ask("draft/diff"))["changes"] == []
