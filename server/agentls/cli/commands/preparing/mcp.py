"""`agentls mcp`."""

import os
import re
import threading
import webbrowser
from argparse import ArgumentParser
from pathlib import Path

from agentls.cli.actions import Actions, add_actions, arg
from agentls.cli.actions import run_action as run
from agentls.cli.session import Session
from agentls.cli.terminal.screen import Line
from agentls.config.locations import locate
from agentls_protocol import methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.mcp import McpServerInfo
from agentls_protocol.wire import Json

__all__ = ["configure", "run"]

actions = Actions()
NAME = arg("name", metavar="NAME", type=str.strip)
PROJECT = arg("--project", action="store_true", help="in the project's .mcp.json, not your own")
NONE = "No MCP servers. `agentls mcp add` adds one, and a project's need `agentls trust`."
_COLOURS = {"running": "green", "needs_login": "yellow", "failed": "red"}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n  agentls mcp add tracker https://tracker.example/mcp\n"
        "  agentls mcp login tracker\n  agentls mcp add notes -- notes-server --root ."
    )
    add_actions(parser, actions)


@actions.add("list", "Start each server, and show its state and its error", "--json")
async def list_servers(session: Session) -> int:
    found = await session.call(methods.MCP_LIST)
    session.report(found, [line for one in found.servers for line in _lines(one)], NONE)
    return int(any(one.error for one in found.servers))


@actions.add(
    "add",
    "Add a server by its URL, or by its command after `--`",
    "notes --env 'TOKEN=${NOTES_TOKEN}' -- notes-server --root .",
    NAME,
    arg("target", metavar="URL|COMMAND", nargs="+"),
    arg("-e", "--env", action="append", default=[], metavar="NAME=VALUE"),
    arg("-H", "--header", action="append", default=[], metavar="'NAME: VALUE'"),
    PROJECT,
)
async def add(session: Session) -> None:
    from pydantic import TypeAdapter

    from agentls.config.formats.mcp_edit import add_server
    from agentls.config.profile import Servers

    args = session.args
    first, *rest = args.target
    remote = re.match(r"https?://", first, re.IGNORECASE)
    if (rest or args.env) if remote else args.header:
        message = "A URL takes --header, and a command takes arguments and --env."
        raise AgentlsError("invalid_params", message)
    entry: Json = {"url": first} if remote else {"command": first, "args": rest}
    entry |= {"env": _pairs(args.env, "="), "headers": _pairs(args.header, ":")}
    entry = {key: value for key, value in entry.items() if value}
    TypeAdapter(Servers).validate_python({args.name: entry})
    add_server(path := await _file(session), args.name, entry)
    then = "`agentls trust` lets it run" if args.project else "`agentls mcp` tries it"
    session.err.say(f"Added {args.name} to {path}. {then}.")


@actions.add("remove", "Remove a server", "notes", NAME, PROJECT)
async def remove(session: Session) -> None:
    from agentls.config.formats.mcp_edit import remove_server

    name, path = session.args.name, await _file(session)
    if not remove_server(path, name):
        raise AgentlsError("not_found", f"{path} has no server `{name}`.")
    session.err.say(f"Removed {name} from {path}.")


@actions.add(
    "login",
    "Sign in to a server in the browser",
    "tracker",
    NAME,
    arg("--no-browser", action="store_true", help="only print the address"),
)
async def login(session: Session) -> int:
    url = (await session.call(methods.MCP_LOGIN, name=session.args.name)).url
    session.err.say(f"To sign in, open {url}")
    if not session.args.no_browser:  # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    info = await session.call(methods.MCP_AWAIT_LOGIN, name=session.args.name)
    session.report(info, _lines(info))
    return int(bool(info.error))


@actions.add("logout", "Revoke and forget a server's tokens", "tracker", NAME)
async def logout(session: Session) -> None:
    session.report(await session.call(methods.MCP_LOGOUT, name=session.args.name))


@actions.add(
    "resources",
    "List what `@` can attach to a prompt",
    "readme",
    arg("query", metavar="TEXT", nargs="?", default="", help="only those that hold this"),
)
async def resources(session: Session) -> None:
    found = await session.call(methods.MCP_RESOURCES, query=session.args.query)
    lines: list[Line] = [[(f"@{one.mention}", "cyan"), f"  {one.name}"] for one in found.resources]
    session.report(found, lines, "No resources.")


def _lines(one: McpServerInfo) -> list[Line]:
    where = f"{one.target}, profile {one.profile}" if one.profile else one.target
    state = one.state.replace("_", " "), _COLOURS[one.state]
    offered = f"tools: {one.tools}, prompts: {one.prompts}, resources: {one.resources}"
    return [[(one.name, "cyan"), f" ({where}) ", state], [f"  {one.error or offered}"]]


def _pairs(given: list[str], separator: str) -> dict[str, str]:
    if any(separator not in pair for pair in given):
        raise AgentlsError("invalid_params", f"Write NAME{separator}VALUE.")
    pairs = (pair.split(separator, 1) for pair in given)
    return {name.strip(): value.strip() for name, value in pairs}


async def _file(session: Session) -> Path:
    from agentls.workspace.disk.paths import uri_to_path

    if not session.args.project:
        return Path(session.args.config or locate(os.environ).config, "mcp.json")
    workspace = (await session.call(methods.TRUST_STATUS)).workspace
    return Path(uri_to_path(workspace) or workspace, ".mcp.json")
