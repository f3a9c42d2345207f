"""Streams as servers really send them."""

import asyncio
import itertools
import json
import random

import httpx2
import pytest

from agentls.models.endpoint import Endpoint
from agentls.models.wire import events, http, reading
from tests.support.model_server import Held, Raw, Text
from tests.support.model_server.dialects import Chat
from tests.support.providers import COMPATIBLE, call_chunk, chat_chunk
from tests.unit.models.kit import each_dialect

A, B = '{"path":"a"}', '{"path":"b"}'
END_OF_CALLS = chat_chunk({}, "tool_calls")


@pytest.mark.parametrize(
    "chunks",
    [
        [call_chunk(A, id="a"), call_chunk(B, id="b")],
        [call_chunk(A, id="a", index=0), call_chunk(B, id="b", index=0)],
        [call_chunk(A, id="same", index=0), call_chunk(B, id="same", index=1)],
        [call_chunk(A, index=0), call_chunk(B, index=0)],
        [call_chunk(A[:4], id="a"), call_chunk(A[4:], None), call_chunk(B, id="b")],
        [call_chunk(A[:4], id="a"), call_chunk(B, id="b"), call_chunk(A[4:], id="a")],
        [
            call_chunk(A[:4], id="a", index=0),
            call_chunk(B, id="b", index=1),
            call_chunk(A[4:], None, index=0),
        ],
    ],
    ids=["no index", "one index", "one id", "no id", "pieces", "name again", "interleaved"],
)
async def test_s1_calls_are_told_apart(ask, model, chunks):
    model.play([Raw([*chunks, END_OF_CALLS])])
    calls = (await ask(COMPATIBLE)).message.calls
    assert [(call.name, call.arguments) for call in calls] == [("view_file", A), ("view_file", B)]
    assert calls[0].id != calls[1].id


@each_dialect
async def test_many_chunks_arrive_whole_and_in_order(ask, model, name):
    text = Text.numbered(3000)
    model.play([text])
    assert (await ask(name)).message.text == "".join(ask.texts) == text.whole


@each_dialect
async def test_text_shows_at_once_and_a_cancel_gives_up_its_connection(ask, model, name):
    model.play([Held(Text(["first", "never"]), after=1), "again"])
    await ask.get(name)
    shown = asyncio.Event()
    ask.text = lambda delta: shown.set()
    request = asyncio.create_task(ask(name))
    await shown.wait()
    request.cancel()
    with pytest.raises(asyncio.CancelledError):
        await request
    assert (await ask(name)).message.text == "again"
    assert model.requests[0].port != model.requests[1].port


@each_dialect
async def test_awkward_characters_survive(ask, model, name):
    model.play([Text(["a\u2028b\r\n\n", "data: x", "\ud83d", "\ude42", " \udc80"])])
    assert (await ask(name)).message.text == "a\u2028b\r\n\ndata: x🙂 \ufffd"


async def test_crlf_comments_and_missing_usage(ask, model):
    chunks = [chat_chunk({"content": "Hello there"}), chat_chunk({}, "stop")]
    lines = [f"data:{json.dumps(chunk)}\r\n\r\n".encode() for chunk in chunks]
    model.play([Raw([b": keep-alive\r\n\r\n", *lines])])
    reply = await ask(COMPATIBLE)
    assert reply.message.text == "Hello there"
    assert reply.usage.input_tokens > 0
    assert reply.usage.output_tokens > 0


def test_merging_does_not_depend_on_where_the_network_cuts():
    chance = random.Random(1)
    pieces = [(chance.choice(["content", "reasoning_content"]), f"é{n} ") for n in range(60)]
    stream = b"".join(Chat().event(chat_chunk({field: text})) for field, text in pieces)
    for ending in [b"\n", b"\r\n"] * 20:
        data = stream.replace(b"\n", ending)
        cuts = [0, *sorted(chance.sample(range(len(data)), 30)), len(data)]
        merger = events.EventMerger()
        merged = b"".join(merger.feed(data[a:b]) for a, b in itertools.pairwise(cuts))
        deltas = [json.loads(e[6:])["choices"][0]["delta"] for e in merged.split(b"\n\n")[:-1]]
        letters = [(field, c) for delta in deltas for field, text in delta.items() for c in text]
        assert letters == [(field, c) for field, text in pieces for c in text]


async def test_a_finished_body_can_be_drained_again(model):
    """OpenAI's SDK does so after every reply, and would wait out a timeout each time."""
    model.play(["ok"])
    transport = http.Transport(Endpoint(model.url), 60)
    request = httpx2.Request("POST", f"{model.url}/chat/completions", json={"messages": []})
    stream = (await transport.handle_async_request(request)).stream
    assert b"[DONE]" in b"".join([data async for data in stream])
    async with asyncio.timeout(30):
        assert [data async for data in stream] == []
    await stream.aclose()
    await transport.aclose()


@pytest.mark.parametrize(
    ("module", "limit"), [(events, "MAX_EVENT_BYTES"), (reading, "MAX_REPLY_BYTES")]
)
async def test_an_oversized_reply_is_refused(ask, model, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2**20)
    model.play([Text("x" * 2**21)])
    assert "larger than 1 MiB" in (await ask.failure(COMPATIBLE)).message
    assert not ask.retries
