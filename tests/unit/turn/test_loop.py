"""What the loop does next, from the history that it finds."""

import asyncio
from dataclasses import dataclass, field

import pytest

from agentls.turn.ending import finish, outcome_of
from agentls.turn.loop import run_turn
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage
from tests.unit.rig import ScriptedModel, call, calling, said

LOOK = calling(call("list_dir"))
BROKEN = AgentlsError("provider_error", "It broke.")


@dataclass
class Case:
    replies: list
    history: str
    """The kinds of its entries after the prompt, notes apart."""
    status: str = "completed"
    queued: tuple = ()
    left_in_queue: int = 0
    hooks: dict = field(default_factory=dict)
    profile: dict = field(default_factory=dict)
    stored: object = None
    """A reply that an earlier process stored."""
    begun: bool = False
    stopping: bool = False
    results: tuple = ()


CASES = {
    "an answer ends it": Case(["Hi."], "response"),
    "a call is run": Case([LOOK, "Seen."], "response result response", results=("ok",)),
    "a steer joins the next request": Case(["Hi."], "steer response", queued=("steer",)),
    "a follow-up waits for the answer": Case(
        ["One.", "Two."], "response follow_up response", queued=("follow_up",)
    ),
    "a refused steer is dropped": Case(
        ["Hi."], "response", queued=("steer",), hooks={"before_turn": [{}, {"deny": "No."}]}
    ),
    "an unanswered steer waits again": Case(
        [BROKEN], "", "failed", queued=("steer",), left_in_queue=1
    ),
    "a stop hook sends it back": Case(
        ["One.", "Two."], "response response", hooks={"stop": [{"prompt": "More."}]}
    ),
    "a cap ends it between requests": Case(
        [LOOK],
        "response result",
        "limited",
        profile={"limits": {"turn": {"requests": 1}}},
        results=("ok",),
    ),
    "a stored answer needs no request": Case([], "response", stored="Hi."),
    "a stored call is taken up": Case(
        ["Seen."], "response result response", stored=LOOK, results=("ok",)
    ),
    "a call that had begun is not run again": Case(
        ["Well."], "response result response", stored=LOOK, begun=True, results=("unknown",)
    ),
    "a graceful stop finishes the round": Case(
        [], "response result", "cancelled", stored=LOOK, stopping=True, results=("ok",)
    ),
}


@dataclass
class SameStep:
    step: object

    async def setup(self):
        return self.step

    next = current = setup


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
async def test_a_turn_runs(rig, case):
    record, conversation = await rig.begin(), rig.conversation
    if case.stored:
        reply = await ScriptedModel([case.stored]).ask(None, None)
        await conversation.add_reply(reply.message, "scripted", Usage(), {})
        record.opened, record.begun = True, [c.id for c in reply.message.calls if case.begun]
    for kind in case.queued:
        await conversation.queue.add(kind, said("Also this."))
    model = ScriptedModel(list(case.replies))
    step = await rig.step(model, case.hooks, **case.profile)
    turn = Turn(conversation, record, None, None)
    turn.prepare(step)
    turn.stopping = case.stopping

    turn.work = asyncio.create_task(run_turn(turn, SameStep(step), ()))
    await asyncio.wait([turn.work])
    result = await finish(turn, outcome_of(turn.work), lambda result: ())

    stored = await rig.load()
    prompt, *entries = (entry for entry in stored.history.entries if entry.kind != "note")
    assert (result.status, model.replies) == (case.status, []), result.error
    assert (prompt.kind, " ".join(entry.kind for entry in entries)) == ("prompt", case.history)
    assert tuple(e.extra["status"] for e in entries if e.kind == "result") == case.results
    assert len(stored.queue.waiting()) == case.left_in_queue
    assert stored.progress.usage.requests == len(case.replies) - case.replies.count(BROKEN)
