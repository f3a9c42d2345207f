"""Nothing leaves the context on a wrong estimate, or for a message that could never fit."""

import base64
import json

from tests.support.model_server import Held, Text, Tokens
from tests.support.providers import ANTHROPIC, provider_env

WINDOW = 20_000
CONFIG = json.dumps({"models": {"openai-chat:scripted": {"context_window": WINDOW}}})


def summaries(model):
    return [request for request in model.requests if request.system.startswith("Summarise")]


async def three_turns(editor):
    agent = await editor.create(policy="read_only")
    for number in range(3):
        await editor.prompt(agent, f"Question {number}")
    return agent


async def test_the_providers_count_decides_also_after_a_restart(own_user, ws, model):
    own_user.write_config("config.yaml", CONFIG)
    editor = await own_user.editor(ws, standalone=True)
    model.play([], default=Text("An answer. " * 50, usage=Tokens(9000)))
    agent = await three_turns(editor)
    data = base64.b64encode(b"%PDF-1.4 " + bytes(5_000_000)).decode()
    pdf = {"type": "document", "mediaType": "application/pdf", "data": data, "name": "big.pdf"}
    await editor.prompt(agent, [pdf])
    # Together these are far past the window by our estimate, and by no count.
    for _ in range(4):
        await editor.prompt(agent, "слово " * 1500)
    await editor.close()
    editor = await own_user.editor(ws, standalone=True)
    await editor.prompt(agent, "And now?")
    assert not summaries(model) and model.requests[-1].size > len(data)

    model.play([Text("Full", usage=Tokens(WINDOW - 100))], default="SUMMARY")
    await editor.prompt(agent, "More")
    await editor.prompt(agent, "More")
    assert "big.pdf" in summaries(model)[0].text


async def test_what_is_far_past_the_window_is_refused_before_any_request(own_user, ws, model):
    own_user.write_config("config.yaml", CONFIG)
    editor = await own_user.editor(ws, standalone=True)
    model.play([], default="An answer. " * 50)
    agent, paste = await three_turns(editor), "PASTE " * WINDOW * 3

    refused = await editor.prompt(agent, paste)
    assert refused["error"]["kind"] == "context_overflow" and len(model.requests) == 3

    model.play([held := Held("first")], default="fine")
    turn = editor.start("agent/prompt", agentId=agent, content="Question 3")
    await model.request()
    for text in ("small", paste):
        await editor.call("agent/steer", agentId=agent, content=text)
    held.release()
    assert (await turn)["error"]["kind"] == "context_overflow"

    await editor.prompt(agent, "Next")
    sent = model.requests[-1].text
    assert all(words in sent for words in ("Question 1", "Question 3", "small", "Next"))
    assert "PASTE" not in sent and not summaries(model) and len(model.requests) == 2


async def test_a_summary_that_made_no_room_is_taken_back_with_the_message(editor, model):
    model.play([], default="An answer. " * 50)
    agent = await three_turns(editor)
    model.max_body = 30_000

    assert (await editor.prompt(agent, "PASTE " * 9000))["error"]["kind"] == "context_overflow"
    await editor.prompt(agent, "Next")

    assert model.requests[-1].prompts == ["Question 0", "Question 1", "Question 2", "Next"]


async def test_a_summary_is_not_written_to_the_providers_cache(user, ws, model):
    editor = await user.editor(ws, env=provider_env(model.url))
    model.play([], default="An answer. " * 50)
    agent = await editor.create(policy="read_only", options={"model": ANTHROPIC})
    for _ in range(3):
        await editor.prompt(agent, "A question. " * 200)
    await editor.call("agent/compact", agentId=agent)
    assert ["cache_control" in sent.text for sent in model.requests] == [True, True, True, False]
