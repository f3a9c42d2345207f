"""Nothing that enters a history may make every later request fail."""

import base64
import re

import pytest

from tests.support.media import picture
from tests.support.model_server import HttpError, ToolCalls

PNG = b"\x89PNG\r\n\x1a\n"


def image(mark):
    return {"type": "image", "mediaType": "image/png", "data": encoded(mark)}


def encoded(mark):
    return base64.b64encode(PNG + mark).decode()


@pytest.mark.parametrize("name", ["", "view_file<|channel|>commentary", "fs.read", "x" * 200])
async def test_a_call_with_an_impossible_name_can_be_sent_back_and_exported(editor, model, name):
    model.play([ToolCalls.one(name), "sorry"])
    agent = await editor.create(policy="read_only")

    await editor.prompt(agent, "Go")

    (call,) = model.requests[1].json["messages"][-2]["tool_calls"]
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call["function"]["name"])
    assert "No tool is named" in model.requests[1].results[0]
    exported = await editor.call("agent/export", agentId=agent, format="json")
    await editor.call("agent/import", text=exported["text"])


async def test_a_model_without_eyes_goes_on_after_it_views_an_image(editor, ws, model):
    (ws / "a.png").write_bytes(picture("PNG"))
    look = ToolCalls([("view_file", {"path": "a.png"}), ("list_dir", {"path": "."})])
    model.play([look], default=lambda r: HttpError(400) if "image_url" in r.text else "blind")
    agent = await editor.create(policy="read_only")

    assert (await editor.prompt(agent, "Look"))["text"] == "blind"

    assert "left out" in model.requests[-1].results[0]
    assert "attachments" in (await editor.event("notice", level="warning"))["message"]
    assert (await editor.prompt(agent, "More"))["text"] == "blind"


async def test_a_refused_image_does_not_hide_later_ones(editor, model):
    model.play([], default=lambda r: HttpError(400) if encoded(b"bad") in r.text else "fine")
    agent = await editor.create(policy="read_only")
    await editor.prompt(agent, [image(b"bad")])

    assert (await editor.prompt(agent, [image(b"good")]))["text"] == "fine"

    assert encoded(b"good") in model.requests[-1].text


async def test_a_refusal_for_another_cause_still_fails_the_turn(editor, model):
    model.play([], default=HttpError(400, "unknown parameter"))

    result = await editor.prompt(await editor.create(policy="read_only"), [image(b"good")])

    assert "unknown parameter" in result["error"]["message"] and len(model.requests) == 2
