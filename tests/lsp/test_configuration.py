"""The trust prompt, and configuration problems as diagnostics."""

import pytest

PROMPT = "window/showMessageRequest"
PROFILE = ".agentls/agents/docs.yaml"
GOOD = 'policy: workspace_only\nrules:\n  - {allow: edit_file, path: "docs/**"}\n'


@pytest.fixture(autouse=True)
def profile(ws):
    (ws / PROFILE).parent.mkdir(parents=True)
    (ws / PROFILE).write_text(GOOD)


async def test_a_yes_in_the_editor_trusts_the_project_and_nothing_else_does(user, ws):
    for reply in (None, {"title": "Not now"}, {"title": "Trust"}):
        editor = await user.editor(ws, native=False, initialize=False)
        editor.hold(PROMPT)
        await editor.initialize(native=False)
        request = await editor.request(PROMPT)
        assert [action["title"] for action in request.params["actions"]] == ["Not now", "Trust"]
        assert "docs/**" in request.params["message"]
        assert (await editor.error("agent/create", profile="docs")).kind == "untrusted"
        editor.reply(request, reply)
        if reply == {"title": "Trust"}:
            while (await editor.call("trust/status"))["state"] != "trusted":
                await editor.notification("profile/changed")
            assert await editor.create(profile="docs")
        await editor.close()


async def test_with_no_prompt_the_user_is_told_how_and_a_native_client_is_left_alone(bare, editor):
    await bare.message("agentls trust")
    assert not bare.received(PROMPT)
    assert not editor.received(PROMPT)


@pytest.mark.parametrize("native", [False, True])
async def test_a_broken_profile_is_marked_until_it_is_mended(user, ws, native):
    await user.trust(ws)
    (ws / PROFILE).write_text(GOOD + "polcy: read_only\n")
    editor = await user.editor(ws, native=native)
    (mark,) = await editor.marks(PROFILE)
    assert (mark["range"]["start"]["line"], mark["severity"], mark["source"]) == (3, 1, "agentls")
    assert "polcy" in mark["message"]

    await editor.call("trigger/list")  # Its reply means that watching has begun.
    await editor.open(PROFILE)
    assert editor.diagnostics[PROFILE][0]["range"]["end"] == {"line": 3, "character": 16}
    await editor.type(PROFILE, GOOD)
    await editor.save(PROFILE)
    await editor.no_marks(PROFILE)
