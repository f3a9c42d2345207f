"""Reverting the files that an undo listed as unclear."""

import os

from tests.support.model_server import ToolCalls
from tests.support.programs import require_sandbox


async def test_undo_unclear_reverts_only_what_was_just_listed(acp, editor, model, ws):
    require_sandbox()
    agent = await editor.create(policy="allow_all")
    for name in "ab":
        (ws / name).write_text("start")
        os.truncate(ws / name, 2**28)
        command = f"head -c 5 {name} > {name}.rest; rm {name}"
        model.play([ToolCalls.one("run_command", command=command), "Done."])
        await editor.prompt(agent, "Shrink")
    await acp.open("session/load", sessionId=agent)
    for command in ("/undo-unclear", "/undo", "/undo-unclear", "/undo-unclear"):
        await acp.prompt(agent, command)
    assert acp.text().count("No file is listed as unclear") == 2
    assert [path.name for path in ws.glob("*.rest")] == ["a.rest"]
