import base64
import io
import json
import random

import pytest
from PIL import Image

from tests.support.image_server import as_json, gemini_reply, openai_reply, picture, use_painter
from tests.support.model_server import ToolCalls
from tests.support.project import call_tool, first_request, write

RED, BLUE = picture(), picture("blue")
GENERATIONS = "/v1/images/generations"


def draw(editor, model, agent, path="a.png", prompt="A fox", **more):
    return call_tool(editor, model, agent, "generate_image", prompt=prompt, path=path, **more)


async def test_a_picture_is_an_edit_that_is_paid_for_only_after_a_yes(user, model, ws, site):
    editor = await user.editor(ws)
    assert "generate_image" not in (await first_request(editor, model, policy="allow_all")).tools
    use_painter(user, site, RED)
    assert "generate_image" not in (await first_request(editor, model, policy="read_only")).tools
    agent = await editor.create(policy="workspace_only")
    for decision, paid in (("deny", 0), ("allow", 1)):
        model.play([ToolCalls.one("generate_image", prompt="A fox", path="art/a.png"), "done"])
        turn = editor.start("agent/prompt", agentId=agent, content="go")
        approval = await editor.event("approval.requested")
        assert approval["title"] == "Generate art/a.png: A fox" and site.requests == []
        await editor.respond(approval, decision)
        result = await turn
        assert len(site.requests) == paid
    assert (ws / "art/a.png").read_bytes() == RED
    assert result["usage"]["cost"] == pytest.approx(0.1)
    assert base64.b64encode(RED).decode()[:40] not in model.requests[-1].text
    [change] = (await editor.call("agent/diff", agentId=agent))["changes"]
    assert (change["path"], change["kind"]) == ("art/a.png", "create")
    await editor.call("agent/undo", agentId=agent)
    assert not (ws / "art/a.png").exists()


async def test_what_cannot_land_or_may_not_be_read_costs_nothing(user, model, ws, site):
    use_painter(user, site, RED)
    for name in ("private/b.png", "frozen/c.png", "../outside.png"):
        write(ws, name, BLUE)
    write(ws, "notes.png", "my notes")
    rules = [{"deny": "view_file", "path": "private/**"}, {"deny": "edit_file", "path": "frozen/*"}]
    editor = await user.editor(ws)
    agent = await editor.create(profile={"policy": "allow_all", "rules": rules})
    for arguments, words in [
        ({"references": ["private/b.png"]}, "Denied"),
        ({"path": "frozen/c.png"}, "Denied"),
        ({"references": ["notes.png"]}, "no PNG"),
        ({"references": ["absent.png"]}, "does not exist"),
        ({"path": "notes.png"}, "is no image"),
        ({"path": "a.svg"}, "must end in"),
        ({"aspect_ratio": "21:9"}, "21:9"),
    ]:
        assert words in (await draw(editor, model, agent, **arguments))["output"], arguments
    agent = await editor.create(profile={"policy": "workspace_only", "mode": "auto"})
    assert (await draw(editor, model, agent, "../outside.png"))["status"] == "denied"
    agent = await editor.create(profile={"policy": "allow_all", "mode": "plan"})
    model.play([ToolCalls.one("generate_image", prompt="A fox", path="a.png"), "A plan"])
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    await editor.respond(await editor.event("approval.requested", kind="plan"), "deny")
    await turn
    assert site.requests == []


async def test_the_hooks_for_files_see_the_picture_and_its_references(user, model, ws, site):
    use_painter(user, site, RED)
    write(ws, "kept.png", BLUE)
    hook = {"event": "before_tool", "command": "! grep -q kept.png || exit 2"}
    editor = await user.editor(ws)
    for tool, arguments in (
        ("create_file", {"path": "kept.png"}),
        ("view_file", {"references": ["kept.png"]}),
    ):
        profile = {"policy": "allow_all", "hooks": [hook | {"tool": tool}]}
        agent = await editor.create(profile=profile)
        assert (await draw(editor, model, agent, **arguments))["status"] == "denied"
    assert site.requests == []
    await draw(editor, model, agent)
    assert (ws / "a.png").read_bytes() == RED


async def test_an_edit_sends_its_reference_and_a_masked_prompt(user, model, ws, site):
    noise, file = random.Random(1).randbytes(3 * 1024**2), io.BytesIO()
    Image.frombytes("RGB", (1024, 1024), noise).save(file, "PNG")
    use_painter(user, site, file.getvalue())
    write(ws, "a.png", BLUE)
    write(ws, ".env", "API_TOKEN=q8Zr2LmX9vTb4KcW7nYd\n")
    editor = await user.editor(ws)
    agent = await editor.create(policy="allow_all")
    prompt = "Add q8Zr2LmX9vTb4KcW7nYd"
    ended = await draw(editor, model, agent, prompt=prompt, references=["a.png"])
    assert (ws / "a.png").read_bytes() == file.getvalue(), ended
    [request] = site.requests
    assert request.headers["content-type"].startswith("multipart/form-data; boundary=")
    assert BLUE in request.body and b"[masked:" in request.body and b"q8Zr2L" not in request.body
    await editor.call("agent/undo", agentId=agent)
    assert (ws / "a.png").read_bytes() == BLUE


async def test_caps_refusals_and_a_picture_that_could_not_land(user, model, ws, site):
    use_painter(user, site, RED)
    editor = await user.editor(ws)
    agent = await editor.create(policy="allow_all")

    def while_the_user_saves(request):
        write(ws, "a.png", BLUE)
        return openai_reply(RED)

    site.pages[GENERATIONS] = while_the_user_saves
    assert "changed meanwhile" in (await draw(editor, model, agent))["output"]
    await draw(editor, model, agent, "b.png")
    assert [(ws / name).read_bytes() for name in ("a.png", "b.png")] == [BLUE, RED]
    assert len(site.requests) == 1

    error = {"code": "moderation_blocked", "message": "Rejected by the safety system."}
    site.pages[GENERATIONS] = as_json({"error": error}, 400)
    assert "refused to make this image" in (await draw(editor, model, agent, "c.png"))["output"]
    site.pages[GENERATIONS] = as_json({"error": {"message": "Oops"}}, 500)
    assert "HTTP 500" in (await draw(editor, model, agent, "c.png"))["output"]
    assert len(site.requests) == 3

    site.pages[GENERATIONS] = openai_reply(RED)
    agent = await editor.create(profile={"policy": "allow_all", "limits": {"turn": {"cost": 0.05}}})
    calls = [("generate_image", {"prompt": name, "path": f"{name}.png"}) for name in "de"]
    model.play([ToolCalls(calls), "done"])
    assert (await editor.prompt(agent, "go"))["error"]["kind"] == "limit"
    assert len(site.requests) == 4 and not (ws / "e.png").exists()


async def test_geminis_picture_gets_the_format_of_its_name_and_a_price(user, model, ws, site):
    page = "/v1beta/models/gemini-2.5-flash-image:generateContent"
    site.pages[page] = gemini_reply(picture(kind="JPEG"))
    editor = await user.editor(ws, env={"GOOGLE_GEMINI_BASE_URL": site.url, "GEMINI_API_KEY": "k"})
    profile = {"policy": "allow_all", "image_model": "google:gemini-2.5-flash-image"}
    agent = await editor.create(profile=profile)
    ended = await draw(editor, model, agent, aspect_ratio="16:9")
    assert ended["status"] == "ok", ended
    assert Image.open(ws / "a.png").format == "PNG"
    assert site.requests[0].headers["x-goog-api-key"] == "k"
    assert "16:9" in json.dumps(json.loads(site.requests[0].body)["generationConfig"])
    assert (await editor.event("turn.ended"))["usage"]["cost"] == pytest.approx(0.0387, rel=0.01)

    site.pages[page] = as_json({"candidates": [{"finishReason": "IMAGE_SAFETY"}]})
    assert "refused to make this image" in (await draw(editor, model, agent, "b.png"))["output"]
