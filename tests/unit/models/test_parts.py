"""A message is ordered parts, through every change and the store."""

import pytest

from agentls.models.types import Call, Message, Reasoning, Text
from tests.support.model_server import Answer
from tests.support.model_server.dialects import SIGNATURE
from tests.support.providers import COMPATIBLE
from tests.unit.models.kit import PNG, as_stored, each_dialect, results_for, user_says

CALL = Call("1", "view_file", "{}", native={"id": "fc_1"})
THOUGHT = Reasoning("Hm", native={"part_kind": "thinking", "signature": "s"})


@pytest.mark.parametrize(
    "parts",
    [
        (),
        (Text("é🙂"),),
        (PNG, Text("after the image")),
        (THOUGHT, Text("🙂 one"), CALL, THOUGHT, Text("two", native={"id": "msg_1"}), Text("")),
    ],
)
def test_a_stored_message_keeps_its_parts(parts):
    stored = as_stored(Message("assistant", parts=parts))
    assert [(part, part.native) for part in stored.parts] == [(part, part.native) for part in parts]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((THOUGHT, Text("a"), CALL, Text("b")), (THOUGHT, Text("new"), CALL)),
        ((THOUGHT, CALL), (THOUGHT, Text("new"), CALL)),
        ((), (Text("new"),)),
    ],
)
def test_new_text_takes_the_place_of_the_old(before, after):
    assert Message("assistant", parts=before).with_text("new").parts == after


@each_dialect
async def test_a_changed_reply_goes_back_with_its_reasoning(ask, model, name):
    model.play([Answer("old words", [("view_file", {"path": "old.txt"})], "A thought"), "ok"])
    first = await ask(name)
    assert [type(part) for part in first.message.parts][:3] == [Reasoning, Text, Call]
    changed = first.message.with_text("new words").map_text(lambda s: s.replace("old.", "new."))
    await ask(name, user_says("hello"), as_stored(changed), *results_for(first))
    sent = model.requests[1].text
    assert all(words in sent for words in ("A thought", "new words", "new.txt"))
    assert "old words" not in sent and "old.txt" not in sent
    assert SIGNATURE in sent or name == COMPATIBLE
