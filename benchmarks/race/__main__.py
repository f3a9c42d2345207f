"""Race agentls against Codex, pi, opencode and Gemini CLI: `python -m benchmarks.race`.

It installs the peers from npm, then starts again in a network namespace that has only loopback
(Linux, with `unshare` and `ip`). Each contestant gets a clean environment, a scratch HOME and a
small git repository. The exit status is 1 if one of them fails or a target is missed.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from benchmarks.race.contestants import CONTESTANTS, DIALECTS, entries
from benchmarks.race.install import install_peers
from benchmarks.race.report import figures_table, targets_table
from benchmarks.race.scenarios import SCENARIOS, Sizes
from benchmarks.race.schedule import race
from benchmarks.table import machine


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.race",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=CONTESTANTS,
        default=["serve", "codex", "pi"],
        help="default: serve codex pi",
    )
    parser.add_argument("--dialects", nargs="+", choices=DIALECTS, default=DIALECTS)
    parser.add_argument(
        "--scenarios",
        nargs="+",
        choices=SCENARIOS,
        default=[name for name in SCENARIOS if name != "idle"],
        help="default: all but idle",
    )
    parser.add_argument("--runs", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample here")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def _start_again_isolated() -> None:
    """Whatever a peer leaves running ends with the process namespace."""
    flags = ["--net", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid() != 0:
        flags.append("--map-root-user")
    # The shell stays as process 1, to reap the daemons that end.
    loopback = ["sh", "-c", 'trap : INT; ip link set lo up && "$@"; exit $?', "sh"]
    again = [sys.executable, "-m", "benchmarks.race", *sys.argv[1:], "--inside"]
    os.execvp("unshare", ["unshare", *flags, *loopback, *again])


def main() -> int:
    args = _arguments()
    if not args.inside:
        install_peers(args.only)
        _start_again_isolated()

    load = os.getloadavg()[0]
    results = race(entries(args.only, args.dialects), args.scenarios, args.runs, Sizes())
    targets, all_met = targets_table(results)
    failures = [why for result in results.values() for why in result.failures]
    print(f"Medians of {args.runs} runs on {machine(load)}")
    print(f"\n{figures_table(results)}\n\n{targets}")
    for why in failures:
        print(f"FAILED {why}")
    if args.json:
        samples = {str(entry): vars(result) for entry, result in results.items()}
        args.json.write_text(json.dumps(samples, indent=2) + "\n")
    return int(bool(failures) or not all_met)


if __name__ == "__main__":
    sys.exit(main())
