"""Jobs and runs, as lines and as JSON."""

import json
from collections import Counter

from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.table import table
from agentls.cli.terminal.text import ago, lines_of, one_line, price
from agentls_fleet.checkpoint import Checkpoint
from agentls_fleet.fleet import Listed
from agentls_fleet.state import UNSUCCESSFUL, JobState, Run
from agentls_protocol.wire import Json

_STYLES = {
    "waiting": "bold yellow",
    "running": "cyan",
    "failed": "red",
    "limited": "yellow",
    "queued": "dim",
    "cancelled": "dim",
    "succeeded": "green",
}
"""What needs the eye most comes first."""
_SPEAKERS = {"response": "agent", "result": "result"}


def job_json(state: JobState) -> Json:
    inner = {"decisions", "holds_branch"}
    runs = [run.model_dump(mode="json", exclude_none=True, exclude=inner) for run in state.runs]
    return {"jobId": state.job_id, "over": state.over, "usage": state.usage.to_json(), "runs": runs}


def job_list(jobs: list[Listed]) -> list[Line]:
    rows = [[job.job_id, "over" if job.over else "running", ago(job.started_at)] for job in jobs]
    return table(("JOB", "STATUS", "STARTED"), rows) if rows else [["There are no jobs."]]


def run_table(state: JobState, most: int | None = None) -> list[Line]:
    runs = state.runs
    if most and len(runs) > most:
        runs = sorted(runs, key=lambda run: [*_STYLES].index(run.status))[:most]
    rows: list[Line] = [
        [
            run.name,
            (run.status, _STYLES[run.status]),
            price(run.usage),
            one_line(run.detail, 600),
        ]
        for run in runs
    ]
    return table(("RUN", "STATUS", "COST", "DETAIL"), rows, right=("COST",))


def summary(state: JobState) -> list[Line]:
    counts = Counter[str](run.status for run in state.runs)
    parts = [f"{counts[status]} {status}" for status in _STYLES if counts[status]]
    if state.usage.requests:
        cap = state.job.limits.cost
        parts.append(price(state.usage) + (f" of ${cap:g}" if cap else ""))
    lines: list[Line] = [[(state.job_id, "bold"), f": {', '.join(parts)}"]]
    if counts["waiting"]:
        lines.append([(f"See what waits: agentls fleet approvals {state.job_id}", "dim")])
    if state.over and any(counts[status] for status in UNSUCCESSFUL):
        lines.append([(f"Go on: agentls fleet retry {state.job_id}", "dim")])
    return lines


def change(run: Run) -> Line:
    detail = "" if run.status == "running" else one_line(run.detail, 600)
    return [f"{run.name}: {run.status}", f": {detail}" if detail else ""]


def question(job_id: str, run: Run) -> list[Line]:
    asked = run.question
    assert asked
    verdicts = "--answer TEXT" if asked.kind == "question" else "--allow"
    return [
        [(run.name, "bold"), f": {asked.title}"],
        *([f"  {line}"] for line in lines_of(f"{asked.reason}\n{asked.detail}".strip())),
        [(f"  agentls fleet approvals {job_id} {run.name} {verdicts} | --deny", "dim")],
    ]


def log(run: Run, saved: Checkpoint | None) -> list[Line]:
    lines: list[Line] = []

    def section(title: str, text: str) -> None:
        if text:
            lines.extend([[(title, "bold")], *([f"  {line}"] for line in lines_of(text))])

    commands = saved.commands if saved else {}
    section("setup", commands["setup"].output if "setup" in commands else "")
    for entry in conversation(saved).get("entries", ()):
        section(_SPEAKERS.get(entry["kind"], "user"), entry["text"])
        for call in entry.get("calls", ()):
            section(call["name"], call["arguments"])
    section("check", commands["check"].output if "check" in commands else "")
    return [*lines, change(run)]


def conversation(saved: Checkpoint | None) -> Json:
    found: Json = json.loads(saved.conversation) if saved and saved.conversation else {}
    return found
