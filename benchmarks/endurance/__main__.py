"""The daemon under load, over time and with a large store: `python -m benchmarks.endurance`.

Linux only. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
from functools import partial

from benchmarks.endurance.archive import archive
from benchmarks.endurance.crowd import crowd
from benchmarks.endurance.turns import many_turns
from benchmarks.table import machine, markdown

TRIALS = {
    "crowd": partial(crowd, agents=200, seconds=30),
    "turns": partial(many_turns, turns=10_000),
    "archive": partial(archive, agents=10_000, rounds=21),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    names, load = parser.parse_args().only, os.getloadavg()[0]
    rows = [row for name in names for row in TRIALS[name]()]
    cells = [[*row[:3], row.target and ("met" if row.met else "MISSED")] for row in rows]
    print(f"On {machine(load)}\n\n{markdown([['Trial', 'Figure', 'Target', 'Verdict'], *cells])}")
    return int(not all(row.met for row in rows))


if __name__ == "__main__":
    sys.exit(main())
