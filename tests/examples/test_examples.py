import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import Text, ToolCalls
from tests.support.rpc import PATIENCE

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(user, ws):
    def run(name):
        command = [sys.executable, EXAMPLES / f"{name}.py"]
        done = subprocess.run(
            command, cwd=ws, env=user.env, capture_output=True, text=True, timeout=PATIENCE
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def test_every_example_has_a_test():
    untested = {path.name for path in EXAMPLES.glob("*.py") if f"test_{path.stem}" not in globals()}
    assert untested == {"talk.py"}  # tests/voice/test_command.py runs that one.


def test_structured_output(example, model):
    model.play([json.dumps({"purpose": "A parser", "languages": ["C"]})])
    assert example("structured_output") == "'A parser', written in ['C']\n"


def test_custom_tool(example, model):
    model.play(
        [ToolCalls.one("find_programs", names=["git", "no-such-program"]), "One is missing."]
    )
    output = example("custom_tool")
    assert output == "looking for git\nlooking for no-such-program\nOne is missing.\n"
    assert json.loads(model.requests[1].results[0]) == {"git": True, "no-such-program": False}


def test_hook(example, model):
    model.play([ToolCalls.one("view_file", path="vendor/x.c"), "Badly.", "Badly. Source: main.c"])
    assert example("hook") == "Badly. Source: main.c\n"
    assert "not our code" in model.requests[1].results[0]


def test_approve_from_code(example, model, ws):
    calls = [("create_file", {"path": name, "content": "x\n"}) for name in ("a.md", "a.py")]
    model.play([ToolCalls(calls), "Done."])
    assert example("approve_from_code") == "Done.\n"
    assert [path.name for path in ws.glob("a.*")] == ["a.md"]
    assert "Change only Markdown files." in model.requests[1].results[1]


def test_raw_json_rpc(example, model):
    model.play([Text(["Nothing", " yet."])])
    assert example("raw_json_rpc") == "Nothing yet.\n[completed] \n"
