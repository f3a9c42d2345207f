"""Events as ACP's updates."""

from types import SimpleNamespace

from agentls.acp.roots import Roots
from agentls.acp.transcript import Transcript
from tests.acp.client import PARAMS, conform


def test_the_board_is_sent_whole_as_the_plan(ws):
    sent = []
    transcript = Transcript(
        SimpleNamespace(connection=SimpleNamespace(send=sent.append)), "a", Roots([str(ws)])
    )
    changes = [
        ("1", "pending"),
        ("2", "pending"),
        ("3", "pending"),
        ("1", "completed"),
        ("2", "cancelled"),
    ]

    for seq, (key, status) in enumerate(changes, 1):
        task = {"taskId": key, "title": f"Task {key}", "status": status}
        transcript.draw({"type": "task.changed", "agentId": "a", "seq": seq, "task": task})

    conform(PARAMS["session/update"], sent[-1]["params"])
    entries = sent[-1]["params"]["update"]["entries"]
    assert [(e["content"], e["status"]) for e in entries] == [
        ("Task 1", "completed"),
        ("Task 3", "pending"),
    ]
