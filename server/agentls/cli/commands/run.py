"""`agentls run`."""

from argparse import ArgumentParser, Namespace
from functools import partial

from agentls.cli.flags import add_connection_flags
from agentls.cli.inputs import parse_object, read_text, words
from agentls.cli.session import Session
from agentls.cli.turn import flags
from agentls.cli.turn.driver import Driver
from agentls.cli.turn.findings import print_findings
from agentls.cli.turn.piped import piped_input
from agentls_client import Agent
from agentls_protocol.agents import Options
from agentls_protocol.content import Content, TextBlock, inert
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Limits
from agentls_protocol.wire import Json

EPILOG = """\
examples:
  agentls run "What does this project do?"
  agentls run --policy workspace-only "Fix the failing test"
  agentls run --mode auto "Fix the failing test, and commit"
  pytest 2>&1 | agentls run --stdin "Why does this fail?"
  agentls run --resume last "Now add a test for it"
  agentls run --profile review --base origin/main --format sarif --fail-on error

exit status:
  0 done, 1 failed, 2 bad usage or configuration, 3 done but an approval was refused with
  nobody to ask, 4 a limit ended it, 130 interrupted"""


def configure(parser: ArgumentParser) -> None:
    parser.description = "Run one turn in the current folder. The answer alone goes to stdout."
    parser.usage = "%(prog)s [options] [PROMPT]"
    parser.epilog = EPILOG
    add = parser.add_argument
    add("prompt", metavar="PROMPT", nargs="*", type=words, help="`-` reads it from stdin")
    flags.add_recipe_flags(parser)
    add("--resume", metavar="AGENT", help="continue this agent; with no prompt, its last turn")
    add("--name", type=words, help="name the new agent")
    add("--draft", action="store_true", help="work on a private view, to be merged later")
    add("--json", action="store_true", help="print one event a line")
    add("--output-schema", metavar="FILE", help="answer in JSON that meets this JSON Schema")
    add_connection_flags(parser)
    add = parser.add_argument_group("adding to the prompt").add_argument
    add("--stdin", action="store_true", help="add the piped text")
    add(
        "-a",
        "--attach",
        metavar="WHAT",
        action="append",
        default=[],
        help="a file, FILE:FIRST-LAST, an image, a PDF or a URL; repeatable",
    )
    add("--changes", action="store_true", help="add the uncommitted changes")
    add("--base", metavar="REF", help="add the changes since the branch left this one")
    flags.add_progress_flags(parser)
    flags.add_option_flags(parser, "options for this turn")


def run(args: Namespace) -> int:
    if args.resume is not None and not args.resume.strip():
        raise _misuse("--resume needs an agent.")
    if args.json and args.format:
        raise _misuse("--json and --format both want stdout. Give one of them.")
    if args.resume and (args.draft or args.name):
        raise _misuse("--draft and --name are for a new agent, not for --resume.")
    session = Session(args, owns_turns=True)
    schema = None
    if args.output_schema is not None:
        schema = parse_object(read_text(args.output_schema), args.output_schema)
    content = _content(session)
    if content is None:
        session.err.say("There are no changes.")
        print_findings(session, [], args.format or "text")
        return 0
    if not content and not args.resume:
        _mention_unread_pipe(session, even_idle=False)
        raise _misuse('The prompt is empty. Try: agentls run "What does this project do?"')
    if not content and (schema is not None or flags.options_from(args)):
        raise _misuse("Options need a prompt. `agentls agents configure` changes an agent's own.")
    status = session.run(partial(_run_turn, content=content, schema=schema))
    # Last, since scripts take the agent's id from the first line of stderr.
    _mention_unread_pipe(session, even_idle=not (status or args.quiet))
    return status


def _mention_unread_pipe(session: Session, *, even_idle: bool) -> None:
    args = session.args
    if args.stdin or args.prompt == ["-"] or "-" in (args.output_schema, *args.attach):
        return
    if (piped := piped_input()) == "waiting" or (piped and even_idle):
        session.err.warn("Piped text was not read. Add --stdin to send it with the prompt.")


def _content(session: Session) -> Content | None:
    """None when changes were asked for and there are none."""
    args = session.args
    parts = [] if args.prompt == ["-"] else [" ".join(args.prompt)]
    if args.stdin or args.prompt == ["-"]:
        piped = read_text("-")
        parts.append(inert(piped) if any(parts) else piped)
    parts = [part for part in parts if part.strip()]
    bare_review = flags.choice(args.profile or "") == "review" and not (parts or args.attach)
    if args.changes or args.base or (bare_review and not args.resume):
        from agentls.cli.turn.changes import describe_changes

        if not (changes := describe_changes(args.base, args.config, args.profile, session.err)):
            return None
        parts = [*(parts or ["Review these changes."]), inert(changes)]
    text = "\n\n".join(parts)
    if not args.attach:
        return text
    from agentls.cli.turn.attachments import attachment

    return [*([TextBlock(text=text)] if text else []), *map(attachment, args.attach)]


async def _run_turn(session: Session, content: Content, schema: Json | None) -> int:
    args = session.args
    fields = flags.options_from(args)
    folders = fields.pop("add_dirs", None)
    options = Options.model_validate(fields)
    if args.resume:
        agent = await _resumed(session)
        if folders:
            earlier = (await agent.snapshot(1)).options.add_dirs or []
            await agent.configure(Options(add_dirs=[*earlier, *folders]))
    else:
        limits = Limits(agent=options.limits.agent) if options.limits else None
        lasting = Options(limits=limits, add_dirs=folders, mode=options.mode)
        agent = await session.client.create(**await flags.recipe_from(session), options=lasting)
    stdin_taken = args.stdin or args.prompt == ["-"]
    driver = Driver(session, agent, stdin_taken=stdin_taken, structured=schema is not None)
    if not content:
        return await driver.resume()
    if args.resume:
        await agent.descendants()
    turn = agent.prompt(content, options=options, output_schema=schema, team=True)
    try:
        return await driver.follow(turn)
    except AgentlsError as error:
        # A refused prompt would leave an empty agent, which `last` would then name.
        if not args.resume and error.kind != "disconnected" and not driver.began:
            await agent.delete()
        raise


async def _resumed(session: Session) -> Agent:
    args = session.args
    agent = await session.agent(args.resume)
    if args.policy == "workspace_only" and (await agent.info()).policy == "read_only":
        await agent.allow_changes()
    info = await agent.info()
    for flag, given, own in (
        ("policy", args.policy, info.policy),
        ("profile", args.profile, info.profile),
    ):
        if given and flags.choice(given) != flags.choice(own):
            raise _misuse(f"An agent keeps its {flag}, and this one has {own}. Leave out --{flag}.")
    if args.mode and info.status == "idle":  # A busy agent refuses the prompt anyway.
        await agent.set_mode(args.mode)
    return agent


def _misuse(message: str) -> AgentlsError:
    return AgentlsError("invalid_params", message)
