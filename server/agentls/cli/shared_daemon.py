"""The shared daemon's process, as `agentls_protocol.local` starts it."""

import json
import logging
import os
import sys
import time

from agentls.cli.collector import paused_collector
from agentls_protocol.address import socket_path
from agentls_protocol.errors import AgentlsError
from agentls_protocol.system import detach, dial, lock, make_private

PREDECESSOR_SECONDS = 30


def main() -> None:
    # The starter must not be our parent: editors end a server's whole process tree.
    detach()
    try:
        if not _become_the_daemon(socket_path(os.environ)):
            _report({})
            return
        with paused_collector():
            from agentls.cli.lifetime import run_and_exit

        run_and_exit(_serve())
    except AgentlsError as error:
        _report({"kind": error.kind, "message": error.message})
        os._exit(1)


def _become_the_daemon(path: str) -> bool:
    """Take the lock that makes any socket at `path` stale. False if another daemon serves."""
    make_private(os.path.dirname(path))
    # Never closed: the kernel releases it however we end.
    held = os.open(
        os.path.join(os.path.dirname(path), "daemon.lock"), os.O_RDWR | os.O_CREAT, 0o600
    )
    deadline = time.monotonic() + PREDECESSOR_SECONDS
    while time.monotonic() < deadline:
        try:
            lock(held, wait=False)
        except BlockingIOError:
            if dial(path):
                return False
            time.sleep(0.02)
        else:
            os.ftruncate(held, 0)
            os.write(held, b"%d" % os.getpid())
            return True
    holder = os.read(held, 20).decode()
    raise AgentlsError("conflict", f"An earlier daemon (pid {holder}) neither listens nor ends.")


async def _serve() -> int:
    import signal

    from agentls.cli.front_ends import FrontEnds
    from agentls.cli.lifetime import running_daemon
    from agentls.config.loader import load_user_settings
    from agentls.config.locations import locate
    from agentls.system import signals
    from agentls.transport.listener import Listener
    from agentls.transport.logs import logging_to_file
    from agentls_protocol import __version__

    logger = logging.getLogger("agentls")
    locations = locate(os.environ)
    with logging_to_file(locations) as log:
        settings = load_user_settings(locations)
        try:
            async with running_daemon(locations, standalone=False) as daemon:
                listener = Listener(daemon, locations, FrontEnds(daemon).serve)
                signals.handle((signal.SIGINT, signal.SIGTERM), lambda _: listener.stop())
                async with listener.listening(settings.daemon.websocket):
                    logger.info("agentls %s listens on %s", __version__, listener.address)
                    _report({})
                    log.take_output()
                    await listener.until_done(settings.daemon.idle_timeout)
        except AgentlsError as error:
            logger.error("%s", error.message)
            raise
        except Exception:
            logger.exception("The daemon failed")
            raise
        logger.info("Stopped")
    return 0


def _report(outcome: dict[str, str]) -> None:
    try:
        os.write(sys.stdout.fileno(), f"\n{json.dumps(outcome)}\n".encode())
    except OSError:
        logging.getLogger("agentls").info("The client that started us has left")


if __name__ == "__main__":
    main()
