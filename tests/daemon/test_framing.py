"""Framing: seeded fuzzing of the decoders, and faults through the real process."""

import asyncio
import random

import pytest

from agentls_protocol import framing
from agentls_protocol.framing import FrameDecoder, FramingError, LineDecoder
from tests.daemon.clients import pid_of, socket_editor

PIECES = [b"Content-Length", b"content-length", b":", b" ", b"\r\n", b"\r\n\r\n", b"\n", b"{", b"}"]
PIECES += [b"0", b"2", b"17", b"-1", b"9" * 30, b"\xff", b"\0", b"x" * 3000, "٣".encode()]


def decode(decoder, data, rng):
    """The bodies, and whether a fault ended them, with `data` cut at random."""
    bodies, start = [], 0
    try:
        while start < len(data):
            end = start + rng.choice([1, 2, 7, 100, 10_000])
            bodies += decoder.feed(data[start:end])
            start = end
        decoder.feed(b"")
    except FramingError:
        return bodies, True
    return bodies, False


def test_messages_survive_any_split_and_any_spelling_of_the_header():
    rng = random.Random(1)
    headers = [
        b"Content-Length: %d\r\n\r\n",
        b"content-length:%d \r\n\r\n",
        b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\nCONTENT-LENGTH: 0%d\r\n\r\n",
    ]
    for _ in range(300):
        bodies = [b"".join(rng.choices(PIECES, k=rng.randrange(6))) for _ in range(5)]
        frames = b"".join(rng.choice(headers) % len(body) + body for body in bodies)
        assert decode(FrameDecoder(), frames, rng) == (bodies, False)
        lines = [b'"%b"' % body.replace(b"\n", b"") for body in bodies]
        stream = b"".join(line + rng.choice([b"\n", b"\r\n", b"\n \n"]) for line in lines)
        assert decode(LineDecoder(), stream, rng) == (lines, False)


@pytest.mark.parametrize("decoder", [FrameDecoder, LineDecoder])
def test_noise_has_one_outcome_however_it_is_split(decoder, monkeypatch):
    monkeypatch.setattr(framing, "MAX_MESSAGE_BYTES", 5000)
    rng = random.Random(2)
    outcomes = set()
    for _ in range(2000):
        noise = b"".join(rng.choices(PIECES, k=rng.randrange(12)))
        data = b"Content-Length: 2\r\n\r\n{}" + rng.choice([b"", b"Content-Length: "]) + noise
        bodies, failed = decode(decoder(), data, rng)
        assert bodies and (bodies, failed) == decode(decoder(), data, rng), data
        outcomes.add(failed)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"jsonrpc": "2.0"}\n', "agentls acp"),
        (b"Content-Length: 2\n\n{}", "CRLF"),
        (b"Content-Length: many\r\n\r\n", "number"),
        (b"Content-Length: 100000000000000\r\n\r\n", "limit"),
        (b"x" * 5000, "limit"),
    ],
    ids=["lines", "lf", "word", "huge", "endless"],
)
async def test_a_framing_fault_is_named_and_ends_that_connection_alone(user, ws, data, cause):
    relayed, bare, other = await user.editor(ws), *[await socket_editor(user, ws) for _ in "ab"]

    for client in (relayed, bare):
        client.channel.write(data)
        await client.until(lambda client=client: client.ended)
        assert cause in client.messages[-1]["error"]["message"]

    assert await relayed.process.wait() == 1
    assert await pid_of(other)
    await asyncio.gather(bare.close(), other.close())
