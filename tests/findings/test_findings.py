"""Findings through the protocol: checked, followed, replaced and dismissed."""

import pytest

from tests.support.model_server import ToolCalls

SOURCE = "def mean(xs):\n    total = sum(xs)\n    return total / 2\n"
FAULT = {"path": "a.py", "line": 3, "message": "Divides by 2", "old": "/ 2", "new": "/ len(xs)"}


@pytest.fixture(autouse=True)
def files(ws):
    (ws / "a.py").write_text(SOURCE)
    (ws / "b.py").write_text(SOURCE)


@pytest.fixture
def review(editor, model):
    async def review(*findings, prompt="Review", profile="review", by=editor):
        """Returns what the tool told the model."""
        model.play([ToolCalls.one("report_findings", findings=list(findings)), "Done."])
        await by.prompt(await by.create(profile=profile), prompt)
        return model.requests[1].results[0]

    return review


async def listed(editor, *fields, **query):
    found = (await editor.call("finding/list", **query))["findings"]
    return [tuple(each.get(field) for field in fields) for each in found]


async def told(editor, *lines):
    """Wait until the last notification has findings on just these lines."""

    def last():
        return [each["line"] for each in editor.received("finding/changed")[-1]["findings"]]

    await editor.until(lambda: last() == list(lines), f"findings on {lines}")


@pytest.mark.parametrize(
    ("given", "line", "old", "new"),
    [
        ({"line": 99}, 3, "/ 2", "/ len(xs)"),
        ({"line": 3, "old": "total", "new": None}, 3, "total", None),
        ({"line": 1, "old": "total", "new": "total"}, 2, "total", None),
        ({"old": "3\t    return", "new": "3\t    yield"}, 3, "    return", "    yield"),
        ({"old": "xs)\r\n    ret", "new": "0)\r\n    ret"}, 2, "xs)\n    ret", "0)\n    ret"),
        ({"old": "sum(xs)\nreturn", "new": "0\nreturn"}, 2, "sum(xs)\n    return", None),
        ({"old": "/ 2 ", "new": ""}, 3, "/ 2", ""),
        ({"old": None, "path": " ./a.py", "severity": "High", "why": "extra"}, 3, None, None),
    ],
)
async def test_the_quote_outranks_the_line(editor, review, ws, given, line, old, new):
    (ws / "a.py").write_text("\ufeff" + SOURCE, newline="\r\n")
    assert await review(FAULT | given) == "Recorded 1 of 1."
    assert await listed(editor, "path", "line", "old", "new") == [("a.py", line, old, new)]
    assert (await editor.event("findings.reported"))["findings"][0]["line"] == line


async def test_bad_findings_are_refused_one_by_one(editor, review, ws, model):
    (ws / ".env").write_text("KEY=1\n")
    (ws / "image").write_bytes(b"\0")
    wrong = [
        ({"old": "made up"}, "not in the file"),
        ({"old": None, "line": 4}, "has 3 lines"),
        ({"path": "none.py"}, "does not exist"),
        ({"path": "../x"}, "outside"),
        ({"path": ".env", "old": "KEY=1"}, "not open to review"),
        ({"path": "image"}, "binary"),
        ({"message": " "}, "empty"),
        ({"new": "x" * 30_000}, "at most"),
    ]
    result = await review(*(FAULT | given for given, _ in wrong), FAULT, FAULT)
    for (_, why), refusal in zip(wrong, result.split("Finding ")[1:], strict=True):
        assert why in refusal
    assert await listed(editor, "line") == [(3,)]
    await review(FAULT | {"old": "made up"})
    assert await listed(editor, "line") == [(3,)]


@pytest.mark.parametrize(
    ("more", "is_told", "runs"),
    [
        ({}, False, True),
        ({"enable": ["report_findings"]}, True, True),
        ({"instructions": "Use report_findings."}, True, True),
        ({"disable": ["report_findings"]}, False, False),
        ({"tools": ["view_file"]}, False, False),
    ],
)
async def test_who_is_told_of_the_tool_and_who_may_call_it(review, model, more, is_told, runs):
    result = await review(FAULT, profile={"policy": "read_only"} | more)
    assert ("report_findings" in model.requests[0].tools, "Recorded" in result) == (is_told, runs)


async def test_it_follows_typing_goes_with_its_code_and_returns_on_undo(editor, review):
    await editor.open("a.py")
    await review(FAULT)
    for text, lines in (
        ("# one\n# two\n" + SOURCE, [5]),
        (SOURCE.replace("/ 2", "/ 3"), []),
        ("\n" + SOURCE, [4]),
        ("", []),
    ):
        await editor.type("a.py", text)
        await told(editor, *lines)
    await editor.close_document("a.py")
    await told(editor, 3)


async def test_it_follows_the_disk(editor, review, ws):
    await review(FAULT)
    (ws / "a.py").write_text("import os\n" + SOURCE)
    await told(editor, 4)
    (ws / "a.py").rename(ws / "away")
    await told(editor)
    (ws / "away").rename(ws / "a.py")
    await told(editor, 4)


async def test_a_fixed_finding_neither_jumps_to_a_twin_nor_stays_inside_its_fix(editor, review):
    await editor.open("a.py", SOURCE * 2)
    guard = {"line": 2, "old": "total = sum(xs)", "new": "assert xs\n    total = sum(xs)"}
    await review(FAULT | {"line": 6}, FAULT | guard)
    await editor.type("a.py", SOURCE + SOURCE.replace("/ 2", "/ len(xs)"))
    await told(editor, 2)
    await editor.pick("Fix", "a.py", 2)
    await told(editor)


async def test_a_later_review_drops_only_what_it_was_asked_about(editor, review, model):
    await review(FAULT, FAULT | {"path": "b.py"}, FAULT | {"line": 1, "old": "mean"})
    await review(FAULT | {"message": "Other eyes"}, profile={"extends": "review", "name": "other"})
    before = await listed(editor, "findingId", "path", "line", "profile")
    await review(FAULT | {"message": "Said anew"}, prompt="Review\n+++ b/a.py\n")
    assert "a.py:3: Divides by 2" in model.requests[0].prompts[1]
    assert "b.py:" not in model.requests[0].text and "Other eyes" not in model.requests[0].text
    assert await listed(editor, "findingId", "path", "line", "profile") == before[1:]

    await review(prompt="Review data.py")
    assert len(await listed(editor)) == 3
    await review(prompt="Review everything")
    assert await listed(editor, "message") == [("Other eyes",)]


async def test_a_dismissed_finding_stays_dismissed_however_it_is_said(user, editor, review, ws):
    await review(FAULT)
    [(finding, agent)] = await listed(editor, "findingId", "agentId")
    await editor.call("finding/dismiss", findingId=finding)
    await told(editor)
    await editor.call("agent/delete", agentId=agent)
    (ws / "a.py").write_text("import os\n" + SOURCE)

    other = await user.editor(ws, standalone=True)
    reworded = FAULT | {"message": "Wrong divisor", "old": "return total / 2", "new": None}
    another = FAULT | {"message": "Not a generator", "old": "def mean", "new": None}
    assert "dismissed" in await review(FAULT, reworded, another, by=other)
    await told(editor, 2)
    assert await listed(editor, "message", "line") == [("Not a generator", 2)]


async def test_findings_belong_to_their_workspace(user, editor, review, tmp_path):
    await review(FAULT, FAULT | {"path": "b.py"})
    [(finding,)] = await listed(editor, "findingId", uri=editor.uri("b.py"))
    assert await listed(editor, agentId="somebody-else") == []
    assert (await editor.error("finding/list", uri="a.py")).kind == "invalid_params"

    (elsewhere := tmp_path / "elsewhere").mkdir()
    stranger = await user.editor(elsewhere)
    assert await listed(stranger) == await listed(stranger, uri=editor.uri("b.py")) == []
    assert (await stranger.error("finding/dismiss", findingId=finding)).kind == "not_found"
