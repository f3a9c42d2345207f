"""Lets waiting steers and follow-ups into a turn."""

from agentls.turn.hooking import screen
from agentls.turn.turn import Turn
from agentls_protocol.control import QueueKind


async def drain(turn: Turn, *kinds: QueueKind) -> bool:
    """Move waiting messages of one kind into the history, if the hooks let them through.

    There is no pause between finding none and returning False, so a turn overlooks none.
    """
    conversation, setup, entered = turn.conversation, turn.setup, False
    queue = conversation.queue
    while item := queue.next(*kinds):
        prompt = item.prompt
        decided = await screen(turn, prompt.message.text)
        if item is not queue.next(item.kind) or item.prompt is not prompt:
            continue  # It was changed while the hooks ran.
        if decided.deny:
            await queue.remove(item.id)
            continue
        await conversation.add_queued(item)
        if decided.prompt:
            await conversation.add_note(decided.prompt)
        entered, kinds = True, (item.kind,)
        if (setup.options.drain or setup.profile.drain) == "one":
            break
    return entered
