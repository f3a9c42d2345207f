"""`agentls prompt`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.actions import add_common_flags
from agentls.cli.session import Session
from agentls.cli.terminal.text import compact_json, counted
from agentls.cli.turn.flags import add_mode_flag, add_recipe_flags
from agentls_protocol import methods


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Print the system prompt and the tools that a new agent would send from this folder, by "
        "default for the profile `code`. No model is asked."
    )
    parser.epilog = "examples:\n  agentls prompt\n  agentls prompt --profile review --json"
    add_recipe_flags(parser)
    add_mode_flag(parser)
    add_common_flags(parser)


def run(args: Namespace) -> int:
    return Session(args).run(_print)


async def _print(session: Session) -> None:
    args = session.args
    preview = await session.call(
        methods.PROFILE_PROMPT,
        profile=args.profile or (None if args.policy else "code"),
        policy=args.policy,
        options={"mode": args.mode} if args.mode else None,
    )
    if args.json:
        session.report(preview)
        return
    tools = [f"{t.name}: {t.description}\n  {compact_json(t.parameters)}" for t in preview.tools]
    heading = f"--- {counted(len(tools), 'tool')} ---"
    session.print_exact("\n\n".join([preview.instructions, heading, *tools]) + "\n")
