"""Goes through a workspace's pending approvals at the terminal."""

import asyncio

from agentls.cli.session import Session, first_of
from agentls.cli.terminal.dialogue import Dialogue
from agentls_protocol import methods
from agentls_protocol.approvals import Approval, ApprovalChanged
from agentls_protocol.errors import AgentlsError


async def review_pending(session: Session, dialogue: Dialogue, agent_id: str | None = None) -> int:
    """Until none is left that was not shown, or until Ctrl-D. Returns how many were shown."""
    shown: set[str] = set()
    while True:
        pending = (await session.call(methods.APPROVAL_LIST, agent_id=agent_id)).approvals
        approval = next((each for each in pending if each.approval_id not in shown), None)
        if approval is None:
            return len(shown)
        shown.add(approval.approval_id)
        try:
            await _review(session, dialogue, approval)
        except EOFError:
            return len(shown)
        except AgentlsError as error:
            if error.kind not in ("already_answered", "unknown_approval"):
                raise
            dialogue.screen.say(("It was answered elsewhere.", "dim"))


async def _review(session: Session, dialogue: Dialogue, approval: Approval) -> None:
    settled = asyncio.Event()

    def changed(change: ApprovalChanged) -> None:
        if change.approval.approval_id == approval.approval_id and not change.pending:
            settled.set()

    asking = asyncio.create_task(dialogue.decide(approval, named=True, can_skip=True))
    stop_listening = session.client.on(methods.APPROVAL_CHANGED, changed)
    try:
        await first_of(asking, settled.wait())
    finally:
        stop_listening()
    if asking.cancelled():
        raise AgentlsError("already_answered", "It was answered elsewhere.")
    if answer := asking.result():
        await session.client.respond(approval.approval_id, answer)
