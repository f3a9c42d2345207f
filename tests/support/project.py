"""Steps that the tests of configuration and of extensions share."""

import textwrap

from tests.support.model_server import ToolCalls
from tests.support.steps import events


def write(folder, name, content):
    """Text loses its common indentation; bytes are saved as they are."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        content = textwrap.dedent(content).lstrip("\n").encode()
    path.write_bytes(content)
    return path


async def trust(editor):
    assert (await editor.call("trust/set"))["state"] == "trusted"


async def problems(editor):
    """As `file:line: message`."""
    listed = (await editor.call("profile/list"))["problems"]
    return [f"{p['uri'].rpartition('/')[2]}:{p['line']}: {p['message']}" for p in listed]


async def first_request(editor, model, **create):
    """What the model is sent when a new agent is prompted."""
    model.play(["done"])
    result = await editor.prompt(await editor.create(**create), "go")
    assert result["status"] == "completed", result
    return model.requests[0]


async def call_tool(editor, model, agent, tool, /, **arguments):
    """Run a turn in which the model makes one call. Returns its `tool.ended`."""
    model.play([ToolCalls.one(tool, **arguments), "done"])
    result = await editor.prompt(agent, "go")
    assert result["status"] == "completed", result
    return await editor.event("tool.ended", turnId=result["turnId"])


def notices(editor):
    return "\n".join(event["message"] for event in events(editor, "notice"))
