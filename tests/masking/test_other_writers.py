"""Patches and clients' tools treat a mask as the file tools do."""

import re

from tests.support.file_calls import Driver, view
from tests.support.steps import write

SECRET = "q7Lw2Zr9Xk4Vb8Nd3Hs6Ty1M"


def patch(*lines):
    return "apply_patch", {"input": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


async def test_a_patch_keeps_a_masked_value_and_no_tool_is_handed_a_mask(editor, model, ws):
    write(ws, {".env": f"KEY={SECRET}\n", "a.py": f"key = '{SECRET}'\n", "b.py": "key = None\n"})
    handed = []
    editor.handle("tool/call", lambda call: handed.append(call) or {"content": "saved"})
    save = {"name": "save", "description": "Saves.", "parameters": {"type": "object"}}
    agent = await Driver.create(editor, model, tools=[save])
    await agent.turn(view("a.py"))
    [mask] = re.findall(r"\[masked:\w+\]", model.requests[-1].results[-1])
    refused = await agent.turn(
        patch("*** Add File: new.py", f"+{mask}"),
        patch("*** Add File: a.py", f"+key = '{mask}'"),
        patch("*** Update File: b.py", "@@", "-key = None", f"+key = '{mask}'"),
        ("save", {"files": [{"text": f"key = '{mask}'"}]}),
    )
    assert ["is a mask over a secret" in text for text in refused] == [True] * 4, refused
    assert not handed and not (ws / "new.py").exists()
    await agent.turn(patch("*** Update File: a.py", "@@", f"-key = '{mask}'", f"+k = '{mask}'"))
    assert (ws / "a.py").read_text() == f"k = '{SECRET}'\n"
