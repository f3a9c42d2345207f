"""Set agentls, pi and Codex the same tasks with one model: `python -m benchmarks.tasks --model M`.

Each try has a scratch copy of its task, and is judged by the task's own tests. It needs Linux and
bubblewrap. A hosted model is paid for with the key in your environment.
"""

import argparse
import contextlib
import dataclasses
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentls.models.errors import ProviderError
from agentls_protocol.errors import AgentlsError
from benchmarks.race.install import install_peers, search_path
from benchmarks.table import machine
from benchmarks.tasks import report
from benchmarks.tasks.agents import AGENTS
from benchmarks.tasks.attempt import Attempt, Limits, attempt
from benchmarks.tasks.model import opened
from benchmarks.tasks.task_set import LANGUAGES, Task, fetch, find_tasks


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.tasks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, usual, default = parser.add_argument, Limits(), "default: %(default)s"
    add("--model", required=True, help="PROVIDER:MODEL or local, as for agentls run")
    add("--context-window", type=_positive, metavar="TOKENS", help="of a model that is not known")
    add("--only", nargs="+", choices=AGENTS, default=list(AGENTS), help="default: all")
    add("--set", type=Path, metavar="FOLDER", help="default: fetch Aider's polyglot benchmark")
    add("--languages", nargs="+", choices=LANGUAGES, default=["python"], help="default: python")
    add("--tasks", nargs="+", default=[], metavar="NAME", help="default: all")
    add("--max-seconds", type=_positive, default=usual.seconds, metavar="N", help=default)
    add("--max-requests", type=_positive, default=usual.requests, metavar="N", help=default)
    add("--keep", type=Path, metavar="FOLDER", help="keep each try's files and events there")
    add("--json", type=Path, metavar="FILE", help="also write each try's figures here")
    return parser.parse_args()


def _attempts(args: argparse.Namespace, tasks: Sequence[Task]) -> Iterator[Attempt]:
    limits = Limits(args.max_seconds, args.max_requests)
    with opened(args.model, args.context_window) as model:
        agents = [name for name in AGENTS if name in args.only]
        for name in [name for name in agents if model.dialect not in AGENTS[name].dialects]:
            print(f"{name} sits out: it cannot speak to {args.model}.", file=sys.stderr)
            agents.remove(name)
        install_peers(agents)
        for task in tasks:
            for name in agents:
                with tempfile.TemporaryDirectory(prefix="agentls-task-") as scratch:
                    folder = args.keep / str(task) / name if args.keep else Path(scratch)
                    yield attempt(name, task, model, limits, folder.resolve())


def main() -> int:
    args, load, done = _arguments(), os.getloadavg()[0], list[Attempt]()
    for program in ("bwrap", "git", *(LANGUAGES[name].program for name in args.languages)):
        if not shutil.which(program, path=search_path()):
            sys.exit(f"The tasks need {program} on PATH.")
    if args.keep and args.keep.exists():
        sys.exit(f"{args.keep} exists. --keep takes a new folder.")
    tasks = find_tasks((args.set or fetch()).resolve(), args.languages, args.tasks)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            for one in _attempts(args, tasks):
                done.append(one)
                print(report.line(one), file=sys.stderr)
    except (AgentlsError, ProviderError) as error:
        sys.exit(str(error))
    if done:
        print(f"{args.model}, on {machine(load)}\n\n{report.table(done)}")
    if args.json:
        args.json.write_text(json.dumps([*map(dataclasses.asdict, done)], indent=2) + "\n")
    return int(not any(one.spent.input_tokens for one in done))


if __name__ == "__main__":
    sys.exit(main())
