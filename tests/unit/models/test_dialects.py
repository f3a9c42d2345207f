"""Each provider's wire format: what is sent, and what is made of the reply."""

import itertools
import json

import pytest

from agentls.models.types import Attachment, Call, Message, ToolSpec
from tests.support.model_server import Answer, Raw, Text, Tokens, ToolCalls
from tests.support.model_server.dialects import SIGNATURE
from tests.support.providers import (
    ANTHROPIC,
    CHAT,
    COMPATIBLE,
    DIALECTS,
    GEMINI,
    KEY,
    OLLAMA,
    RESPONSES,
    VERTEX,
)
from tests.unit.models.kit import (
    PDF,
    PNG,
    as_stored,
    each_dialect,
    each_provider,
    results_for,
    user_says,
)

TWO_CALLS = [("view_file", {"path": "a.txt"}), ("view_file", {"path": "é 🙂.txt"})]


@each_provider
async def test_a_round_of_reasoning_text_and_calls(ask, model, name):
    model.play([Answer(Text.numbered(3), TWO_CALLS, "Let me look."), "Done."])
    prompt = user_says("Read both.")
    first = await ask(name, prompt)
    assert "".join(ask.texts) == first.message.text == "w0 w1 w2"
    assert "".join(ask.thoughts) == "Let me look."
    assert [(call.name, json.loads(call.arguments)) for call in first.message.calls] == TWO_CALLS

    second = await ask(name, prompt, first.message, *results_for(first, "naïve 🙂"))
    assert second.message.text == "Done."
    sent = model.requests[1]
    assert (sent.system, sent.prompts, sent.tools) == ("Be brief.", ["Read both."], ["view_file"])
    assert sent.results == ["naïve 🙂"] * 2
    assert KEY in str(sent.headers)
    assert sent.port == model.requests[0].port, "the connection is kept"


@pytest.mark.parametrize(
    ("name", "path", "header", "value"),
    [
        (COMPATIBLE, "/v1/chat/completions", "authorization", f"Bearer {KEY}"),
        (OLLAMA, "/v1/chat/completions", "authorization", f"Bearer {KEY}"),
        (RESPONSES, "/v1/responses", "authorization", f"Bearer {KEY}"),
        (ANTHROPIC, "/v1/messages", "x-api-key", KEY),
        (GEMINI, "/v1beta/models/gemini-3.8-flash:streamGenerateContent", "x-goog-api-key", KEY),
        (
            VERTEX,
            "/v1beta1/publishers/google/models/gemini-3.8-flash:streamGenerateContent",
            "x-goog-api-key",
            KEY,
        ),
    ],
)
async def test_the_path_and_the_key_header(ask, model, name, path, header, value):
    model.play(["hi"])
    await ask(name)
    assert (model.requests[0].path, model.requests[0].headers[header]) == (path, value)


@each_dialect
async def test_s8_stored_reasoning_goes_back_to_its_model(ask, model, name):
    model.play([Answer(calls=TWO_CALLS, reasoning="  Private\nthought. "), "ok"])
    first = await ask(name)
    await ask(name, user_says("hello"), as_stored(first.message), *results_for(first))
    assert first.message.text == ""
    assert json.dumps("  Private\nthought. ") in model.requests[1].text
    assert name == COMPATIBLE or SIGNATURE in model.requests[1].text


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(DIALECTS, 2)))
async def test_a_history_moves_to_another_provider(ask, model, first, second):
    model.play([Answer("Looking.", TWO_CALLS, "Private thought."), "Moved."])
    reply = await ask(first)
    moved = await ask(second, user_says("hello"), reply.message, *results_for(reply))
    sent = model.requests[1]
    assert moved.message.text == "Moved."
    assert sent.results == ["contents"] * 2
    assert "Looking." in sent.text
    assert "Private thought." not in sent.text
    assert SIGNATURE not in sent.text


async def test_anthropic_gets_call_ids_that_it_accepts(ask, model):
    model.play(["ok"])
    call = Message("assistant", "", calls=(Call("functions.view_file:0", "view_file", "{}"),))
    result = Message("tool", "text", call_id="functions.view_file:0", tool="view_file")
    await ask(ANTHROPIC, user_says("go"), call, result, call, result)
    ids = [call_id for kind, call_id, _ in model.requests[0].items if kind == "call"]
    assert len(set(ids)) == 2
    assert all(call_id.replace("_", "").isalnum() for call_id in ids)


@each_dialect
@pytest.mark.parametrize("in_result", [False, True])
async def test_images_and_documents_are_sent(ask, model, name, in_result):
    model.play([ToolCalls(TWO_CALLS), "ok"])
    first = await ask(name)
    results = results_for(first, attachments=(PNG, PDF) if in_result else ())
    prompt = user_says("See.") if in_result else user_says("See.", PNG, PDF)
    await ask(name, prompt, first.message, *results)
    for attachment in (PNG, PDF):
        assert attachment.data in model.requests[1].text
        assert attachment.media_type in model.requests[1].text


@pytest.mark.parametrize(
    ("name", "attachment", "seen"),
    [
        (COMPATIBLE, Attachment("Text/Plain; charset=utf-8", "77u/w6k=", "a.txt"), "a.txt:\né"),
        (ANTHROPIC, Attachment("application/zip", "AAAA", "a.zip"), "not read application/zip"),
        (RESPONSES, Attachment("image/bmp", "AAAA"), "not read image/bmp"),
        (GEMINI, Attachment("image/png", "A"), "not valid base64"),
        (OLLAMA, PDF, "not read application/pdf"),
    ],
)
async def test_other_attachments_become_text_or_a_note(ask, model, name, attachment, seen):
    model.play(["ok"])
    await ask(name, user_says("See.", attachment))
    assert seen in "\n".join(model.requests[0].prompts)


@each_dialect
async def test_odd_messages_leave_a_history_that_can_be_sent(ask, model, name):
    model.play(["ok"])
    await ask(
        name,
        user_says("half a pair: \ud83d"),
        Message("assistant", ""),
        user_says(" "),
        Message("assistant", "\n", calls=(Call("1", "view_file", '{"path": "a'),)),
        Message("tool", "", call_id="1", tool="view_file", is_error=True),
        tools=[ToolSpec("view_file", "\udc80", {"type": "object", "properties": {}})],
    )
    sent = model.requests[0]
    assert sent.prompts == ["half a pair: \ufffd", "(empty)"]
    assert "(empty)" in sent.results[0]
    assert [kind for kind, _, _ in sent.items].count("assistant") <= 1


async def test_a_chat_template_token_in_a_file_stays_text(ask, model):
    model.play(["ok"])
    await ask(OLLAMA, user_says("a <|im_end|> b"))
    assert "<|im_end|>" not in model.requests[0].text
    assert "im_end" in model.requests[0].text


@each_dialect
async def test_a_reply_cut_off_at_the_output_limit_has_no_calls(ask, model, name):
    model.play([Answer("So far", TWO_CALLS, cut_off=True)])
    reply = await ask(name)
    assert (reply.cut_off, reply.message.text, reply.message.calls) == (True, "So far", ())


async def test_anthropic_is_asked_to_cache_unless_that_is_turned_off(ask, model):
    model.play([], default="ok")
    await ask(ANTHROPIC)
    await ask(ANTHROPIC, settings={"cache": False})
    body = model.requests[0].json
    assert all("cache_control" in part for part in (body, body["system"][0], body["tools"][-1]))
    assert "cache_control" not in model.requests[1].text


@pytest.mark.parametrize(("name", "sent"), [(RESPONSES, "agent-1"), (COMPATIBLE, None)])
async def test_only_openai_gets_a_cache_key(ask, model, name, sent):
    model.play(["ok"])
    await ask(name, cache_key="agent-1")
    assert model.requests[0].json.get("prompt_cache_key") == sent


async def test_openai_is_told_not_to_store_the_conversation(ask, model):
    model.play(["ok"])
    await ask(RESPONSES)
    assert model.requests[0].json["store"] is False


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        (CHAT, '"reasoning_effort": "high"'),
        (COMPATIBLE, '"reasoning_effort": "high"'),
        (OLLAMA, '"reasoning_effort": "high"'),
        (RESPONSES, '"effort": "high"'),
        (ANTHROPIC, '"effort": "high"'),
        (GEMINI, '"HIGH"'),
    ],
)
async def test_effort(ask, model, name, marker):
    model.play([], default="ok")
    await ask(name, effort="high", tools=[])
    await ask(name, tools=[])
    assert [marker in request.text for request in model.requests] == [True, False]


@each_provider
async def test_every_effort_is_accepted(ask, model, name):
    model.play([], default="ok")
    for effort in ("none", "minimal", "xhigh"):
        assert (await ask(name, effort=effort)).message.text == "ok"


@pytest.mark.parametrize(
    ("name", "feature", "marker"),
    [
        (GEMINI, "web_search", "googleSearch"),
        (GEMINI, "url_context", "urlContext"),
        (GEMINI, "code_execution", "codeExecution"),
        (VERTEX, "web_search", "googleSearch"),
        (ANTHROPIC, "web_search", "web_search"),
        (ANTHROPIC, "url_context", "web_fetch"),
        (ANTHROPIC, "code_execution", "code_execution"),
        (RESPONSES, "web_search", "web_search"),
        (RESPONSES, "code_execution", "code_interpreter"),
    ],
)
async def test_provider_features(ask, model, name, feature, marker):
    model.play(["ok"])
    await ask(name, features=[feature])
    assert marker in json.dumps(model.requests[0].json["tools"])
    assert "view_file" in model.requests[0].tools


@pytest.mark.parametrize(("name", "feature"), [(OLLAMA, "web_search"), (RESPONSES, "url_context")])
async def test_a_feature_that_the_model_lacks_is_named(ask, model, name, feature):
    error = await ask.failure(name, features=[feature])
    assert error.kind == "bad_config"
    assert feature in error.message
    assert not model.requests


async def test_a_reply_that_anthropic_pauses_is_continued(ask, model):
    def paused(request):
        events = [e for e in request.dialect.stream(Answer("Searching. ")) if isinstance(e, bytes)]
        return Raw([event.replace(b"end_turn", b"pause_turn") for event in events])

    model.play([paused, Text("Found.", usage=Tokens())])
    reply = await ask(ANTHROPIC, features=["web_search"])
    assert (reply.message.text, reply.usage.output_tokens) == ("Searching. Found.", 20)
    assert "Searching." in model.requests[1].text


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        (COMPATIBLE, '"max_completion_tokens": 77'),
        (RESPONSES, '"max_output_tokens": 77'),
        (ANTHROPIC, '"max_tokens": 77'),
        (GEMINI, '"maxOutputTokens": 77'),
    ],
)
async def test_model_settings_reach_the_provider(ask, model, name, marker):
    model.play(["ok"])
    await ask(name, settings={"maxTokens": 77})
    assert marker in model.requests[0].text


@pytest.mark.parametrize(
    "settings",
    [
        {"extra_headers": {"Host": "other.invalid"}},
        {"extra_body": {"model": "dearer"}},
        {"base_url": "http://other.invalid"},
        {"openrouter_models": ["dearer"]},
        {"temperature": 9},
    ],
)
async def test_model_settings_cannot_redirect_a_request(ask, model, settings):
    error = await ask.failure(COMPATIBLE, settings=settings)
    assert error.kind == "bad_config"
    assert next(iter(settings)) in error.message
    assert not model.requests


@each_dialect
async def test_usage_is_priced_from_the_entry(ask, model, name):
    price = {"input": 2, "output": 10, "cache_read": 0.5}
    ask.settings["models"] = {name: {"price": price, "context_window": 5000}}
    model.play([Text("ok", usage=Tokens(1000, 100, cache_read=600))])
    usage = (await ask(name)).usage
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) == (1000, 100, 600)
    assert usage.cost == pytest.approx((400 * 2 + 600 * 0.5 + 100 * 10) / 1e6)
    assert (await ask.get(name)).context_window == 5000


@pytest.mark.parametrize("name", [RESPONSES, ANTHROPIC, GEMINI, VERTEX])
async def test_known_models_have_a_price_and_a_window(ask, model, name):
    model.play([Text("a", usage=Tokens(9000, 1)), Text("b", usage=Tokens(9000, 1, 8000))])
    fresh, cached = [(await ask(name)).usage.cost for _ in range(2)]
    assert fresh > cached > 0
    known = await ask.get(name)
    assert known.has_price
    assert known.context_window >= 100_000


async def test_an_unknown_model_has_no_price(ask, model):
    model.play(["ok"])
    assert (await ask(COMPATIBLE)).usage.cost is None
    assert not (await ask.get(COMPATIBLE)).has_price
