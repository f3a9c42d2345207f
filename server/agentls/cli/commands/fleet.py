"""`agentls fleet`. Temporal is imported only once an action runs."""

import asyncio
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from importlib.util import find_spec

from agentls.cli.actions import Flags, arg
from agentls_protocol.errors import AgentlsError

MAX_SLOTS = 500


def _slots(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_SLOTS:
        raise ArgumentTypeError(f"give a number from 1 to {MAX_SLOTS}")
    return int(text)


_JOB = arg("job", metavar="JOB", help="its id, or `last`")
_ANY_JOB = arg("job", metavar="JOB", nargs="?", help="its id, or `last`")
_RUN = arg("run", metavar="RUN", nargs="?", help="its name; not needed if the job has one run")
_RUNS = arg("runs", metavar="RUN", nargs="*", help="only these runs")
_DETACH = arg("--detach", action="store_true", help="return at once, and leave the job running")
_QUEUE = arg("--queue", default="agentls", help="Temporal's task queue; agentls by default")
_WORKER = (
    arg("--slots", type=_slots, help="the most runs at a time on this machine; 4 by default"),
    arg("--model", help="such as anthropic:claude-sonnet-5-5"),
    arg("--sandbox", choices=["auto", "external"], help="external: this already is a container"),
    arg("--config", metavar="DIR", help="load trusted configuration from here"),
)
_COMMON = (
    arg("--json", action="store_true", help="print JSON"),
    arg("--address", metavar="HOST:PORT", help="of Temporal; by default TEMPORAL_ADDRESS"),
    arg("--namespace", help="in Temporal; by default TEMPORAL_NAMESPACE"),
)


def _verdict(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--allow", action="store_true", help="say yes")
    add("--deny", nargs="?", const="", metavar="REASON", help="say no")
    add("--answer", metavar="TEXT", help="answer a question")


_ACTIONS: dict[str, tuple[str, str, list[Flags]]] = {
    "run": (
        "Start a job and follow it",
        "job.yaml",
        [arg("file", metavar="JOB.yaml"), _DETACH, _QUEUE, *_WORKER],
    ),
    "status": (
        "List the jobs, or the runs of one",
        "last",
        [_ANY_JOB, arg("--follow", action="store_true", help="until the job is over")],
    ),
    "logs": ("Print a run's conversation, as last saved", "last api", [_JOB, _RUN]),
    "cancel": ("Stop runs, and keep what they have done", "last", [_JOB, _RUNS]),
    "retry": (
        "Go on with the runs that did not succeed",
        "last --cost 80",
        [_JOB, _RUNS, _DETACH, arg("--cost", type=float, help="a new cap for the job, in dollars")],
    ),
    "approvals": (
        "List or answer what waits for a person",
        "last api --allow",
        [_ANY_JOB, _RUNS, _verdict],
    ),
    "pull": (
        "Bring a run's branch and conversation into this clone",
        "last api",
        [_JOB, _RUN, arg("--branch", help="the local branch; by default the run's")],
    ),
    "worker": ("Join this machine to a fleet", "--address temporal:7233", [_QUEUE, *_WORKER]),
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "examples:\n  agentls fleet run job.yaml\n  agentls fleet status last"
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    for name, (summary, example, flags) in _ACTIONS.items():
        action = actions.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  {parser.prog} {name} {example}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        for add_flags in (*flags, *_COMMON):
            add_flags(action)


def run(args: Namespace) -> int:
    if not (find_spec("temporalio") and find_spec("filelock")):
        raise AgentlsError("bad_config", "The fleet needs an extra: pip install 'agentls[fleet]'")
    from agentls.cli.fleet.actions import perform

    return asyncio.run(perform(args))
