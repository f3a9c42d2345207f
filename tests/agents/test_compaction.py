"""A history stays within the model's context."""

import json

from tests.support.model_server import ToolCalls

WINDOW = 4000


def is_summary(request):
    return request.system.startswith("Summarise")


def answer(request):
    return "SUMMARY of it all" if is_summary(request) else "An answer. " * 20


async def test_s7_an_overflow_is_compacted_and_keeps_the_request_and_steers(editor, model):
    model.play([], default=answer)
    model.max_body = 12_000
    agent = await editor.create(policy="read_only")
    await editor.call("agent/steer", agentId=agent, content="STEER me")
    await editor.prompt(agent, "ORIGINAL wish")

    for number in range(12):
        assert (await editor.prompt(agent, f"n{number} " * 400))["status"] == "completed"

    assert await editor.event("history.compacted")
    last = model.requests[-1].text
    assert all(words in last for words in ("ORIGINAL wish", "STEER me", "SUMMARY", "n11 n11"))
    entries = (await editor.call("agent/history", agentId=agent))["entries"]
    assert sum(entry["kind"] == "prompt" for entry in entries) == 13


async def test_s7_one_huge_result_is_summarised_within_its_turn(editor, ws, model):
    (ws / "big.txt").write_text("0123456789 abcdefghij\n" * 1500)
    model.play([ToolCalls.one("view_file", path="big.txt")], default=answer)
    model.max_body = 12_000

    result = await editor.prompt(await editor.create(policy="read_only"), "Read BIG")

    assert result["status"] == "completed" and "Read BIG" in model.requests[-1].text


async def test_s7_what_cannot_shrink_stops_soon_and_names_the_cause(editor, model):
    model.play([], default=answer)
    model.max_body = 12_000
    wordy = await editor.create(profile={"policy": "read_only", "instructions": "word " * 5000})
    plain = await editor.create(policy="read_only")

    instructions = (await editor.prompt(wordy, "Hello"))["error"]
    prompt = (await editor.prompt(plain, "word " * 5000))["error"]

    assert instructions["kind"] == prompt["kind"] == "context_overflow"
    assert "system prompt" in instructions["message"] and "latest message" in prompt["message"]
    assert len(model.requests) == 2
    assert (await editor.prompt(plain, "Something short"))["status"] == "completed"


async def test_a_cheaper_model_compacts_on_request(editor, model):
    model.play([], default=answer)
    profile = {"policy": "read_only", "compaction": {"model": "openai-chat:cheap"}}
    agent = await editor.create(profile=profile)
    for _ in range(8):
        await editor.prompt(agent, "Tell me more")

    sizes = await editor.call("agent/compact", agentId=agent)

    assert sizes["tokensAfter"] < sizes["tokensBefore"] / 2
    assert model.requests[-1].json["model"] == "cheap"
    fork = (await editor.call("agent/fork", agentId=agent))["agentId"]
    await editor.prompt(fork, "And now?")
    assert "SUMMARY" in model.requests[-1].text


async def test_500_turns_fit_through_a_restart_a_branch_and_a_new_provider(own_user, ws, model):
    entry = {"context_window": WINDOW}
    models = {"openai-chat:scripted": entry, "anthropic:scripted": entry}
    own_user.write_config("config.yaml", json.dumps({"models": models}))
    own_user.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "test-key"}
    look = ToolCalls.one("list_dir", path=".")

    def work(request):
        asked = request.items[-1][0] == "user" and request.items[-1][2].endswith("7")
        return look if asked and not is_summary(request) else answer(request)

    model.play([], default=work)
    editor = await own_user.editor(ws, standalone=True)
    agent = await editor.create(policy="read_only")
    for number in range(500):
        if number == 150:
            await editor.close()
            editor = await own_user.editor(ws, standalone=True)
        if number == 300:
            back = (await editor.event("turn.started", text="Question 200"))["parentEntryId"]
            await editor.call("agent/rewind", agentId=agent, entryId=back)
        if number == 400:
            options = {"model": "anthropic:scripted"}
            await editor.call("agent/configure", agentId=agent, options=options)
        if number % 20 == 5:
            await editor.call("agent/steer", agentId=agent, content=f"Steer {number}.")
        assert (await editor.prompt(agent, f"Question {number}"))["status"] == "completed"

    assert max(request.size for request in model.requests) / 4 < WINDOW
    assert sum(map(is_summary, model.requests)) < 50
    last = model.requests[-1]
    assert last.path.endswith("/messages")
    assert "Question 0" in last.text and "Steer 5." in last.text and "Steer 205." not in last.text
