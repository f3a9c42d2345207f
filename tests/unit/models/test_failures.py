"""Each failure gets its kind, names its cause, and is retried only if that may help."""

import email.utils
import socket
import time

import pytest

from agentls.models.errors import is_outage
from tests.support.model_server import Held, HttpError, ModelServer, Raw, ToolCalls, Truncated
from tests.support.providers import (
    ANTHROPIC,
    COMPATIBLE,
    GEMINI,
    KEY,
    RESPONSES,
    chat_chunk,
    provider_env,
)
from tests.unit.models.kit import each_dialect, each_provider


@each_dialect
@pytest.mark.parametrize(
    ("status", "kind", "attempts"),
    [
        (400, "provider_error", 1),
        (401, "provider_auth", 1),
        (403, "provider_auth", 1),
        (404, "provider_error", 1),
        (408, "provider_error", 3),
        (413, "context_overflow", 1),
        (429, "provider_rate_limit", 3),
        (500, "provider_error", 3),
        (529, "provider_error", 3),
    ],
)
async def test_http_errors(ask, model, name, status, kind, attempts):
    model.play([], default=HttpError(status, "the provider's words"))
    error = await ask.failure(name)
    assert (error.kind, len(model.requests), is_outage(error)) == (kind, attempts, attempts > 1)
    assert all(part in error.message for part in (name, str(status), "the provider's words"))


async def test_a_wrong_key_names_its_variable_and_is_not_echoed(ask, model):
    model.play([HttpError(401, f"Incorrect key {KEY}\x1b[2J\nTry again.")])
    message = (await ask.failure(COMPATIBLE)).message
    assert "OPENAI_API_KEY" in message
    assert KEY not in message
    assert message.isprintable()


async def test_gemini_reports_a_wrong_key_with_status_400(ask, model):
    info = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
    error = {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"}
    model.play([HttpError(400, body={"error": error | {"details": [info]}})])
    failure = await ask.failure(GEMINI)
    assert failure.kind == "provider_auth"
    assert "GEMINI_API_KEY" in failure.message


async def test_a_used_up_quota_is_not_retried(ask, model):
    error = {"message": "No credit.", "type": "insufficient_quota", "code": "insufficient_quota"}
    model.play([HttpError(429, body={"error": error})])
    assert "quota" in (await ask.failure(RESPONSES)).message
    assert not ask.retries


@each_provider
async def test_overflow_is_recognised(ask, model, name):
    model.max_body = 10
    assert (await ask.failure(name)).kind == "context_overflow"
    assert not ask.retries


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "the request exceeds the available context size, try increasing it"),
        (400, "This model's maximum prompt length is 131072 but the request has 200000 tokens"),
        (500, "prompt too long; exceeded max context length by 42 tokens"),
    ],
)
async def test_overflow_in_the_words_of_compatible_servers(ask, model, status, words):
    model.play([HttpError(status, words)])
    assert (await ask.failure(COMPATIBLE)).kind == "context_overflow"


@each_dialect
async def test_s4_retry_after_is_honoured_up_to_a_cap(ask, model, name):
    model.play([HttpError(429, headers={"Retry-After": "1"}), "ok"])
    assert (await ask(name)).message.text == "ok"
    assert ask.retries == [(1, 1, "provider_rate_limit")]
    assert model.requests[1].at - model.requests[0].at >= 1

    tomorrow = email.utils.formatdate(time.time() + 90_000, usegmt=True)
    for wait in ("90000", tomorrow):
        model.play([HttpError(429, headers={"Retry-After": wait})])
        assert "retries.max_wait" in (await ask.failure(name)).message
        assert len(model.requests) == 1


@pytest.mark.parametrize("wait", ["soon", "-5", "nan", ""])
async def test_a_senseless_retry_after_is_ignored(ask, model, wait):
    model.play([HttpError(503, headers={"Retry-After": wait}), "ok"])
    await ask(COMPATIBLE)
    assert ask.retries == [(1, 0, "provider_error")]


async def test_gemini_gives_its_wait_in_the_body(ask, model):
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.02s"}
    error = {"code": 429, "message": "Slow down.", "status": "RESOURCE_EXHAUSTED"}
    model.play([HttpError(429, body={"error": error | {"details": [info]}}), "ok"])
    await ask(GEMINI)
    assert ask.retries == [(1, 0.02, "provider_rate_limit")]


async def test_waits_grow_up_to_the_cap(ask, model):
    ask.settings = {"retries": {"attempts": 5, "first_delay": "10ms", "max_wait": "50ms"}}
    model.play([], default=HttpError(503))
    assert "after 5 attempts" in (await ask.failure(COMPATIBLE)).message
    waits = [delay for _, delay, _ in ask.retries]
    assert waits[0] < waits[1] < waits[2] < waits[3] == 0.05


@each_dialect
@pytest.mark.parametrize("abrupt", [False, True])
@pytest.mark.parametrize("reply", ["half a", ToolCalls.one("view_file", path="a.txt")])
async def test_s5_a_truncated_stream_is_never_a_reply(ask, model, name, reply, abrupt):
    model.play([Truncated(reply, abrupt), "whole"])
    message = (await ask(name)).message
    assert (message.text, message.calls, len(ask.retries)) == ("whole", (), 1)


@pytest.mark.parametrize(
    ("name", "event"),
    [
        (COMPATIBLE, {"error": {"message": "Overloaded", "type": "server_error"}}),
        (RESPONSES, {"type": "error", "code": "server_error", "message": "Overloaded"}),
        (
            ANTHROPIC,
            {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
        ),
        (GEMINI, {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}),
    ],
)
async def test_an_error_inside_the_stream_is_retried(ask, model, name, event):
    model.play([], default=Raw([event]))
    assert "Overloaded" in (await ask.failure(name)).message
    assert len(model.requests) == 3


@each_dialect
@pytest.mark.parametrize(
    "step",
    [
        HttpError(200, body="<html>Sign in</html>", headers={"Content-Type": "text/html"}),
        HttpError(502, body="<html>Bad gateway</html>", headers={"Content-Type": "text/html"}),
        Raw([b"event: message_start\ndata: {broken\n\n"]),
        Raw([b"data: \xff\xfe\n\n"]),
        Raw([]),
    ],
    ids=["page", "gateway", "broken JSON", "not UTF-8", "empty"],
)
async def test_a_reply_that_is_no_stream(ask, model, name, step):
    model.play([], default=step)
    error = await ask.failure(name)
    assert error.kind == "provider_error"
    assert name in error.message


async def test_a_content_filter_is_named_and_not_retried(ask, model):
    model.play([Raw([chat_chunk({"content": "I"}), chat_chunk({}, "content_filter")])])
    assert "content filter" in (await ask.failure(COMPATIBLE)).message
    assert not ask.retries


@each_dialect
async def test_an_unreachable_provider(ask, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        ask.env = provider_env(url)
        error = await ask.failure(name)
    assert (error.kind, len(ask.retries), is_outage(error)) == ("provider_unreachable", 2, True)
    assert url in error.message
    assert "connection refused" in error.message


@each_dialect
async def test_a_stalled_provider(ask, model, name):
    ask.settings = {"retries": {"attempts": 1, "stall_timeout": "50ms"}}
    model.play([Held()])
    error = await ask.failure(name)
    assert error.kind == "provider_unreachable"
    assert "retries.stall_timeout" in error.message


@each_dialect
async def test_a_redirect_is_not_followed(ask, model, name):
    with ModelServer(["stolen"]) as other:
        model.play([lambda sent: HttpError(307, headers={"Location": other.url + sent.path})])
        assert (await ask.failure(name)).kind == "provider_error"
        assert not other.connections
        assert not other.requests
