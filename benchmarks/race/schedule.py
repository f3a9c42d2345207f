"""Contestants take turns, scenario by scenario, so that a change of load hits them alike."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from agentls_protocol.errors import AgentlsError
from benchmarks.race.client import Failed
from benchmarks.race.contestants import CONTESTANTS, Entry
from benchmarks.race.endpoint import Endpoint
from benchmarks.race.lane import Lane
from benchmarks.race.scenarios import SCENARIOS, Figures, Scenario, Sizes, first_launch

_FAULTS = (Failed, AgentlsError, OSError, LookupError, ValueError, subprocess.SubprocessError)


@dataclass
class Result:
    version: str = ""
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    failures: list[str] = field(default_factory=list)

    def medians(self) -> Figures:
        return {key: median(values) for key, values in self.samples.items()}


def race(
    entries: Sequence[Entry], scenarios: Sequence[str], runs: int, sizes: Sizes
) -> dict[Entry, Result]:
    """Each run begins in an empty HOME. Every scenario then has fresh processes in that HOME."""
    results = {entry: Result() for entry in entries}
    try:
        _run_all(results, scenarios, runs, sizes)
    except KeyboardInterrupt:  # A race is long, so what has been measured is still reported.
        next(iter(results.values())).failures.append("the race was interrupted")
    return results


def _run_all(
    results: dict[Entry, Result], scenarios: Sequence[str], runs: int, sizes: Sizes
) -> None:
    order = list(results)
    for run in range(1, runs + 1):
        with contextlib.ExitStack() as stack:
            root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="race-"))).resolve()
            lanes = {
                entry: Lane(
                    CONTESTANTS[entry.name][entry.dialect],
                    root / "-".join(entry),
                    stack.enter_context(Endpoint()),
                )
                for entry in order
            }
            for scenario in (first_launch, *(SCENARIOS[name] for name in scenarios)):
                for entry, lane in lanes.items():
                    label = f"{entry}, run {run}, {scenario.__name__}"
                    if scenario.__name__ not in lane.contestant.sits_out:
                        _attempt(scenario, lane, sizes, results[entry], label)
        order.append(order.pop(0))  # Nobody always goes first.


def _attempt(scenario: Scenario, lane: Lane, sizes: Sizes, result: Result, label: str) -> None:
    began, note = time.monotonic(), "ok"
    try:
        for key, value in scenario(lane, sizes).items():
            result.samples[key].append(value)
    except _FAULTS as error:
        stderr = lane.log.read_text(errors="replace")[-200:] if lane.log.exists() else ""
        note = f"{error!r}; its stderr ends {' '.join(stderr.split())!r}"
        result.failures.append(f"{label}: {note}")
    finally:
        lane.stop_daemon()
    result.version = result.version or lane.version
    print(f"{label} ({time.monotonic() - began:.0f} s): {note}", file=sys.stderr)
