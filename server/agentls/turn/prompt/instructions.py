"""Instructions that arrive as the agent reaches further folders."""

from collections.abc import Sequence
from pathlib import Path

from agentls.turn.step import Step
from agentls.turn.turn import Turn


async def add_guides(turn: Turn, step: Step, touched: Sequence[Path]) -> None:
    """Tell the model the AGENTS.md files above the paths that it has just reached."""
    if not touched:
        return
    known = {
        name
        for e in turn.conversation.history.entries
        if e.extra
        for name in e.extra.get("guides", ())
    }
    known.update(step.standing_guides.names)
    hidden = step.policy.hidden("view_file")
    found = await step.guides.for_paths(step.files, touched, known, hidden)
    for warning in found.warnings:
        turn.conversation.warn(warning)
    if found.text:
        shown = f"Read {', '.join(step.files.show(Path(name)) for name in found.names)}"
        await turn.conversation.add_note(
            found.text, shown=shown, extra={"guides": list(found.names)}
        )
