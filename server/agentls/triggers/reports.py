"""What clients are told of a trigger: its state, and what it makes of a path."""

import asyncio
import os
import time
from collections.abc import Iterable
from pathlib import Path

from agentls.triggers.caps import HOUR, run_block, usage_today
from agentls.triggers.feed import SCRATCH, Feed
from agentls.triggers.run import LISTED_RUNS
from agentls.triggers.runner import ELSEWHERE, Runner
from agentls.triggers.sieve import HIDDEN, Sieve
from agentls.triggers.versions import read_version
from agentls.workspace.disk.ignore import Ignores
from agentls.workspace.disk.paths import relative
from agentls.workspace.watch.tree import GENERATED_MARKS
from agentls_protocol.triggers import Explanation, TriggerInfo, TriggerRun


async def describe(runner: Runner) -> TriggerInfo:
    rule, records = runner.rule, runner.records
    block = await run_block(records, rule.trigger.caps)
    runs = [
        TriggerRun(
            agent_id=run.agent_id,
            started_at=run.started_at,
            status=await runner.status_of(run),
            cause=run.cause,
        )
        for run in await records.last_runs(LISTED_RUNS)
    ]
    return TriggerInfo(
        trigger_id=rule.id,
        workspace=rule.config.workspace.as_uri(),
        profile=rule.profile.name,
        description=rule.description,
        paused=await records.paused(),
        blocked=block.message if block else None,
        runs_last_hour=len(await records.starts_since(time.time() - HOUR)),
        usage_today=await usage_today(records),
        last_runs=runs,
    )


async def explain(runner: Runner, feeds: Iterable[Feed], path: Path) -> Explanation:
    rule = runner.rule
    objection = await asyncio.to_thread(_objection, await runner.sieve(), path)
    if not objection and await runner.records.paused():
        objection = "The trigger is paused."
    if not objection and (block := await run_block(runner.records, rule.trigger.caps)):
        objection = block.message
    if not objection and not rule.active:
        objection = "It matches, but no editor or `agentls watch` is attached to this process."
    reason = objection or f"It runs {rule.description}."
    if not objection and runner.runs_elsewhere:
        reason += f" {ELSEWHERE}"
    elif not objection and (agent := await runner.busy_agent()):
        waits = "waits for an answer" if agent.waits_for_answer else "is still at work"
        reason += f" A change is queued for now, since {agent.id} {waits}."
    last = runner.backlog.notes.get(path)
    for feed in feeds:
        if feed.holds(path) and not rule.objection(path):
            holder = "git" if feed.waits_for_git else "an agent's command or edit"
            last = f"It waits until {holder} has finished."
    return Explanation(trigger_id=rule.id, fires=not objection, reason=reason, last=last)


def _objection(sieve: Sieve, path: Path) -> str | None:
    """Blocking."""
    rule, workspace = sieve.rule, sieve.rule.config.workspace
    if not rule.watches_files:
        return f"The trigger watches no files. It runs {rule.description}."
    if objection := rule.objection(path):
        return objection
    name = relative(path, workspace) or ""
    if Ignores(workspace, rule.config.locations.home).covers(name, folder=False):
        return "It is ignored, by git's rules or as a tool's folder."
    inner = [
        folder for folder in path.parents if any(root in folder.parents for root in rule.roots)
    ]
    if any(os.path.lexists(folder / mark) for folder in inner for mark in GENERATED_MARKS):
        return "It lies in a virtual environment or a cache."
    if SCRATCH.search(name):
        return "It is an editor's temporary file."
    return HIDDEN if sieve.hides(path) else sieve.lacks_pattern(path, read_version(path))
