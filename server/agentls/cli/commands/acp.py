"""`agentls acp`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.flags import add_connection_flags, hello_from
from agentls.cli.stdio import serve_stdio


def configure(parser: ArgumentParser) -> None:
    parser.description = "Speak the Agent Client Protocol on stdin and stdout, for an editor."
    parser.epilog = "example:\n  agentls acp --model anthropic:claude-sonnet-5-5"
    add_connection_flags(parser)


def run(args: Namespace) -> int:
    return serve_stdio(hello_from(args, "acp"), standalone=args.standalone)
