"""A review's part in a turn: what it is told of earlier findings, and which it replaces."""

import asyncio
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from agentls.findings import store
from agentls.findings.board import Board, within
from agentls.findings.records import Record
from agentls.findings.report_findings import ReportFindings, may_read
from agentls.policy.offers import asks_for
from agentls.supervisor.registry import Registry
from agentls.system.tasks import Tasks
from agentls.tools.base import Tool
from agentls.turn.extension import TurnExtension
from agentls.turn.turn import Turn
from agentls_protocol.events import FindingsReported

MAX_RECALLED = 50
_NAMES_A_FILE = re.compile(r"\w\.\w|/")
_RECALL = "Earlier findings. Report again those that still hold; the others are then dropped."


@dataclass(slots=True)
class _Review:
    began: float = field(default_factory=time.time)
    recalled: dict[str, Path] = field(default_factory=dict)
    """By id, the earlier findings that the model was asked about."""


class Reviews(TurnExtension):
    tool_names = (ReportFindings.name,)

    def __init__(self, board: Board, registry: Registry, tasks: Tasks) -> None:
        self._board = board
        self._tasks = tasks
        self._listed = ReportFindings(registry, self._keep, listed=True)
        self._unlisted = ReportFindings(registry, self._keep, listed=False)
        self._reviews: WeakKeyDictionary[Turn, _Review] = WeakKeyDictionary()

    def tools(self, turn: Turn) -> Sequence[Tool[Any]]:
        return [self._listed if _is_told(turn) else self._unlisted]

    async def before_request(self, turn: Turn) -> None:
        """A review of a small change must not drop what it was never asked about."""
        tool, setup = self._listed, turn.setup
        if turn in self._reviews or not (
            _is_told(turn) and setup.policy.offers(tool.name, tool.kind)
        ):
            return
        review = self._reviews[turn] = _Review()
        entries = [entry for entry in turn.conversation.history.entries if entry.turn_id == turn.id]
        if noted := next((entry for entry in entries if "findings" in entry.extra), None):
            review.began = noted.extra["began"]
            review.recalled = {key: Path(path) for key, path in noted.extra["findings"].items()}
            return
        prompt = "\n".join(entry.message.text for entry in entries if entry.kind == "prompt")
        earlier = within(await self._board.open_in(turn.conversation.workspace), setup.files.roots)
        own = [record for record in earlier if record.report.profile == setup.profile.name]
        general = bool(prompt) and not _NAMES_A_FILE.search(prompt)
        names = {record.path: setup.files.show(record.path) for record in own}
        covered = {
            path
            for path, name in names.items()
            if (general or _mentions(prompt, name)) and await may_read(turn, path)
        }
        if recalled := [record for record in own if record.path in covered][:MAX_RECALLED]:
            review.recalled = {record.id: record.path for record in recalled}
            lines = [f"{names[r.path]}:{r.place.line}: {r.report.message[:300]}" for r in recalled]
            extra = {"began": review.began, "findings": {r.id: str(r.path) for r in recalled}}
            await turn.conversation.add_note("\n".join([_RECALL, *lines]), extra=extra)

    async def _keep(self, turn: Turn, found: Sequence[Record], unsure: Collection[Path]) -> int:
        """Returns how many are shown. Files that are `unsure` keep their earlier findings."""
        review = self._reviews.setdefault(turn, _Review())
        reported = {record.path for record in found}
        paths, profile = reported | set(review.recalled.values()), turn.setup.profile.name
        async with self._board.lock:
            kept: list[Record] = []
            outdated: set[str] = set()
            for path in sorted(paths):
                known = await self._board.current(path)
                own = [r for r in known if not r.dismissed and r.report.profile == profile]
                earlier = [record for record in own if record.report.reported_at < review.began]
                if path not in unsure:
                    covered = (r for r in earlier if path in reported or r.id in review.recalled)
                    outdated.update(record.id for record in covered)
                dismissed = [record for record in known if record.dismissed]
                kept += _news([r for r in found if r.path == path], own, earlier, dismissed)
            write = store.replace(outdated - {record.id for record in kept}, kept)
            workspaces = {turn.conversation.workspace, *(record.workspace for record in kept)}
            event = FindingsReported(turn_id=turn.id, findings=[r.finding() for r in kept])
            try:
                await turn.conversation.commit(event, write)
            finally:
                telling = self._tasks.spawn(self._board.stored(workspaces, paths))
        await asyncio.shield(telling)
        return len(kept)


def _is_told(turn: Turn) -> bool:
    """Any agent may report, but one that talks to a person is spared the tool's description."""
    profile, name = turn.setup.profile, ReportFindings.name
    return bool(turn.record.trigger) or asks_for(profile, name) or name in profile.instructions


def _news(
    found: Sequence[Record],
    own: Sequence[Record],
    earlier: Sequence[Record],
    dismissed: Sequence[Record],
) -> list[Record]:
    """One file's, without the dismissed. One that is reported again keeps its id."""
    kept: dict[tuple[int, str, str], Record] = {}
    for record in found:
        if not any(record.report.repeats(other.report) for other in dismissed):
            kept[record.place.line, record.report.quote, record.report.message] = record
    free = list(own)
    for (line, quote, message), record in kept.items():
        for other in free:
            same_text = (other.place.line, other.report.quote) == (line, quote)
            if same_text and (other in earlier or other.report.message == message):
                record.id = other.id
                free.remove(other)
                break
    return list(kept.values())


def _mentions(prompt: str, name: str) -> bool:
    """The file, as a person, an attachment or a diff names it, or a folder above it."""
    folders = [
        f"{folder}/" for folder in map(Path.as_posix, Path(name).parents) if folder not in "./"
    ]
    return any(
        each in prompt
        and re.search(rf"(?<![\w./-])(?:[ab.]/)?{re.escape(each)}(?![\w/-]|\.\w)", prompt)
        for each in (name, *folders)
    )
