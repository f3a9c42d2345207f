"""An attempt that a provider may bill is reported, though it gave no reply."""

import asyncio
import socket

import pytest

from tests.support.model_server import Answer, Held, HttpError, Text, Tokens, ToolCalls, Truncated
from tests.support.providers import provider_env
from tests.unit.models.kit import each_dialect, user_says

WORDS = "word " * 800
LONG = user_says("ask " * 2000)


@each_dialect
async def test_a_broken_stream_counts_what_it_carried(ask, model, name):
    thought, call = Answer("x", reasoning=WORDS), ToolCalls.one("view_file", path=WORDS * 2)
    broken = [Truncated(WORDS, abrupt=True), Truncated(thought), Truncated(call)]
    ask.settings["retries"]["attempts"] = 4
    model.play([*broken, Text("whole", usage=Tokens(7, 3))])
    reply = await ask(name, LONG)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (7, 3)
    assert [usage.requests for usage in ask.broken] == [1, 1, 1]
    assert all(usage.input_tokens and usage.output_tokens >= 900 for usage in ask.broken)


@each_dialect
@pytest.mark.parametrize("after", [0, 1], ids=["waiting", "streaming"])
async def test_a_cancelled_request_counts(ask, model, name, after):
    model.play([Held(Text([WORDS, "never"]), after=after)])
    shown = asyncio.Event()
    ask.text = lambda delta: shown.set()
    request = asyncio.create_task(ask(name, LONG))
    await (shown.wait() if after else model.request())
    request.cancel()
    with pytest.raises(asyncio.CancelledError):
        await request
    [usage] = ask.broken
    assert usage.input_tokens and usage.output_tokens == 1000 * after
    assert bool(usage.cost) == (await ask.get(name)).has_price


@each_dialect
async def test_a_request_that_was_refused_or_never_sent_does_not_count(ask, model, name):
    model.play([HttpError(500), HttpError(429), HttpError(400)])
    await ask.failure(name)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ask.env = provider_env(f"http://127.0.0.1:{closed.getsockname()[1]}")
        await ask.failure(name)
    assert ask.broken == []
