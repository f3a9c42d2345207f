"""Making, naming, configuring and removing agents."""

import os
from pathlib import Path

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.inputs import json_or_text, words
from agentls.cli.session import Session
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import compact_json, counted
from agentls.cli.turn.flags import (
    add_mode_flag,
    add_option_flags,
    add_recipe_flags,
    choice,
    options_from,
    recipe_from,
)
from agentls_protocol import methods
from agentls_protocol.agents import Options
from agentls_protocol.errors import AgentlsError

actions = Actions()
SCOPES = ("turn", "agent", "workspace")


@actions.add(
    "create",
    "Make an agent without prompting it, and print its id",
    "--profile code --id parser",
    add_recipe_flags,
    add_mode_flag,
    arg("--id", help="the new agent's id"),
    arg("--name", type=words),
    arg("--draft", action="store_true", help="work on a private view, to be merged later"),
)
async def create(session: Session) -> None:
    args = session.args
    recipe, options = await recipe_from(session), Options(mode=args.mode) if args.mode else None
    created = await session.call(methods.AGENT_CREATE, agent_id=args.id, options=options, **recipe)
    session.report(created, [[created.agent_id]])


@actions.add(
    "rename", "Name an agent", "last 'Parser work'", AGENT, arg("name", metavar="NAME", type=words)
)
async def rename(session: Session) -> None:
    agent = await session.agent()
    session.report(await agent.call(methods.AGENT_RENAME, name=session.args.name.strip()))


@actions.add("archive", "Hide an agent from lists", "last", AGENT)
@actions.add("unarchive", "Bring an archived agent back", "'Parser work'", AGENT)
async def archive(session: Session) -> None:
    archived = session.args.action.name == "archive"
    session.report(await (await session.agent()).call(methods.AGENT_ARCHIVE, archived=archived))


@actions.add(
    "delete",
    "Delete an idle agent for good, with its descendants, drafts and undo records",
    "ID",
    arg("agent", metavar="ID", help="its whole id"),
)
async def delete(session: Session) -> None:
    session.report(await session.call(methods.AGENT_DELETE, agent_id=session.args.agent.strip()))


@actions.add(
    "adopt",
    "Bring here the agents of a folder that was renamed or moved",
    "~/old-name",
    arg("folder", metavar="FOLDER", type=os.path.realpath, help="its old path"),
)
async def adopt(session: Session) -> None:
    adopted = await session.call(methods.WORKSPACE_ADOPT, source=Path(session.args.folder).as_uri())
    session.report(adopted, [[f"Adopted {counted(adopted.agents, 'agent')}."]])


@actions.add(
    "configure",
    "Change an agent's options from its next request on, and print them",
    "last --model openai:gpt-6.1-sol --effort high --max-cost 2",
    AGENT,
    arg(
        "--reset",
        metavar="OPTION",
        type=choice,
        choices=list(Options.model_fields),
        action="append",
        default=[],
        help="go back to the profile's value, such as for `model` or `limits`; repeatable",
    ),
    arg("--policy", type=choice, choices=["read_only", "workspace_only"], help="replace its own"),
    lambda parser: add_option_flags(parser, "options"),
)
async def configure(session: Session) -> None:
    agent = await session.agent()
    if session.args.policy:
        await agent.call(methods.AGENT_CONFIGURE, policy=session.args.policy)
    if fields := dict.fromkeys(session.args.reset) | options_from(session.args):
        options = await agent.configure(Options.model_validate(fields))
    else:
        options = (await agent.snapshot(1)).options
    given = options.model_dump(by_alias=False, exclude_defaults=True)
    lines: list[Line] = [[(name, "bold"), f" {compact_json(v)}"] for name, v in given.items()]
    session.report(options, lines, "It follows its profile in everything.")


@actions.add(
    "state",
    "Read or write an agent's key-value state",
    "last ticket 42 --scope workspace",
    AGENT,
    arg("key", metavar="KEY", nargs="?", type=words),
    arg("value", metavar="VALUE", nargs="?", help="JSON, or else text; null removes the key"),
    arg("--scope", choices=SCOPES, help="by default `agent` to write, and the narrowest to read"),
)
async def state(session: Session) -> None:
    agent, args = await session.agent(), session.args
    if args.value is not None:
        return await agent.set_state(args.key, json_or_text(args.value), args.scope or "agent")
    stored = await agent.state()
    entries = [
        (scope, key, value)
        for scope in ([args.scope] if args.scope else SCOPES)
        for key, value in getattr(stored, scope).items()
        if args.key in (None, key)
    ]
    if args.key is None:
        rows: list[Line] = [[scope, (key, "cyan"), compact_json(v)] for scope, key, v in entries]
        return session.report_table(stored, ("SCOPE", "KEY", "VALUE"), rows, "The state is empty.")
    if not entries:
        raise AgentlsError("not_found", f"The state has no key `{args.key}`.")
    return session.print_json(entries[0][2])
