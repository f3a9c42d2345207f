"""Slash commands, for what ACP has no request."""

from collections.abc import Sequence

from agentls.daemon.open_session import OpenSession
from agentls.system.display import fenced
from agentls_protocol import methods
from agentls_protocol.changes import UndoParams, UndoResult
from agentls_protocol.content import Block, TextBlock
from agentls_protocol.wire import AgentRef

COMMANDS = {
    "undo": "Revert the last turn's changes to files",
    "undo-unclear": "Undo, and also revert the files that are listed as unclear",
    "undo-skip": "Undo, leave the conflicts, and let the next undo go further back",
    "redo": "Apply the changes that were last undone",
    "redo-skip": "Redo, leave the conflicts, and let the next redo go further",
    "compact": "Summarise the conversation so far",
    "resume": "Continue an interrupted turn, or follow a running one",
    "retry": "Go on from a turn that failed or was cancelled",
}
TURN_COMMANDS = {"resume": methods.AGENT_RESUME, "retry": methods.AGENT_RETRY}


def command_in(blocks: Sequence[Block]) -> str | None:
    """Any other text that starts with a slash, such as a path, is a prompt."""
    match blocks:
        case [TextBlock(text=text)] if text.strip().startswith("/"):
            name = text.strip()[1:].lower()
            return name if name in COMMANDS else None
    return None


async def run_command(name: str, session: OpenSession, agent_id: str) -> str:
    """Run one that starts no turn. Returns what to tell the person."""
    if name == "compact":
        sizes = await session.call(methods.AGENT_COMPACT, AgentRef(agent_id=agent_id))
        return f"Summarised {sizes.tokens_before} tokens as {sizes.tokens_after}."
    verb, _, way = name.partition("-")
    include = ["/"] if way == "unclear" else None
    params = UndoParams(agent_id=agent_id, include=include, skip=way == "skip")
    result = await session.call(
        methods.AGENT_UNDO if verb == "undo" else methods.AGENT_REDO, params
    )
    parts = [result.summary, _files(verb, result)]
    if result.conflicts and not params.skip:
        parts.append(f"`/{verb}` tries this turn again, and `/{verb}-skip` leaves the conflicts.")
    if result.unclear:
        parts.append(f"`/undo-unclear` reverts the {len(result.unclear)} marked unclear too.")
    return "\n\n".join(filter(None, parts))


def _files(verb: str, result: UndoResult) -> str:
    left = {"conflict": result.conflicts, "unclear": result.unclear, "no copy": result.uncaptured}
    lines = [f"{'reverted' if verb == 'undo' else 'restored'} {path}" for path in result.changed]
    lines += [f"left {one.path} ({kind}): {one.reason}" for kind in left for one in left[kind]]
    return fenced("\n".join(lines)) if lines else ""
