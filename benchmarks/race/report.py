"""The figures, and each target's ratio and verdict."""

from collections.abc import Mapping

from benchmarks.race.contestants import DIALECTS, OURS, Entry
from benchmarks.race.scenarios import Figures
from benchmarks.race.schedule import Result
from benchmarks.table import markdown, number

ROWS = {
    "initialize_ms": "Spawn to `initialize` reply, ms",
    "cold_ms": "Spawn to first chunk, ms",
    "empty_home_ms": "Spawn to first chunk, with an empty HOME and no daemon, ms",
    "warm_ms": "Warm prompt to first chunk, ms",
    "late_ms": "Prompt to first chunk at turn 200, ms",
    "late_bytes": "That request, bytes",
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
TARGETS = {
    "initialize_ms": 0.5,
    "cold_ms": 0.5,
    "empty_home_ms": None,
    "warm_ms": 0.5,
    "late_ms": 0.5,
    "tool_ms": 0.5,
    "cancel_ms": 0.5,
    "stream_ms": 1.0,
    "rss_many_mib": 1.0,
}
"""At most so many times Codex's figure. None only reports the ratio."""
_CODEX = Entry("codex", "responses")


def figures_table(results: Mapping[Entry, Result]) -> str:
    medians = [result.medians() for result in results.values()]
    rows = [["", *map(str, results)], ["Version", *(result.version for result in results.values())]]
    for key, label in ROWS.items():
        if any(key in figures for figures in medians):
            rows.append([label, *(number(figures.get(key)) for figures in medians)])
    return markdown(rows)


def targets_table(results: Mapping[Entry, Result]) -> tuple[str, bool]:
    """Also whether no target was missed. Each cell is our ratio to Codex, and then to pi."""
    medians = {entry: result.medians() for entry, result in results.items()}
    dialects = [d for d in DIALECTS if any(Entry(name, d) in results for name in OURS)]
    rows, all_met = [["Times Codex (times pi)", *dialects, "At most", "Verdict"]], True
    for key, at_most in TARGETS.items():
        codex = {d: _ratio(medians, key, d, _CODEX) for d in dialects}
        pi = {d: _ratio(medians, key, d, Entry("pi", d)) for d in dialects}
        if not any([*codex.values(), *pi.values()]):
            continue
        missed = [d for d, ratio in codex.items() if at_most and ratio and ratio > at_most]
        verdict = f"MISSED in {', '.join(missed)}" if missed else "met"
        judged = [f"{at_most:g}", verdict] if at_most and any(codex.values()) else ["", ""]
        rows.append([ROWS[key], *(_cell(codex[d], pi[d]) for d in dialects), *judged])
        all_met &= not missed
    return markdown(rows), all_met


def _ratio(medians: Mapping[Entry, Figures], key: str, dialect: str, peer: Entry) -> float | None:
    """The worst of our protocols on the shared daemon counts."""
    shared = [Entry(name, dialect) for name, ours in OURS.items() if ours[dialect].has_daemon]
    figures = [medians[entry][key] for entry in shared if key in medians.get(entry, {})]
    theirs = medians.get(peer, {}).get(key)
    return max(figures) / theirs if figures and theirs else None


def _cell(codex: float | None, pi: float | None) -> str:
    return ("-" if codex is None else f"{codex:.2f}") + ("" if pi is None else f" ({pi:.2f})")
