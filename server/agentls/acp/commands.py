"""Slash commands, for what ACP has no request."""

from collections.abc import Sequence

from agentls.daemon.session import Session
from agentls.system.display import fenced
from agentls_protocol import methods
from agentls_protocol.changes import UndoParams, UndoResult
from agentls_protocol.content import Block, TextBlock
from agentls_protocol.wire import AgentRef

COMMANDS = {
    "undo": "Revert the last turn's changes to files",
    "redo": "Apply the changes that were last undone",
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


async def run_command(name: str, session: Session, agent_id: str) -> str:
    """Run one that starts no turn. Returns what to tell the person."""
    if name == "compact":
        sizes = await session.call(methods.AGENT_COMPACT, AgentRef(agent_id=agent_id))
        return f"Summarised {sizes.tokens_before} tokens as {sizes.tokens_after}."
    method = methods.AGENT_UNDO if name == "undo" else methods.AGENT_REDO
    return _report(name, await session.call(method, UndoParams(agent_id=agent_id)))


def _report(name: str, result: UndoResult) -> str:
    lines = [f"{'reverted' if name == 'undo' else 'restored'} {path}" for path in result.changed]
    lines += [
        f"left {problem.path}: {problem.reason}"
        for problem in (*result.conflicts, *result.unclear, *result.uncaptured)
    ]
    return fenced("\n".join(lines)) if lines else f"There is nothing to {name}."
