"""The figures, and each target's ratio and verdict."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchmarks.race.contestants import OURS
from benchmarks.race.scenarios import Figures
from benchmarks.race.schedule import Result
from benchmarks.table import markdown, number

ROWS = {
    "initialize_ms": "Spawn to `initialize` reply, ms",
    "cold_ms": "Spawn to first chunk, ms",
    "empty_home_ms": "The same in an empty HOME with no daemon, ms",
    "warm_ms": "Warm prompt to first chunk, ms",
    "late_ms": "The same at turn 200, ms",
    "tool_ms": "Tool round trip, ms",
    "stream_ms": "20,000 chunks, ms",
    "stream_own_cpu_ms": "The harness's CPU meanwhile, ms",
    "stream_messages": "Messages that carried them",
    "cancel_ms": "Cancel, ms",
    "rss_one_mib": "RSS with 1 agent, MiB",
    "rss_many_mib": "RSS with 20 agents, MiB",
    "pss_many_mib": "PSS with 20 agents, MiB",
    "request_bytes": "First model request, bytes",
    "idle_cpu_ms": "CPU in 10 idle seconds, ms",
}
SHARED = [name for name, contestant in OURS.items() if contestant.has_daemon]
ALONE = [name for name in OURS if name not in SHARED]


class Target(NamedTuple):
    key: str
    ours: Sequence[str]
    """The worst of these counts."""
    peer: str | None
    at_most: float | None
    """Times the peer's figure, or else the figure itself. None only reports the ratio."""


TARGETS = [
    Target("initialize_ms", SHARED, "codex", 0.5),
    Target("initialize_ms", SHARED, "codex-bare", None),
    Target("cold_ms", SHARED, "codex", 0.5),
    Target("cold_ms", SHARED, "codex-bare", None),
    Target("cold_ms", ALONE, "opencode", 0.5),
    Target("warm_ms", SHARED, "pi", 1.0),
    Target("late_ms", SHARED, "pi", 1.0),
    Target("tool_ms", SHARED, "pi", 1.0),
    Target("stream_ms", SHARED, "opencode", 1.0),
    Target("stream_ms", SHARED, "codex", None),
    Target("cancel_ms", SHARED, "codex", 0.5),
    Target("rss_many_mib", SHARED, "codex", 0.8),
    Target("request_bytes", SHARED, "pi", 1.25),
    Target("idle_cpu_ms", SHARED, None, 0),
]


def figures_table(results: Mapping[str, Result]) -> str:
    medians = [result.medians() for result in results.values()]
    rows = [["", *results], ["Version", *(result.version for result in results.values())]]
    for key, label in ROWS.items():
        if any(key in figures for figures in medians):
            rows.append([label, *(number(figures.get(key)) for figures in medians)])
    return markdown(rows)


def targets_table(results: Mapping[str, Result]) -> tuple[str, bool]:
    """Also whether no target was missed. One whose contestants did not race is left out."""
    medians = {name: result.medians() for name, result in results.items()}
    rows = [row for target in TARGETS if (row := _judge(target, medians))]
    head = ["Scenario", "Ours", "Peer", "Ratio", "At most", "Verdict"]
    return markdown([head, *rows]), all(row[-1] != "MISSED" for row in rows)


def _judge(target: Target, medians: Mapping[str, Figures]) -> list[str] | None:
    figures = {name: found[target.key] for name, found in medians.items() if target.key in found}
    raced = [name for name in target.ours if name in figures]
    if not raced or (target.peer and target.peer not in figures):
        return None
    worst = max(raced, key=figures.__getitem__)
    value = figures[worst] / (figures[target.peer] if target.peer else 1)
    verdict = "" if target.at_most is None else "met" if value <= target.at_most else "MISSED"
    return [
        ROWS[target.key],
        worst,
        target.peer or "",
        f"{value:.2f}" if target.peer else "",
        "" if target.at_most is None else f"{target.at_most:g}",
        verdict,
    ]
