"""Triggers as rows of a table."""

from collections.abc import Sequence

from agentls.cli.terminal.screen import Line, Span
from agentls.cli.terminal.text import ago, one_line, price
from agentls.cli.terminal.transcript import status_span
from agentls_protocol.triggers import TriggerInfo

HEAD = ("TRIGGER", "STATE", "LAST RUN", "RUNS/H", "TODAY", "FIRES ON")
NUMBERS = ("RUNS/H", "TODAY")


def trigger_rows(triggers: Sequence[TriggerInfo]) -> list[Line]:
    return [
        [
            (trigger.trigger_id, "cyan"),
            _state(trigger),
            _last_run(trigger),
            str(trigger.runs_last_hour),
            price(trigger.usage_today),
            one_line(trigger.blocked or trigger.description, 500),
        ]
        for trigger in triggers
    ]


def _state(trigger: TriggerInfo) -> Span:
    if trigger.paused or trigger.blocked:
        return "paused" if trigger.paused else "blocked", "yellow"
    if trigger.last_runs and trigger.last_runs[0].status == "running":
        return status_span("running")
    return "on", "green"


def _last_run(trigger: TriggerInfo) -> Span:
    if not trigger.last_runs:
        return "never", "dim"
    run = trigger.last_runs[0]
    if run.status in ("completed", "running"):
        return ago(run.started_at)
    return f"{ago(run.started_at)}, {run.status}", "red"
