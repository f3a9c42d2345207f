"""The profiles in examples/profiles, as they are but for their debounce."""

import re
from pathlib import Path

from tests.support.model_server import ToolCalls

PROFILES = Path(__file__).parents[2] / "examples/profiles"


async def install(project, name):
    text = re.sub(r"debounce: .*", "debounce: 0.05", (PROFILES / f"{name}.yaml").read_text())
    project.write(f".agentls/agents/{name}.yaml", text)
    editor = await project.attach(native=False)
    assert (await editor.call("profile/list"))["problems"] == []
    return editor


def test_every_example_has_a_test():
    assert all(f"test_{path.stem.replace('-', '_')}" in globals() for path in PROFILES.iterdir())


async def test_review_on_save(project, model):
    project.write("src/a.py", "x = 1\n")
    editor = await install(project, "review-on-save")
    finding = {"path": "src/a.py", "line": 1, "message": "Always fails", "old": "/ 0", "new": "/ 2"}
    model.add(ToolCalls.one("report_findings", findings=[finding]))
    await editor.open("src/a.py")
    await editor.type("src/a.py", "x = 1 / 0\n")
    await editor.save("src/a.py")
    await editor.marks("src/a.py")
    await editor.pick("Fix", "src/a.py")
    assert editor.buffers["src/a.py"] == "x = 1 / 2\n"


async def test_docs(project, model):
    for name in ("docs/use.md", "README.md", "src/README.md"):
        project.write(name, "Call old().\n")
    editor = await install(project, "docs")
    for name in ("docs/use.md", "README.md", "src/README.md"):
        model.add(ToolCalls.one("edit_file", path=name, old="old", new="new"))
    project.write("src/a.py", "def new(): ...\n")
    assert (await editor.event("approval.requested"))["args"]["path"] == "src/README.md"
    assert {(project.ws / n).read_text() for n in ("docs/use.md", "README.md")} == {"Call new().\n"}


async def test_fix_tests(project, model):
    editor = await install(project, "fix-tests")
    editor.approve_all()
    model.add(ToolCalls.one("run_command", command="pytest -x -q"))
    model.add(ToolCalls.one("edit_file", path="test_a.py", old="= 1", new="= 2"))
    project.write("test_a.py", "ONE = 1\ndef test_a(): assert ONE + 1 == 3\n")
    request = await project.run()
    assert "1 failed" in request.results[0]
    assert (await editor.event("approval.requested", tool="edit_file"))["background"]


async def test_comments(project, model):
    await install(project, "comments")
    project.write("prose.md", "Welcome to AI!\n")
    await project.fate("prose.md", "does not hold", "comments/call")
    model.add(ToolCalls.one("edit_file", path="a.js", old="// name it AI!", new="const name = 1;"))
    project.write("a.js", "// name it AI!\n")
    assert "a.js:1: // name it AI!" in (await project.run()).prompts[0]
    assert (project.ws / "a.js").read_text() == "const name = 1;\n"
