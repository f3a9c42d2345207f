"""`agentls serve`."""

from argparse import SUPPRESS, ArgumentParser, Namespace

from agentls.cli.flags import add_connection_flags, hello_from
from agentls.cli.stdio import serve_stdio


def configure(parser: ArgumentParser) -> None:
    parser.description = "Speak JSON-RPC with LSP framing on stdin and stdout, for an editor."
    parser.epilog = "example:\n  agentls serve --model anthropic:claude-sonnet-5-5"
    add_connection_flags(parser)
    parser.add_argument("--stdio", action="store_true", help="accepted, as editors pass it")
    parser.add_argument("--clientProcessId", help=SUPPRESS)  # LSP lets an editor pass it.


def run(args: Namespace) -> int:
    return serve_stdio(hello_from(args), standalone=args.standalone)
