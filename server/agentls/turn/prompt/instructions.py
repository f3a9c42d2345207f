"""Instructions that arrive as the agent reaches further folders."""

from collections.abc import Sequence
from pathlib import Path

from agentls.config.disk import stamp
from agentls.turn.step import Step
from agentls.turn.turn import Turn


async def add_guides(turn: Turn, step: Step, touched: Sequence[Path]) -> None:
    """Tell the model the new or edited AGENTS.md files above the paths it has just reached."""
    if not touched:
        return
    told: dict[str, str] = {}
    for entry in turn.conversation.history.entries:
        told |= entry.extra.get("guideStamps", {})
    known = {name for name, then in told.items() if then == str(stamp(name))}
    known.update(step.standing_guides.names)
    hidden = step.policy.hidden("view_file")
    found = await step.guides.for_paths(step.files, touched, known, hidden)
    for warning in found.warnings:
        turn.conversation.warn(warning)
    if found.text:
        shown = f"Read {', '.join(step.files.show(Path(name)) for name in found.names)}"
        stamps = {name: str(stamp(name)) for name in found.names}
        await turn.conversation.add_note(found.text, shown=shown, extra={"guideStamps": stamps})
