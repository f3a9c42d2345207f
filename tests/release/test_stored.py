"""What a released version stored opens, whole."""

import json

import pytest

from tests.release.stored import RELEASED, every_provider, replies_in, thaw, thaw_reasoning
from tests.support.model_server.dialects import SIGNATURE

pytestmark = pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda p: p.name)


async def test_a_released_state_folder_opens(own_user, ws, model, release):
    thaw(release, own_user.config_dir / "state", ws)
    model.play([], default="Again.")
    editor = await own_user.editor(ws, standalone=True)

    async def ask(method, **params):
        return await editor.call(method, agentId="lead", **params)

    agents = {info["agentId"]: info for info in (await editor.call("agent/list"))["agents"]}
    assert len(agents) == 7 and agents["lead"]["name"] == "Première question"
    assert [agents[name]["status"] for name in ("waiting", "interrupted")] == [
        "waiting",
        "interrupted",
    ]
    assert (await editor.call("trust/status"))["state"] == "trusted"
    await ask("agent/subscribe")
    assert [event["seq"] for event in editor.events] == list(range(1, agents["lead"]["seq"] + 1))
    assert (await ask("agent/snapshot"))["options"] == {"effort": "low"}
    assert (await ask("state/get"))["agent"] == {"colour": ["red"]}
    assert [item["text"] for item in (await ask("queue/list"))["items"]] == ["Still queued"]
    assert [task["title"] for task in (await ask("task/list"))["tasks"]] == ["A task"]
    assert "Hello" in [mail["text"] for mail in (await ask("mail/list"))["mail"]]
    assert (await ask("usage/report"))["total"]["toolCalls"] == 3
    assert [grant["tool"] for grant in (await editor.call("grant/list"))["grants"]] == ["edit_file"]
    assert [f["message"] for f in (await editor.call("finding/list"))["findings"]] == ["Too short"]
    [trigger] = (await editor.call("trigger/list"))["triggers"]
    assert trigger["paused"] and trigger["lastRuns"][0]["status"] == "completed"
    assert "+drafted" in (await editor.call("draft/diff", agentId="draft"))["diff"]

    assert (await ask("agent/undo"))["changed"] == ["a.txt"]
    assert (ws / "a.txt").read_text() == "un\n"
    assert (await ask("agent/prompt", content="More"))["text"] == "Again."
    assert all(words in model.requests[0].text for words in ("Première", "Hm.", "Still queued"))
    await editor.respond((await editor.call("approval/list"))["approvals"][0])
    for name in ("waiting", "interrupted"):
        assert (await editor.call("agent/resume", agentId=name))["status"] == "completed"
    assert (ws / "c.txt").read_text() == "approved\n"


async def test_a_released_export_imports(editor, model, release):
    model.play(["Again."])
    agent = await editor.call("agent/import", text=(release / "export.json").read_text())

    assert (await editor.prompt(agent["agentId"], "More"))["text"] == "Again."
    assert model.requests[0].prompts[0] == "Première question"
    assert len(model.requests[0].results) == 3


async def test_released_reasoning_goes_back_to_its_model(own_user, ws, model, release):
    thaw_reasoning(release, own_user.config_dir / "state", ws, model.url)
    editor = await own_user.editor(ws, standalone=True, env=every_provider(model.url))
    sent_by_release = json.loads((release / "reasoning.json").read_text())

    assert len((await editor.call("agent/list"))["agents"]) == len(sent_by_release) == 4
    for agent, expected in sent_by_release.items():
        model.play(["Again."])
        assert (await editor.prompt(agent, "More"))["text"] == "Again."
        [request] = model.requests
        if agent == "anthropic":
            # Claude refuses thoughts that it signed under the release's system prompt.
            for reply in expected:
                reply["content"] = [one for one in reply["content"] if one["type"] != "thinking"]
            assert replies_in(request)[: len(expected)] == expected
            continue
        assert replies_in(request)[: len(expected)] == expected
        assert "Où est-il?" in request.text and "Seen." in request.text
        assert request.text.count(SIGNATURE) == (0 if agent == "chat" else 2)
