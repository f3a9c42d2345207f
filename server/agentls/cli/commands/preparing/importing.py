"""`agentls import`, whose name no module can have."""

import asyncio
import os
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from agentls.cli.session import Session
from agentls.cli.terminal.dialogue import Dialogue
from agentls.cli.terminal.opening import open_keyboard
from agentls.cli.terminal.screen import Line
from agentls.config.disk import Disk
from agentls.config.fields import MAX_ITEMS
from agentls.config.foreign.importing import Offer, find_offers
from agentls.config.formats.document import printable
from agentls.config.formats.mcp_edit import add_server
from agentls.config.layer import read_layer
from agentls.config.locations import locate
from agentls.config.profile import McpServer, Rule
from agentls_protocol.errors import AgentlsError


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Show your MCP servers and permission rules in Claude Code, Codex, Copilot, Cursor and\n"
        "Gemini CLI, then copy them to your mcp.json and config.yaml. Their files stay as they are."
    )
    parser.epilog = "examples:\n  agentls import\n  agentls import --yes"
    parser.add_argument("-y", "--yes", action="store_true", help="copy without asking")
    parser.set_defaults(standalone=False, json=False)


def run(args: Namespace) -> int:
    return asyncio.run(_import(Session(args)))


async def _import(session: Session) -> int:
    locations = locate(os.environ)
    own = read_layer(Disk(), locations.config, "user")
    if errors := (document := own.settings_document).errors:
        raise AgentlsError("bad_config", document.explain(errors))
    offers = find_offers(locations.home, own.settings)
    session.out.show([line for offer in offers for line in _lines(offer)])
    servers = {name: server for offer in offers for name, server in offer.servers.items()}
    rules = [rule for offer in offers for rule in offer.rules]
    if len(rules) + len(own.settings.rules) > MAX_ITEMS:
        raise AgentlsError("too_large", f"config.yaml may have {MAX_ITEMS:,} rules in all.")
    if not (servers or rules):
        session.err.say("There is nothing new to copy.")
    elif await _is_wanted(session):
        _copy(locations.config, servers, rules)
        session.err.say(f"Copied to {locations.config}.")
    else:
        session.err.say("Nothing was copied. `agentls import --yes` copies these.")
    return 0


async def _is_wanted(session: Session) -> bool:
    if session.args.yes or not (keyboard := open_keyboard()):
        return bool(session.args.yes)
    return await Dialogue(session.err, keyboard).confirm("Copy these?")


def _copy(folder: Path, servers: dict[str, McpServer], rules: list[Rule]) -> None:
    """The rules first, so that no server runs without those that restrict it."""
    from agentls.config.formats.settings_edit import add_rules

    if rules:
        add_rules(folder, [_written(rule) for rule in rules])
    for name, server in servers.items():
        add_server(folder / "mcp.json", name, server.model_dump(mode="json", exclude_defaults=True))


def _written(rule: Rule) -> dict[str, str]:
    return rule.model_dump(exclude_none=True, exclude={"source"})


def _lines(offer: Offer) -> Iterator[Line]:
    file = offer.file
    if offer.servers or offer.rules or file.notes:
        yield [(printable(f"{file.place.tool}: {file.path}"), "bold")]
    for name, server in offer.servers.items():
        # A URL's query, and the values of variables and headers, are often keys.
        target = (server.url or "").partition("?")[0]
        target = target or shlex.join([server.command or "", *server.args])
        given = ", ".join([*server.env, *server.headers])
        yield ["  ", printable(f"server {name}: {target}{f' (with {given})' if given else ''}")]
    for rule in offer.rules:
        yield ["  ", printable(", ".join(f"{key}: {one}" for key, one in _written(rule).items()))]
    for note in file.notes:
        yield ["  ", (printable(note), "yellow")]
