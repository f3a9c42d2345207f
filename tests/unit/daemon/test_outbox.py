"""The queue of a client that reads slowly."""

import json
import random

from agentls.transport.outbox import Delta, Outbox

PIECES = [b"Content-Length", b"content-length", b":", b" ", b"\r\n", b"\r\n\r\n", b"\n", b"{", b"}"]
PIECES += [b"0", b"2", b"17", b"-1", b"9" * 30, b"\xff", b"\0", b"x" * 3000, "٣".encode()]


def test_merging_for_a_slow_client_keeps_each_agents_text_and_order():
    rng, outbox = random.Random(3), Outbox()
    sent, got = {"a": "", "b": ""}, []
    for seq in range(1, 5000):
        agent, text = rng.choice("ab"), f"<{seq}{'x' * 300}>"
        sent[agent] += text
        fields = {"agent": agent, "seq": seq}
        delta = Delta(("text",), text, lambda text, fields=fields: fields | {"text": text})
        outbox.put_event(agent, seq, delta if rng.random() < 0.9 else delta.render(text))
        if rng.random() < 0.002:
            got += outbox.take(rng.randrange(200_000))
    messages = [json.loads(body) for body in got + outbox.take(10**9)]

    assert outbox.size == 0 and len(messages) < 2500
    for agent, text in sent.items():
        own = [message for message in messages if message["agent"] == agent]
        assert "".join(message["text"] for message in own) == text
        assert all(m["text"].rpartition("<")[2].startswith(f"{m['seq']}x") for m in own)
