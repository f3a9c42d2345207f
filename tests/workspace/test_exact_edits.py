"""Only the bytes that were asked for change."""

import os

import pytest

from tests.support.file_calls import create, edit, tree
from tests.support.steps import write

BOM = b"\xef\xbb\xbf"


async def test_e1_line_endings_and_the_final_newline_stay(agent, ws):
    cases = {
        "crlf": (b"a\r\nb\r\nc\r\n", b"a\r\nx\r\nb\r\nc\r\n"),
        "mixed": (b"z\na\r\nb\r\nc\n", b"z\na\r\nx\r\nb\r\nc\n"),
        "unended": (b"a\nb", b"a\nx\nb"),
        "odd": ("a\nb\n\f\u2028\r.\n".encode(), "a\nx\nb\n\f\u2028\r.\n".encode()),
    }
    write(ws, {name: before for name, (before, _) in cases.items()})
    await agent.turn([edit(name, "a\nb", "a\nx\nb") for name in cases])
    assert {n: (ws / n).read_bytes() for n in cases} == {n: c[1] for n, c in cases.items()}


async def test_e3_a_bom_is_kept_once_and_never_added(agent, ws):
    write(ws, {"with": BOM + "é=1\n".encode(), "twice": BOM + b"1", "without": "é=1\n"})
    await agent.turn(
        [create("with", "é=2\n"), create("twice", "\ufeff2"), create("without", "é=2\n")]
    )
    assert (ws / "with").read_bytes() == BOM + "é=2\n".encode()
    assert (ws / "twice").read_bytes() == BOM + b"2"
    assert (ws / "without").read_bytes() == "é=2\n".encode()


@pytest.mark.parametrize("mode", [0o755, 0o600])
async def test_e7_modes_never_change(agent, ws, mode):
    write(ws, {"f": "a\n"})
    (ws / "f").chmod(mode)
    before = tree(ws)
    await agent.turn(edit("f", "a", "b"), create("f", "c\n"))
    assert ((ws / "f").read_text(), (ws / "f").stat().st_mode & 0o777) == ("c\n", mode)
    await agent.undo()
    assert tree(ws) == before


async def test_links_stay_links(agent, ws):
    write(ws, {"real": "a\n"})
    (ws / "soft").symlink_to("real")
    os.link(ws / "real", ws / "hard")
    await agent.turn(edit("soft", "a", "longer"), edit("hard", "longer", "b"))
    assert (ws / "soft").is_symlink()
    assert (ws / "hard").samefile(ws / "real")
    assert (ws / "real").read_text() == "b\n"


async def test_p5_no_link_leads_a_tool_outside(agent, ws):
    out = ws.parent / "out"
    write(out, {"private.txt": "marker\n"})
    write(ws, {"mine": "x\n"})
    (ws / "link").symlink_to("../out")
    (ws / "dangling").symlink_to("../out/new.txt")
    before = tree(out)
    told = await agent.turn(
        [
            create("link/new.txt", "x"),
            create("dangling", "x"),
            create("missing/../../out/new.txt", "x"),
            ("view_file", {"path": "link/private.txt"}),
            ("search_dir", {"pattern": "mark", "path": "link"}),
            ("move_file", {"path": "mine", "to": "link/mine"}),
            ("delete_file", {"path": str(out / "private.txt")}),
        ]
    )
    assert {event["status"] for event in agent.ended} == {"denied"}
    assert all("outside the workspace" in text for text in told)
    assert "No matches" in await agent.call("search_dir", pattern="marker")
    assert tree(out) == before


async def test_a_failed_edit_shows_the_nearest_candidates(agent, ws):
    text = "def total(items):\n    return sum(items)\n\ndef mean(items):\n    return sum(items)\n"
    write(ws, {"a.py": text})
    ambiguous, typo, spaces, numbered, wrong_file = await agent.turn(
        [
            edit("a.py", "sum(items)", "0"),
            edit("a.py", "def totl(items):", "def f():"),
            edit("a.py", "def mean(items):\n\treturn", "x"),
            edit("a.py", "1\tdef total(items):", "x"),
            edit("src/a.py", "a", "b"),
        ]
    )
    assert all(part in ambiguous for part in ("2 places", "1\tdef total", "4\tdef mean"))
    assert "Nearest:\n1\tdef total(items):" in typo
    assert "whitespace" in spaces
    assert "line numbers" in numbered
    assert "Did you mean a.py?" in wrong_file
    assert (ws / "a.py").read_text() == text


async def test_two_edits_far_apart_in_a_long_file_make_a_short_diff(agent, ws):
    text = "".join(f"line {n} \n" for n in range(50_000))
    write(ws, {"f": text})
    await agent.call(
        "edit_file", path="f", edits=[{"old": f"line {n} ", "new": ""} for n in (1, 49_998)]
    )
    assert len((ws / "f").read_text()) == len(text) - len("line 1 line 49998 ")
    assert len(agent.ended[0]["diff"]) < 1000
    await agent.undo()
    assert (ws / "f").read_text() == text


async def test_several_edits_land_together_or_not_at_all(agent, ws):
    write(ws, {"f": "a b b\n"})
    first = {"old": "a", "new": "c"}
    told = await agent.call("edit_file", path="f", edits=[first, {"old": "z", "new": ""}])
    assert "Edit 2 of 2 failed" in told
    assert (ws / "f").read_text() == "a b b\n"
    await agent.call("edit_file", path="f", edits=[first, {"old": "b", "new": "d", "all": True}])
    assert (ws / "f").read_text() == "c d d\n"


async def test_move_and_delete_overwrite_nothing_and_can_be_undone(agent, ws):
    write(ws, {"a": "a\n", "b": b"\0binary", "full/c": "c\n"})
    (ws / "a").chmod(0o700)
    (ws / "link").symlink_to("full/c")
    before = tree(ws)
    taken, *_ = await agent.turn(
        [
            ("move_file", {"path": "a", "to": "b"}),
            ("move_file", {"path": "a", "to": "new/deep/"}),
            ("delete_file", {"path": "b"}),
            ("delete_file", {"path": "link"}),
        ]
    )
    assert "already exists" in taken
    after = tree(ws)
    assert after["new/deep/a"] == before["a"]
    assert before.keys() - after.keys() == {"a", "b", "link"}
    await agent.undo()
    assert tree(ws) == before
    await agent.redo()
    assert tree(ws) == after
