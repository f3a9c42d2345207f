"""Slash commands: the daemon's, and those for what ACP has no request."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentls.daemon.open_session import OpenSession
from agentls.system.display import fenced
from agentls_protocol import methods
from agentls_protocol.changes import UndoParams, UndoResult
from agentls_protocol.commands import CommandQuery
from agentls_protocol.content import Block, TextBlock
from agentls_protocol.wire import AgentRef, Json

COMMANDS = {
    "undo": "Revert the last turn's changes to files",
    "undo-unclear": "Revert the files that the last undo listed as unclear",
    "undo-skip": "Undo, leave the conflicts, and let the next undo go further back",
    "redo": "Apply the changes that were last undone",
    "redo-skip": "Redo, leave the conflicts, and let the next redo go further",
    "compact": "Summarise the conversation so far",
    "resume": "Continue an interrupted turn, or follow a running one",
    "retry": "Go on from a turn that failed or was cancelled",
}
TURN_COMMANDS = {"resume": methods.AGENT_RESUME, "retry": methods.AGENT_RETRY}


async def available(session: OpenSession, agent_id: str) -> list[Json]:
    listed = await session.call(methods.COMMAND_LIST, CommandQuery(agent_id=agent_id))
    own: list[Json] = [{"name": name, "description": text} for name, text in COMMANDS.items()]
    return own + [
        {"name": one.name, "description": one.description}
        | ({"input": {"hint": one.argument_hint}} if one.argument_hint else {})
        for one in listed.commands
        if one.name.lower() not in COMMANDS
    ]


def command_in(blocks: Sequence[Block]) -> str | None:
    """Any other text that starts with a slash, such as a path, goes to the daemon."""
    match blocks:
        case [TextBlock(text=text)] if text.strip().startswith("/"):
            name = text.strip()[1:].lower()
            return name if name in COMMANDS else None
    return None


@dataclass
class Commands:
    """Those that start no turn."""

    _last_undo: UndoResult | None = None

    async def run(self, name: str, session: OpenSession, agent_id: str) -> str:
        """Returns what to tell the person."""
        if name == "compact":
            sizes = await session.call(methods.AGENT_COMPACT, AgentRef(agent_id=agent_id))
            return f"Summarised {sizes.tokens_before} tokens as {sizes.tokens_after}."
        verb, _, way = name.partition("-")
        params = UndoParams(agent_id=agent_id, skip=way == "skip")
        if way == "unclear":
            if not (listing := self._last_undo) or not listing.unclear:
                return "No file is listed as unclear. `/undo` lists them, and reverts none of them."
            include = [problem.path for problem in listing.unclear]
            params = UndoParams(agent_id=agent_id, turn_id=listing.turn_id, include=include)
        result = await session.call(
            methods.AGENT_UNDO if verb == "undo" else methods.AGENT_REDO, params
        )
        self._last_undo = result if verb == "undo" else None
        return _report(verb, params, result)


def _report(verb: str, params: UndoParams, result: UndoResult) -> str:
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
