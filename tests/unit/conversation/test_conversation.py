"""Each change is stored as one, is told only then, and reads back the same."""

import pytest

from agentls.conversation.change import Aside
from agentls.models.types import Message
from agentls.store.database import statement
from agentls_protocol.agents import Options, TurnResult
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice
from agentls_protocol.usage import Usage
from tests.unit.rig import call, calling, said


def picture(conversation):
    return {
        "spec": conversation.spec,
        "progress": conversation.progress,
        "archived": conversation.archived,
        "history": [(entry.kind, entry.message.text) for entry in conversation.history.entries],
        "queue": conversation.queue.waiting(),
        "approvals": conversation.approvals.waiting,
    }


async def take_a_steer(conversation):
    await conversation.queue.add("steer", said("Left."))
    await conversation.add_queued(conversation.queue.next("steer"))


async def ask(conversation):
    approval = Approval(
        approval_id="approval",
        agent_id=conversation.id,
        agent_name="code",
        turn_id=conversation.progress.turn_id,
        call_id="call",
        tool="edit_file",
        args={},
        title="Edit",
    )
    await conversation.approvals.request("key", approval, (), again=False)


async def ask_and_answer(conversation):
    await ask(conversation)
    await conversation.approvals.respond("approval", Answer(decision="deny"))


async def end(conversation):
    turn_id = conversation.progress.turn_id
    result = TurnResult(turn_id=turn_id, status="completed", text="", usage=Usage())
    await conversation.end_turn(result)


async def rewind_into_a_round(conversation):
    await conversation.add_reply(calling(call("list_dir")), "scripted", Usage(), {})
    await end(conversation)
    await conversation.rewind(conversation.progress.head)


CHANGES = {
    "rename": (lambda c: c.rename("New"), [], "spec"),
    "archive": (lambda c: c.archive(True), [], "archived"),
    "configure": (lambda c: c.configure(Options(effort="low")), ["agent.configured"], "spec"),
    "note": (lambda c: c.add_note("Mind this."), ["message.added"], "history"),
    "aside": (lambda c: c.commit(Aside("Unseen.")), [], "history"),
    "reply": (
        lambda c: c.add_reply(Message("assistant", "Hi."), "scripted", Usage(), {}),
        ["request.ended"],
        "history",
    ),
    "summary": (lambda c: c.summarise("So far.", [], {}), ["history.compacted"], "history"),
    "spending": (lambda c: c.commit(c.account.count("m", Usage(requests=1))), [], "progress"),
    "queueing": (lambda c: c.queue.add("follow_up", said("Later.")), ["queue.changed"], "queue"),
    "steer": (take_a_steer, ["queue.changed", "message.added", "queue.changed"], "history"),
    "approval": (ask, ["approval.requested"], "approvals"),
    "answer": (ask_and_answer, ["approval.requested", "approval.resolved"], None),
    "end": (end, ["turn.ended"], "progress"),
    "rewind": (rewind_into_a_round, ["request.ended", "turn.ended", "history.moved"], "history"),
}


@pytest.mark.parametrize(("change", "events", "part"), CHANGES.values(), ids=CHANGES)
async def test_a_change_is_told_and_another_process_reads_the_same(rig, change, events, part):
    await rig.begin()
    before = picture(await rig.load())

    await change(rig.conversation)

    after = picture(await rig.load())
    assert rig.told() == ["turn.started", *events]
    assert after == picture(rig.conversation)
    assert after[part] != before[part] if part else after == before


async def test_a_change_of_which_one_part_fails_is_neither_stored_nor_told(rig):
    await rig.begin()
    before, conversation = picture(await rig.load()), rig.conversation

    with pytest.raises(AgentlsError, match="no such table"):
        await conversation.commit(
            Aside("Lost."), Notice(message="Lost."), statement("DELETE FROM x")
        )

    assert (picture(await rig.load()), rig.told()) == (before, ["turn.started"])
    with pytest.raises(AgentlsError):
        await conversation.rename("Nothing is built on a lost write")
    await conversation.refresh()
    await conversation.open(check=False)
    assert picture(conversation) == before


async def test_a_change_on_top_of_an_outdated_copy_is_refused(rig):
    outdated = await rig.load()
    await rig.conversation.rename("First")

    with pytest.raises(AgentlsError, match="was not stored"):
        await outdated.rename("Second")

    assert (await rig.load()).spec.name == "First"
