"""`agentls trust`."""

import asyncio
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from agentls.cli.session import Session, daemon_runs
from agentls.cli.terminal.dialogue import Dialogue
from agentls.cli.terminal.opening import open_keyboard
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import one_line
from agentls.workspace.disk.paths import uri_to_path, workspace_key
from agentls_protocol import methods
from agentls_protocol.configuration import TrustStatus
from agentls_protocol.errors import AgentlsError

_STATES = {
    "no_config": "has no configuration of its own, so there is nothing to trust",
    "trusted": "is trusted",
    "untrusted": "is not trusted",
    "changed": "now asks for more than you trusted",
}


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Let a project's own configuration take effect. On a terminal, it first shows what\n"
        "the files ask for. A later change that widens what they may do needs trust again."
    )
    parser.epilog = "examples:\n  agentls trust\n  agentls trust --status ~/src/project"
    parser.add_argument("folder", metavar="DIR", nargs="?", default=".", help="in the project")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--status", action="store_true", help="only report; exit 1 if trust is lacking")
    add("--revoke", action="store_true", help="withdraw the trust")
    add("-y", "--yes", action="store_true", help="do not ask, even on a terminal")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--standalone", action="store_true", help="leave the shared daemon alone")
    parser.set_defaults(model=None, sandbox=None, config=None)


def run(args: Namespace) -> int:
    if not os.path.isdir(args.folder):
        raise AgentlsError("invalid_params", f"{args.folder} is not a folder.")
    session = Session(args, args.folder)
    # A running daemon must hear of it, to tell its editors. None is started just for this.
    if daemon_runs() and not args.standalone:
        return session.run(_through_daemon)
    return asyncio.run(_directly(session))


async def _through_daemon(session: Session) -> int:
    before = after = await session.call(methods.TRUST_STATUS)
    if (trusted := await _decide(session, before)) is not None:
        after = await session.call(methods.TRUST_SET, trusted=trusted, digest=before.digest)
    return _report(session, after)


async def _directly(session: Session) -> int:
    from agentls.config.loader import ConfigLoader
    from agentls.config.locations import locate

    locations = locate(os.environ)
    workspace = workspace_key(Path.resolve(session.client.roots[0]), locations.home)
    loader = ConfigLoader(locations, ())
    status = loader.load(workspace).trust
    if (trusted := await _decide(session, status)) is not None:
        status = loader.set_trust(workspace, trusted, status.digest)
    return _report(session, status)


async def _decide(session: Session, status: TrustStatus) -> bool | None:
    """None to leave it as it is."""
    args = session.args
    if args.revoke:
        return False
    if args.status or not status.asks:
        return None
    session.err.show([[(f"{uri_to_path(status.workspace)} asks for:", "bold")], *_asks(status)])
    if args.yes or not (keyboard := open_keyboard()):
        return True
    return await Dialogue(session.err, keyboard).confirm("Trust it?") or None


def _report(session: Session, status: TrustStatus) -> int:
    asks = _asks(status) if session.args.status else []
    session.report(status, [[f"{uri_to_path(status.workspace)} {_STATES[status.state]}."], *asks])
    return int(status.state in ("untrusted", "changed") and not session.args.revoke)


def _asks(status: TrustStatus) -> list[Line]:
    return [[("  - ", "dim"), one_line(ask, len(ask))] for ask in status.asks]
