"""The daemon under load, over time and with a large store: `python -m benchmarks.endurance`.

Linux only. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
from collections.abc import Callable

from benchmarks.endurance.archive import archive
from benchmarks.endurance.crowd import crowd
from benchmarks.endurance.rig import Row
from benchmarks.endurance.turns import many_turns
from benchmarks.table import machine, markdown

TRIALS: dict[str, Callable[[argparse.Namespace], list[Row]]] = {
    "crowd": lambda args: [row for count in args.agents for row in crowd(count, args.seconds)],
    "turns": lambda args: many_turns(turns=10_000),
    "archive": lambda args: archive(agents=10_000, rounds=21),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    crowds = "the size of each crowd; default: 50 100 200"
    parser.add_argument("--agents", nargs="+", type=int, default=[50, 100, 200], help=crowds)
    parser.add_argument("--seconds", type=float, default=30, help="for a crowd; default: 30")
    args, load = parser.parse_args(), os.getloadavg()[0]
    rows = [row for name in args.only for row in TRIALS[name](args)]
    cells = [[*row[:3], row.target and ("met" if row.met else "MISSED")] for row in rows]
    print(f"On {machine(load)}\n\n{markdown([['Trial', 'Figure', 'Target', 'Verdict'], *cells])}")
    return int(not all(row.met for row in rows))


if __name__ == "__main__":
    sys.exit(main())
