"""In plan mode, the model's answer is a plan, which a person accepts, edits or refuses."""

from agentls.conversation.entry import Entry
from agentls.conversation.records import new_id
from agentls.turn.step import Steps
from agentls.turn.turn import Turn
from agentls_protocol.approvals import Approval


async def offer_plan(turn: Turn, steps: Steps, reply: Entry) -> None:
    """It adds a note, and so sends the model back to work, unless the answer is a bare no."""
    conversation, plan = turn.conversation, reply.message.text.strip()
    policy = (await steps.setup()).policy
    # A child's plan is for its parent, and under read_only nothing could carry one out.
    is_open = policy.standing_preset != "read_only" and conversation.parent_id is None
    if not (policy.mode == "plan" and is_open and plan):
        return
    approval = Approval(
        approval_id=new_id("approval"),
        agent_id=conversation.id,
        agent_name=conversation.spec.name,
        turn_id=turn.id,
        call_id=f"plan-{reply.id}",
        kind="plan",
        tool="plan",
        args={"plan": plan},
        title="Carry out this plan",
        needs_person=True,
        background=turn.record.background,
    )
    pending = await conversation.approvals.request(approval.call_id, approval, (), again=True)
    answer = pending.answer or await turn.wait_for(pending)
    comment = f" Their comment: {answer.reason}" if answer.reason else ""
    if answer.decision == "deny":
        if comment:
            await conversation.add_note(f"The user refused the plan.{comment}")
        return
    note = f"The user accepted the plan. Carry it out now.{comment}"
    if answer.args and (edited := answer.args["plan"].strip()) != plan:
        note += f"\nThey edited it first, so follow this version:\n\n{edited}"
    meanwhile = (await steps.setup()).policy.mode
    await conversation.switch_mode(
        answer.mode or ("ask" if meanwhile == "plan" else meanwhile), note
    )
