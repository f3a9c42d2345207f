"""Declares a command's sub-commands beside the functions that carry them out."""

from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from agentls.cli.flags import add_connection_flags
from agentls.cli.session import Session

Handler = Callable[[Session], Awaitable[int | None]]
Flags = Callable[[ArgumentParser], object]


def arg(*names: str, **options: Any) -> Flags:
    return lambda parser: parser.add_argument(*names, **options)


AGENT = arg("agent", metavar="AGENT", help="its id, the start of its id, its name, or `last`")


class Action(NamedTuple):
    name: str
    summary: str
    example: str
    flags: Sequence[Flags]
    handler: Handler
    owns_turns: bool


class Actions(list[Action]):
    def add(
        self, name: str, summary: str, example: str, *flags: Flags, owns_turns: bool = False
    ) -> Callable[[Handler], Handler]:
        """`example` holds the arguments after `name`."""
        index = len(self)  # Stacked decorators run from the bottom up.

        def register(handler: Handler) -> Handler:
            self.insert(index, Action(name, summary, example, flags, handler, owns_turns))
            return handler

        return register


def add_common_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_connection_flags(parser)


def add_actions(parser: ArgumentParser, actions: Sequence[Action], *, default: bool = True) -> None:
    """With `default`, the first action is what the bare command does."""
    add_common_flags(parser)
    if default:
        for add_flags in actions[0].flags:
            add_flags(parser)
        parser.set_defaults(action=actions[0])
    # Without defaults of their own, these leave in force what was given before the action.
    common = ArgumentParser(add_help=False, argument_default=SUPPRESS)
    add_common_flags(common)
    commands = parser.add_subparsers(title="actions", metavar="ACTION", required=not default)
    for action in actions:
        command = commands.add_parser(
            action.name,
            help=action.summary,
            description=action.summary,
            epilog=f"example:\n  {parser.prog} {action.name} {action.example}",
            formatter_class=RawDescriptionHelpFormatter,
            parents=[common],
        )
        if default and action is actions[0]:
            command.argument_default = SUPPRESS
        for add_flags in action.flags:
            add_flags(command)
        command.set_defaults(action=action)


def run_action(args: Namespace) -> int:
    return Session(args, owns_turns=args.action.owns_turns).run(args.action.handler)
