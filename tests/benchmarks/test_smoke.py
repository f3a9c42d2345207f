"""The benchmarks still drive the product. They check its work themselves; nothing here is timed."""

import sys

import pytest

from benchmarks.endurance.archive import archive
from benchmarks.endurance.crowd import crowd
from benchmarks.endurance.rig import fresh_lane
from benchmarks.endurance.turns import many_turns
from benchmarks.race.contestants import entries
from benchmarks.race.report import ROWS, targets_table
from benchmarks.race.scenarios import SCENARIOS, Sizes
from benchmarks.race.schedule import Result, race

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")
TINY = Sizes(
    chunks=50,
    tool_calls=2,
    sessions=2,
    turns=3,
    samples=1,
    idle_seconds=0,
    settle_seconds=0,
    aftermath_seconds=0,
    pause_seconds=0,
)


def test_every_scenario_gives_its_figures():
    with fresh_lane() as lane:
        figures = {key for scenario in SCENARIOS.values() for key in scenario(lane, TINY)}
    assert figures == ROWS.keys() - {"empty_home_ms"}


def test_a_race_over_acp():
    [result] = race(entries(["acp"], ["gemini"]), [], 1, TINY).values()
    assert not result.failures
    assert result.version
    assert list(result.medians()) == ["empty_home_ms"]


@pytest.mark.parametrize(("acp", "verdict"), [(5, "met"), (6, "MISSED in gemini")])
def test_our_worst_figure_decides(acp, verdict):
    figures = {"serve": 1, "acp": acp, "codex": 10, "pi": 1}
    results = {
        entry: Result(samples={"cancel_ms": [figures[entry.name]]})
        for entry in entries(figures, ["gemini"])
    }
    table, all_met = targets_table(results)
    cells = [cell.strip() for cell in table.splitlines()[-1].strip("|").split("|")]
    assert cells == ["Cancel, ms", f"0.{acp}0 ({acp}.00)", "0.5", verdict]
    assert all_met == (verdict == "met")


@pytest.mark.parametrize(
    ("trial", "sizes", "rows"), [(crowd, (2, 2), 7), (many_turns, (5,), 3), (archive, (20, 1), 4)]
)
def test_an_endurance_trial_reports(trial, sizes, rows):
    assert len(trial(*sizes)) == rows
