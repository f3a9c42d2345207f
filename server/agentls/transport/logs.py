"""Logging. A thread does the writing, so a full pipe or a slow disk cannot hold the loop."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from io import TextIOWrapper
from logging.handlers import QueueHandler, RotatingFileHandler
from pathlib import Path

from agentls.config.locations import Locations
from agentls.system.files import set_permissions
from agentls_protocol.errors import AgentlsError

MAX_LOG_BYTES = 2 * 1024 * 1024
OLD_LOGS = 3
MAX_WAITING_RECORDS = 10_000
FLUSH_SECONDS = 1
_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"


class LogFile(RotatingFileHandler):
    _has_output = False

    def take_output(self) -> None:
        """Point stdout and stderr at the log, which then also gets a native library's crash."""
        self._has_output = True
        with self.lock or nullcontext():
            self._redirect(self.stream)

    def doRollover(self) -> None:
        with open(os.devnull, "w") as nowhere:  # Not every system renames a file that is open.
            self._redirect(nowhere)
        super().doRollover()

    def _open(self) -> TextIOWrapper:
        stream = super()._open()
        set_permissions(stream.fileno(), 0o600)
        self._redirect(stream)
        return stream

    def _redirect(self, stream: TextIOWrapper | None) -> None:
        if self._has_output and stream:
            os.dup2(stream.fileno(), 1)
            os.dup2(stream.fileno(), 2)


class _Waiting(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


def log_path(locations: Locations) -> Path:
    return locations.state / "daemon.log"


@contextmanager
def logging_to_file(locations: Locations) -> Iterator[LogFile]:
    path = log_path(locations)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        log = LogFile(path, "a", MAX_LOG_BYTES, OLD_LOGS, "utf-8", errors="backslashreplace")
    except OSError as error:
        raise AgentlsError("storage", f"Cannot write {path}: {error.strerror}.") from None
    with _logging_to(log, "info"):
        yield log


def logging_to_stderr(default_level: str) -> AbstractContextManager[None]:
    return _logging_to(logging.StreamHandler(sys.stderr), default_level)


@contextmanager
def _logging_to(target: logging.Handler, default_level: str) -> Iterator[None]:
    levels = logging.getLevelNamesMapping()
    chosen = os.environ.get("AGENTLS_LOG", "").strip().upper()
    level = levels.get(chosen) or levels[default_level.upper()]
    records: queue.Queue[logging.LogRecord | None] = queue.Queue(MAX_WAITING_RECORDS)

    def write() -> None:
        while record := records.get():
            target.handle(record)

    target.setFormatter(logging.Formatter(_FORMAT))
    writer = threading.Thread(target=write, name="log", daemon=True)
    writer.start()
    handler = _Waiting(records)
    root = logging.getLogger()
    root.addHandler(handler)
    # Below warnings, libraries log whole messages and headers, keys and tokens among them.
    root.setLevel(max(level, logging.WARNING))
    logging.getLogger("agentls").setLevel(level)
    try:
        yield
    finally:
        root.removeHandler(handler)
        with suppress(queue.Full):
            records.put_nowait(None)
        writer.join(FLUSH_SECONDS)
