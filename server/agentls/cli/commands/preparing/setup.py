"""`agentls setup`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.chat.first_run import report, set_up
from agentls.cli.chat.screen import ChatScreen, Questions
from agentls.cli.chat.surface import Surface
from agentls.cli.inputs import read_text
from agentls.cli.main import INTERRUPTED
from agentls.cli.session import Session, first_of
from agentls.system.terminal import is_terminal
from agentls_protocol import methods
from agentls_protocol.errors import AgentlsError


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Ask for a provider, a key and a model, try them with one small request, and save them\n"
        "for every client. With --provider and --model, nothing is asked."
    )
    parser.epilog = (
        "examples:\n  agentls setup\n"
        "  agentls setup --provider anthropic --model claude-sonnet-5-5 --key-stdin < key.txt"
    )
    add = parser.add_argument
    add("--provider", help="such as anthropic, or custom for any Chat Completions endpoint")
    add("--model", dest="chosen", metavar="MODEL", help="as the provider names it")
    add("--url", help="the provider's address")
    add("--key-stdin", action="store_true", help="read the key from stdin")
    add("--no-check", action="store_true", help="save without trying")
    add("--forget", metavar="VARIABLE", nargs="?", const="", help="delete a saved key, or list all")
    add("--standalone", action="store_true", help="work in this process, not in the shared daemon")
    parser.set_defaults(model=None, sandbox=None, config=None)


def run(args: Namespace) -> int:
    if args.forget is not None:
        return Session(args).run(_forget)
    if args.provider and args.chosen:
        return Session(args).run(_save)
    flagged = args.provider or args.chosen or args.url or args.key_stdin or args.no_check
    if flagged or not (is_terminal(0) and is_terminal(1)):
        message = "Give both --provider and --model, or no flag and a terminal."
        raise AgentlsError("invalid_params", message)
    return Session(args).run(_ask)


async def _ask(session: Session) -> int:
    session.err.say("Choose a model for the chat, your editors and your scripts.")
    surface = Surface()
    session.err = ChatScreen(surface)
    async with surface.shown():
        try:
            await first_of(set_up(session, Questions(surface)), surface.closed.wait())
        except EOFError:
            return INTERRUPTED
        return INTERRUPTED if surface.closed.is_set() else 0


async def _save(session: Session) -> None:
    args = session.args
    saved = await session.call(
        methods.SETUP_SAVE,
        provider=args.provider,
        model=args.chosen,
        url=args.url,
        key=read_text("-") if args.key_stdin else None,
        check=not args.no_check,
    )
    report(session, saved)


async def _forget(session: Session) -> None:
    if variable := session.args.forget:
        await session.call(methods.SETUP_FORGET, variable=variable)
    else:
        saved = (await session.call(methods.SETUP_PROVIDERS)).saved
        session.out.show([name] for name in saved)
        session.err.say("Name the one to forget." if saved else "No key is saved.")
