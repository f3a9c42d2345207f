"""The gate's order: validate, hooks, policy, approval, execute."""

from dataclasses import dataclass, field

import pytest

from agentls.tools.base import Denied, ToolError
from agentls.turn.gate.gate import Gate
from agentls.workspace.disk.paths import OutsideRoots
from agentls_protocol.approvals import Answer
from agentls_protocol.usage import Usage
from tests.unit.rig import call, calling

EDIT = {"path": "a.txt", "old": "old", "new": "new"}
YES, NO = {"decision": "allow"}, {"decision": "deny", "reason": "Not now."}
ALLOWED = {"rules": [{"allow": "edit_file"}]}


@dataclass
class Case:
    args: dict = field(default_factory=EDIT.copy)
    tool: str = "edit_file"
    profile: dict = field(default_factory=dict)
    hook: dict | None = None
    answers: tuple = ()
    """Exactly these are asked for."""
    raises: tuple | None = None
    text: str = "old\n"


CASES = {
    "a read runs unasked": Case({"path": "a.txt"}, "view_file"),
    "an edit asks": Case(answers=(YES,), text="new\n"),
    "a no leaves the file": Case(answers=(NO,), raises=(Denied, "Not now")),
    "a rule spares the question": Case(profile=ALLOWED, text="new\n"),
    "an unknown tool": Case(tool="edit_fiel", raises=(ToolError, "edit_file")),
    "a tool that is not offered": Case(profile={"policy": "read_only"}, raises=(Denied, "Denied")),
    "validation comes before hooks": Case({}, hook={"deny": "No."}, raises=(ToolError, "path")),
    "hooks come before the policy": Case(
        profile=ALLOWED, hook={"deny": "Frozen."}, raises=(Denied, "Frozen")
    ),
    "a hook's result stands in for the call": Case(hook={"result": "Done elsewhere."}),
    "a hook's arguments pass the policy": Case(
        profile=ALLOWED, hook={"args": EDIT | {"path": "../a.txt"}}, raises=(OutsideRoots, "")
    ),
    "the policy comes before the question": Case(
        profile={"rules": [{"deny": "edit_file", "path": "a.txt"}]}, raises=(Denied, "Denied")
    ),
    "the approver's arguments need no second yes": Case(
        answers=(YES | {"args": EDIT | {"new": "mine"}},), text="mine\n"
    ),
    "the approver's arguments pass the policy": Case(
        profile={"rules": [{"deny": "edit_file", "path": "b.txt"}]},
        answers=(YES | {"args": EDIT | {"path": "b.txt"}},),
        raises=(Denied, "Denied"),
    ),
}


@dataclass
class Approver:
    conversation: object
    answers: list

    async def wait_for(self, pending):
        answer = Answer(**self.answers.pop(0))
        await self.conversation.approvals.respond(pending.approval.approval_id, answer)
        return answer

    def show(self, activity): ...


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
async def test_a_call_passes_the_gate(rig, case):
    (rig.ws / "a.txt").write_text("old\n")
    await rig.begin()
    made, conversation = call(case.tool, **case.args), rig.conversation
    await conversation.add_reply(calling(made), "scripted", Usage(), {})
    step = await rig.step(hooks=case.hook and {"before_tool": [case.hook]}, **case.profile)
    approver = Approver(conversation, list(case.answers))
    gate = Gate(made, step, conversation, approver)

    if case.raises:
        with pytest.raises(case.raises[0], match=case.raises[1] or None):
            await gate.run()
    else:
        assert not (await gate.run()).is_error

    assert approver.answers == []
    assert (rig.ws / "a.txt").read_text() == case.text
    stands_in = case.hook and "result" in case.hook
    ran = [] if case.raises or stands_in else [made.id]
    assert (await rig.load()).progress.turn.begun == ran
