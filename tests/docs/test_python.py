"""The code in docs/python.md, as it stands there."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from tests.support.model_server import ToolCalls
from tests.support.rpc import PATIENCE

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
SCRIPT, OPTIONS, TOOL, HOOK, TEAM = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


async def run(fragment, **names):
    code = compile(fragment, "python.md", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if waiting := eval(code, names):
        await waiting
    return SimpleNamespace(**names)


def test_the_first_script(user, ws, model):
    model.play(["Nothing yet."])
    command = [sys.executable, "-c", SCRIPT]
    printed = subprocess.check_output(command, cwd=ws, env=user.env, text=True, timeout=PATIENCE)
    assert re.fullmatch(r"Nothing yet\.\ncompleted, \d+ tokens\n", printed)


async def test_options(client, model):
    model.play(["Found."])
    # A cap on money needs a model with a known price.
    agent = await client.create(policy="read_only", model="openai-chat:gpt-4o")
    await run(OPTIONS, agent=agent)
    assert model.requests[0].prompts == ["Find the leak"]


async def test_a_tool(client, model):
    async def search(query, limit):
        return [f"{query} {limit}"]

    made = await run(TOOL, client=client, tracker=SimpleNamespace(search=search))
    model.play([ToolCalls.one("search_tickets", query="leak"), "One."])
    await made.agent.prompt("Look")
    assert "leak 10" in model.requests[1].results[0]


async def test_a_hook(client, model):
    agent = await client.create(policy="workspace_only", hooks=[(await run(HOOK)).no_deploys])
    model.play([ToolCalls.one("run_command", command="printf deploy"), "No."])
    await agent.prompt("Ship it")
    assert "Deploys are for people." in model.requests[1].results[0]


async def test_a_team(client, model):
    model.play([], default="Only the tests.")
    assert (await run(TEAM, client=client)).reply.text == "Only the tests."
