"""`agentls models`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.actions import add_common_flags
from agentls.cli.session import Session, daemon_runs
from agentls.cli.terminal.screen import Line
from agentls_protocol import methods

NONE = "No provider is set up. Set its key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY."


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "List the models that your configuration names, and those of each provider whose key\n"
        "or address is set. The exit status is 1 if a provider could not be asked."
    )
    parser.epilog = "examples:\n  agentls models\n  agentls models sonnet"
    parser.add_argument("text", nargs="?", default="", help="only the names that hold this")
    add_common_flags(parser)


def run(args: Namespace) -> int:
    args.standalone = args.standalone or not daemon_runs()  # A look leaves nothing running.
    return Session(args).run(_list)


async def _list(session: Session) -> int:
    found, text = await session.call(methods.MODEL_LIST), session.args.text.strip().lower()
    empty = "No model matches." if found.models or found.problems else NONE
    found.models = [model for model in found.models if text in model.name.lower()]
    rows: list[Line] = [
        [
            f"{model.context_window:,}" if model.context_window else "",
            (model.name, "bold" if model.configured else ""),
        ]
        for model in found.models
    ]
    session.report_table(found, ("CONTEXT", "MODEL"), rows, empty, ("CONTEXT",))
    for problem in found.problems:
        session.err.warn(problem)
    return int(bool(found.problems))
