"""What a run is told: the trigger's prompt, then what has happened."""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path

from agentls.tools.editor_tools import describe_diagnostics
from agentls.triggers.backlog import Batch, Edit
from agentls.triggers.sieve import Sieve
from agentls.workspace.text.diff import unified

MAX_NAMED = 200
MAX_DIFF_CHARS = 60_000
MAX_MATCH_CHARS = 300
MAX_MATCHING_LINES = 100


def cause(batch: Batch, sieve: Sieve) -> str:
    """A few words for a list of runs."""
    edits = [path for path, edit in batch.edits.items() if edit.chain is not None]
    paths = edits or list(batch.errors)
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    what = f"{sieve.files.show(paths[0])}{more}"
    what = f"{what} changed" if edits else f"errors in {what}"
    return f"{what}, by {batch.chain[-1]}" if batch.chain else what


async def briefing(batch: Batch, sieve: Sieve, chosen: Sequence[Path]) -> str:
    """`chosen` are the files that somebody named when firing it by hand."""
    show, parts = sieve.files.show, [sieve.rule.trigger.prompt]
    if names := [show(path) for path in chosen if path not in batch.edits]:
        parts.append("\n".join(["Treat these files as changed:", *names]))
    # What asks for the run comes before what only goes along.
    order = {path: (edit.chain is None, str(path)) for path, edit in batch.edits.items()}
    named = sorted(order, key=order.__getitem__)[:MAX_NAMED]
    errors = list(batch.errors)[:MAX_NAMED]
    quotable = {path for path in {*named, *errors} if await sieve.may_quote(path)}
    if named:
        parts += await asyncio.to_thread(_changes, batch, named, quotable, sieve)
    diagnostics = {path: batch.errors[path].diagnostics for path in errors if path in quotable}
    if listed := describe_diagnostics(diagnostics, sieve.files):
        parts.append(f"The editor reports these new problems:\n{listed}")
    return "\n\n".join(parts)


def _changes(
    batch: Batch, named: Sequence[Path], quotable: Collection[Path], sieve: Sieve
) -> list[str]:
    lines, diff, matching = ["These files have changed since the last run:"], "", []
    for path in named:
        name, edit = sieve.files.show(path), batch.edits[path]
        remark = " (its content is withheld)"
        if path in quotable:
            part, remark = _diff(name, edit, MAX_DIFF_CHARS - len(diff))
            diff += part
            found = dict(sieve.matches.get(path, ()))
            matching += [f"{name}:{n}: {line[:MAX_MATCH_CHARS]}" for n, line in found.items()]
        lines.append(f"{edit.kind}: {name}{remark}")
    if len(batch.edits) > len(named):
        lines.append(f"and {len(batch.edits) - len(named):,} more")
    parts = ["\n".join(lines)]
    if diff:
        parts.append(f"<diff>\n{diff}</diff>")
    if matching:
        parts.append("\n".join(["The lines that call for you:", *matching[:MAX_MATCHING_LINES]]))
    return parts


def _diff(name: str, edit: Edit, room: int) -> tuple[str, str]:
    """The diff, and a remark on what it lacks."""
    before, after = edit.before.text, edit.after.text
    if after is None and edit.kind != "deleted":
        return "", " (binary or too large to show)"
    remark = ""
    if before is None and edit.kind != "created":
        remark = " (its earlier text is not known)"
    diff = unified(name, before, after)
    return (diff, remark) if len(diff) <= room else ("", " (no room for its diff)")
