"""Instructions that arrive as the agent reaches further folders."""

from collections.abc import Sequence
from pathlib import Path

from agentls.turn.step import Step
from agentls.turn.turn import Turn


async def add_guides(turn: Turn, step: Step, touched: Sequence[Path]) -> None:
    """Tell the model the new or edited guides and rules for the paths it has just reached."""
    if not touched:
        return
    told: dict[str, Sequence[str]] = {}
    for entry in turn.conversation.history.entries:
        told |= entry.extra.get("guides", {})
    found = await step.guides.for_paths(
        step.files, step.config, step.policy, touched, step.standing_guides.sent, told
    )
    for warning in found.warnings:
        turn.conversation.warn(warning)
    if found.text:
        shown = f"Read {', '.join(step.files.show(Path(name)) for name in found.sent)}"
        await turn.conversation.add_note(found.text, shown=shown, extra={"guides": found.sent})
