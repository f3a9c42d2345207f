"""What real providers send and refuse. One odd thing must not fail every later request."""

import json

import pytest

from agentls.models import model as retrying
from agentls.models.types import Call, Message, ToolSpec
from tests.support.model_server import Answer, HttpError, Raw, Text, Tokens, ToolCalls
from tests.support.providers import (
    ANTHROPIC,
    COMPATIBLE,
    GEMINI,
    OLLAMA,
    RESPONSES,
    chat_chunk,
)
from tests.unit.models.kit import PNG, as_stored, each_dialect, results_for, user_says

OPENROUTER = "openrouter:qwen/qwen3"
LOOK = [("view_file", {"path": "a.txt"})]
CALLED = Message("assistant", calls=[Call("call12345", "view_file", "{}")])
DONE = b"data: [DONE]\n\n"


def result(text="contents", *attachments, **fields):
    return Message("tool", text, attachments, call_id="call12345", tool="view_file", **fields)


def altered(answer, old, new):
    """The dialect's own stream, with one thing in it changed."""

    def step(request):
        events = [event for event in request.dialect.stream(answer) if isinstance(event, bytes)]
        assert any(old in event for event in events)
        return Raw([event.replace(old, new) for event in events])

    return step


def chat_usage(prompt, completion, **more):
    counts = {"prompt_tokens": prompt, "completion_tokens": completion}
    return {"usage": counts | {"total_tokens": prompt + completion} | more}


def claude(*blocks, reason="end_turn"):
    """Each block is a text, or a thought in a list."""
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    usage = {"input_tokens": 5, "output_tokens": 1}
    events = [{"type": "message_start", "message": message | {"usage": usage}}]
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            start, deltas = {"type": "text", "text": ""}, {"text": block}
        else:
            start = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = {"thinking": block[0], "signature": "c2ln"}
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        for field, value in deltas.items():
            delta = {"type": f"{field}_delta", field: value}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    ending = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    return Raw([*events, ending, {"type": "message_stop"}])


@pytest.fixture
def no_waits(monkeypatch):
    """The delays are still reported to the sink."""

    class Instant:
        async def sleep(delay): ...

    monkeypatch.setattr(retrying, "asyncio", Instant)


NODE = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}}
BY_ID = {"properties": {"by": {"const": "id"}, "id": {"type": "integer"}}, "required": ["by", "id"]}
BY_NAME = {"properties": {"by": {"const": "name"}, "name": {"type": "string"}}, "required": ["by"]}
DOUBLING = {
    f"d{n}": {"type": "object", "properties": {k: {"$ref": f"#/$defs/d{n + 1}"} for k in "ab"}}
    for n in range(40)
}
ODD_SCHEMAS = {
    "empty": {},
    "union": {"anyOf": [BY_ID, {"$ref": "#/definitions/n"}], "definitions": {"n": BY_NAME}},
    "both": {"type": "object", "allOf": [BY_ID, BY_NAME], "not": {"required": ["x"]}},
    "tree": NODE,
    "rooted": {"$ref": "#/$defs/n", "$defs": {"n": {"properties": {"n": {"$ref": "#/$defs/n"}}}}},
    "lost": {"properties": {"a": {"$ref": "#/none"}, "b": {"$ref": "other.json"}, "c": True}},
    "old": {"properties": {"a": {"type": "array", "required": True}, "b": {"type": "any"}}},
    "doubling": {"$ref": "#/$defs/d0", "$defs": DOUBLING},
}


@each_dialect
async def test_odd_schemas_are_fitted(ask, model, name):
    model.play(["ok"])
    await ask(name, tools=[ToolSpec(tool, "Odd.", schema) for tool, schema in ODD_SCHEMAS.items()])
    sent = model.requests[0].schemas
    assert sent.keys() == ODD_SCHEMAS.keys() and model.requests[0].size < 50_000
    assert (list(sent["union"]["properties"]), sent["union"]["required"]) == (
        ["by", "id", "name"],
        ["by"],
    )
    assert sent["both"]["required"] == ["by", "id"]
    assert "children" in sent["tree"]["properties"]["children"]["items"]["properties"]


@pytest.mark.parametrize(
    ("name", "words", "wait"),
    [
        (RESPONSES, "Rate limit reached. Please try again in 11.054s. Visit us.", 11.054),
        (RESPONSES, "Please try again in 250ms.", 0.25),
        (COMPATIBLE, "Limit reached. Please retry after 7 seconds.", 7),
        (COMPATIBLE, "Please try again in 0m42.5s", 42.5),
    ],
)
async def test_a_wait_that_is_named_inside_a_stream(ask, model, no_waits, name, words, wait):
    error = {"code": "rate_limit_exceeded", "message": words}
    model.play([Raw([{"type": "error", **error} if name == RESPONSES else {"error": error}]), "ok"])
    await ask(name)
    assert (ask.retries, ask.broken) == ([(1, wait, "provider_rate_limit")], [])


@each_dialect
async def test_an_overload_is_ridden_out_for_a_minute(ask, model, no_waits, name):
    ask.settings = {}
    model.play([], default=HttpError(529, "Overloaded"))
    await ask.failure(name)
    assert 60 < sum(delay for _, delay, _ in ask.retries) < 120
    for step, fields in [(HttpError(500), {}), (HttpError(529), {"has_fallback": True})]:
        model.play([], default=step)
        await ask.failure(name, **fields)
        assert len(model.requests) == 4


@each_dialect
async def test_an_empty_reply_is_no_answer(ask, model, name):
    model.play(["", Answer(" \n", reasoning="Hmm."), "At last."])
    assert (await ask(name, user_says("go"), CALLED, result())).message.text == "At last."
    model.play([], default=Answer())
    assert "empty" in (await ask.failure(name)).message


@pytest.mark.parametrize(
    ("name", "usual", "reason"),
    [
        (COMPATIBLE, "stop", "insufficient_system_resource"),
        ("deepseek:deepseek-chat", "stop", "insufficient_system_resource"),
        (COMPATIBLE, "stop", "abort"),
        (COMPATIBLE, "stop", "network_error"),
        (OPENROUTER, "stop", "error"),
        (GEMINI, "STOP", "OTHER"),
        (GEMINI, "STOP", "MALFORMED_FUNCTION_CALL"),
    ],
)
async def test_an_ending_that_is_no_success_is_retried(ask, model, name, usual, reason):
    model.play([], default=altered(Answer("Half"), f'"{usual}"'.encode(), f'"{reason}"'.encode()))
    assert reason in (await ask.failure(name)).message
    assert len(model.requests) == 3


async def test_other_words_for_a_whole_reply(ask, model):
    text, closing = chat_chunk({"content": "4"}), chat_chunk({}) | chat_usage(22, 5)
    for ending in (chat_chunk({}, "eos"), closing | {"choices": []}):
        model.play([Raw([text, ending, DONE])])
        assert (await ask(COMPATIBLE)).message.text == "4"
    model.play([], default=Raw([text, DONE]))
    assert "no complete reply" in (await ask.failure(COMPATIBLE)).message


@pytest.mark.parametrize("name", [COMPATIBLE, OPENROUTER, OLLAMA])
async def test_running_totals_are_not_summed(ask, model, name):
    chunks = [chat_chunk({"content": "a"}) | chat_usage(2000, n) for n in range(1, 30)]
    model.play([Raw([*chunks, chat_chunk({}, "stop") | chat_usage(2000, 30), DONE])])
    usage = (await ask(name)).usage
    assert (usage.input_tokens, usage.output_tokens) == (2000, 30)


async def test_overflow_in_the_words_of_each_server(ask, model):
    for words in (
        "The decoder prompt (length 5951) is longer than the maximum model length of 4096.",
        "max_tokens must be at least 1, got -186.",
        "Invalid request: Your request exceeded model token limit: 262144",
        "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]",
        "Prompt exceeds max length",
        "BedrockException - Input is too long for requested model.",
        "prompt token count of 140000 exceeds the limit of 128000",
        "Please reduce the length of the messages or completion.",
    ):
        model.play([HttpError(400, words)])
        assert (await ask.failure(COMPATIBLE)).kind == "context_overflow", words
    model.play([HttpError(400, "max_tokens: 9000 > 8192, the maximum for output")])
    assert (await ask.failure(COMPATIBLE)).kind == "provider_error"


async def test_mistral_never_gets_a_user_straight_after_a_tool(ask, model):
    model.play([], default="ok")
    for ending in ([result(), user_says("and?")], [result("see", PNG)]):
        await ask("openai-chat:devstral-small", user_says("go"), CALLED, *ending)
    assert len(model.requests) == 2 and PNG.data in model.requests[1].text

    model.play([HttpError(400, "Unexpected role 'user' after role 'tool'")], default="ok")
    for _ in range(2):
        await ask(COMPATIBLE, user_says("go"), CALLED, result(), user_says("and?"))
    before_prompt = [sent.json["messages"][-2]["role"] for sent in model.requests]
    assert before_prompt == ["tool", "assistant", "assistant"]


@each_dialect
async def test_a_reply_cut_off_in_its_reasoning_can_be_sent_back(ask, model, name):
    steps = [Answer(calls=LOOK, reasoning="Hmm", cut_off=True)]
    if name == ANTHROPIC:
        steps.append(claude(["One"], "So far", ["Two"], reason="max_tokens"))
    for step in steps:
        model.play([step, "ok"])
        cut = await ask(name)
        assert cut.cut_off
        await ask(name, user_says("go"), as_stored(cut.message), user_says("and?"))
        assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (ANTHROPIC, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (RESPONSES, "The encrypted content for item rs_1 could not be verified."),
        (GEMINI, "Corrupted thought signature."),
    ],
)
async def test_reasoning_that_is_refused_is_left_out_from_then_on(ask, model, name, words):
    model.play([Answer(calls=LOOK, reasoning="Private."), HttpError(400, words), "ok", "ok"])
    first = await ask(name)
    history = [user_says("go"), first.message, *results_for(first)]
    for _ in range(2):
        await ask(name, *history)
    assert ["Private." in sent.text for sent in model.requests[1:]] == [True, False, False]
    model.play([], default=HttpError(400, words))
    assert words.rstrip(".") in (await ask.failure(name, *history)).message


async def test_the_cost_is_what_the_provider_bills(ask, model):
    answer, priority = Answer("ok", usage=Tokens(9000, 900)), {"service_tier": "priority"}
    served = [
        altered(answer, b'"object":"response"', b'"object":"response","service_tier":"%s"' % t)
        for t in (b"priority", b"default")
    ]
    model.play([answer, *served])
    usual, dearer, downgraded = [
        (await ask("openai:gpt-5.5", settings=settings)).usage.cost
        for settings in ({}, priority, priority)
    ]
    assert dearer > usual == downgraded

    said = chat_chunk({"content": "ok"}, "stop")
    model.play([Raw([said | chat_usage(10, 5, cost=0.125), DONE])])
    assert (await ask(OPENROUTER)).usage.cost == 0.125

    apart = chat_usage(10, 5, total_tokens=315, completion_tokens_details={"reasoning_tokens": 300})
    model.play([Raw([said | apart, DONE])])
    assert (await ask(COMPATIBLE)).usage.output_tokens == 305


async def test_claude_is_asked_for_the_thoughts_that_it_narrates_in(ask, model):
    model.play([], default="ok")
    await ask(ANTHROPIC)
    await ask(ANTHROPIC, settings={"thinking_summary": False})
    assert [sent.json["thinking"]["display"] for sent in model.requests] == [
        "summarized",
        "omitted",
    ]


@pytest.mark.parametrize(
    ("blocks", "text"),
    [
        (["First.", "Second."], "First.\n\nSecond."),
        (["Let me look", ["Hmm."], "found it"], "Let me look\n\nfound it"),
        (["It is ", "sunny", ", they say."], "It is sunny, they say."),
    ],
)
async def test_the_texts_of_one_reply_are_kept_apart(ask, model, blocks, text):
    model.play([claude(*blocks), "ok"])
    stored = as_stored((await ask(ANTHROPIC)).message)
    assert stored.text == "".join(ask.texts) == text
    await ask(ANTHROPIC, user_says("go"), stored, user_says("and?"))
    assert len(model.requests) == 2


async def test_openrouter_tells_the_cause(ask, model):
    raw = json.dumps({"error": {"message": "Bad tool schema"}})
    error = {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}}
    for step in (HttpError(400, body=error), Raw([error])):
        model.play([step])
        assert "Bad tool schema" in (await ask.failure(OPENROUTER)).message


async def test_gemini_pro_has_a_window(ask):
    for name in ("google:gemini-2.5-pro", "google-cloud:gemini-3.1-pro-preview"):
        assert (await ask.get(name)).context_window >= 1_000_000


async def test_effort_is_dropped_for_a_model_that_cannot_think(ask, model):
    model.play([HttpError(400, '"llama3.2" does not support thinking')], default="ok")
    for _ in range(2):
        await ask("ollama:llama3.2", effort="high")
    assert ["reasoning_effort" in sent.json for sent in model.requests] == [True, False, False]


async def test_a_model_that_cannot_reason_with_tools_over_chat_says_what_to_set(ask, model):
    model.play(["ok"])
    for effort in (None, "high"):
        message = (await ask.failure("openai-chat:gpt-5.6-sol", effort=effort)).message
        assert "openai:gpt-5.6-sol" in message and "effort: none" in message
    assert (await ask("openai-chat:gpt-5.6-sol", effort="none")).message.text == "ok"


@each_dialect
async def test_a_failure_reaches_the_model_as_plain_text(ask, model, name):
    output = 'Traceback:\n  File "a.py"\nexit code 1'
    model.play(["ok"])
    await ask(name, user_says("go"), CALLED, result(output, is_error=True))
    assert model.requests[0].results[0].removeprefix("Error: ") == output
    assert "error" in model.requests[0].text.lower()


async def test_ollama_never_cuts_a_prompt_silently(ask, model):
    long = user_says("Some ordinary words here. " * 1000)
    model.play([Text("ok", usage=Tokens(2050, 1))])
    assert "OLLAMA_CONTEXT_LENGTH" in (await ask.failure(OLLAMA, long)).message

    loaded = [[], [{"name": "qwen3:latest", "context_length": 4096}]]
    model.pages["/api/ps"] = lambda _: {"models": loaded.pop(0) if loaded[1:] else loaded[0]}
    model.play([ToolCalls(LOOK), Text("ok", usage=Tokens(4000, 500))])
    await ask(OLLAMA)
    assert (await ask.get(OLLAMA)).context_window == 4096
    for prompt in (long, user_says("7" * 5000), user_says("語" * 5000)):
        error = await ask.failure(OLLAMA, prompt)
        assert error.kind == "context_overflow" and "4,096" in error.message
    assert len(model.requests) == 1
    assert "dropped" in (await ask.failure(OLLAMA)).message
