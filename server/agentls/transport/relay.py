"""Passes messages between a client's stdio and the shared daemon, and outlasts the daemon.

Each direction has a thread that blocks on its reader, so neither holds more than one message or
one read. Start-up time is mostly imports: keep them to what is here.
"""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import sys
import threading
import time

from agentls.transport.replay import Replay, error_reply
from agentls_protocol.errors import AgentlsError
from agentls_protocol.framing import (
    FrameDecoder,
    FramingError,
    LineDecoder,
    encode_frame,
    encode_line,
)
from agentls_protocol.local import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from agentls_protocol.wire import Json

READ_BYTES = 64 * 1024
PARTING_SECONDS = 5
MAX_RECONNECTS = 5
RECONNECT_WINDOW_SECONDS = 60
"""After more losses than that in this time, the relay waits for the client's next request."""


class Relay:
    def __init__(self, hello: Json, replay: Replay, source: int, sink: int) -> None:
        self._hello, self._replay, self._source, self._sink = hello, replay, source, sink
        self._encode = encode_line if replay.uses_lines else encode_frame
        self._daemon: socket.socket | None = None
        self._pump: threading.Thread | None = None
        self._losses: list[float] = []
        self._leaving = False
        # Taken in this order. `_remembering` is never held while waiting for a peer.
        self._sending = threading.Lock()
        self._remembering = threading.Lock()
        self._writing = threading.Lock()

    def run(self) -> int:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            self._read_client()
        except FramingError as error:
            self._to_client([error_reply(None, error)])
            raise
        finally:
            self._leave()
        return self._replay.exit_status

    def _read_client(self) -> None:
        decoder = LineDecoder() if self._replay.uses_lines else FrameDecoder()
        while data := self._read():
            for body in decoder.feed(data):
                self._from_client(body)
                if self._replay.finished:
                    return
            decoder.feed(b"")

    def _read(self) -> bytes:
        while True:
            try:
                return os.read(self._source, READ_BYTES)
            except BlockingIOError:  # Our parent chose the descriptor's mode.
                select.select([self._source], [], [])
            except OSError:
                return b""

    def _leave(self) -> None:
        """Let the daemon's last replies through."""
        self._leaving = True
        if (daemon := self._daemon) and self._pump:
            try:
                daemon.shutdown(socket.SHUT_WR)
            except OSError:
                return
            self._pump.join(PARTING_SECONDS)

    def _from_client(self, body: bytes) -> None:
        message = _parse(body)
        with self._sending:
            if self._daemon is None and self._replay.needs_daemon(message):
                try:
                    self._connect()
                except AgentlsError as error:
                    self._report(error)
                    with self._remembering:
                        replies = self._replay.refuse(message, error)
                    self._to_client(replies)
                    return
            with self._remembering:
                if self._daemon is None:
                    passed, replies = None, self._replay.answer_alone(message)
                else:
                    passed, replies = self._replay.from_client(message), []
            self._to_client(replies)
            if self._daemon and passed is not None:
                _send(self._daemon, [body if passed is message else _dump(passed)])

    def _connect(self) -> None:
        """Called with `_sending` held, so the client's messages wait for the replay."""
        daemon, decoder = connect(self._hello), FrameDecoder()
        try:
            while True:
                with self._remembering:
                    messages, must_wait = self._replay.restore()
                _send(daemon, map(_dump, messages))
                if not must_wait:
                    break
                while self._replay.awaits_daemon:
                    if not self._pass_on(daemon, decoder):
                        raise AgentlsError("disconnected", "The daemon left while reconnecting.")
        except AgentlsError:
            daemon.close()
            self._forget_daemon()
            raise
        self._daemon = daemon
        self._pump = threading.Thread(target=self._follow, args=(daemon, decoder), daemon=True)
        self._pump.start()

    def _follow(self, daemon: socket.socket, decoder: FrameDecoder) -> None:
        while self._pass_on(daemon, decoder):
            pass
        with self._sending:
            daemon.close()
            self._daemon = None
            if self._leaving or self._replay.finished:
                return
            stopped = self._replay.daemon_stopped or self._replay.parting
            self._forget_daemon()
            if stopped:
                return
            try:
                self._count_loss()
                self._connect()
            except AgentlsError as error:
                self._report(error)
                self._to_client(self._replay.announce(error))

    def _count_loss(self) -> None:
        now = time.monotonic()
        self._losses = [at for at in self._losses if at > now - RECONNECT_WINDOW_SECONDS] + [now]
        if len(self._losses) > MAX_RECONNECTS:
            raise AgentlsError(
                "disconnected", "The daemon keeps failing. `agentls daemon start` names its log."
            )

    def _forget_daemon(self) -> None:
        with self._remembering:
            messages = self._replay.daemon_lost()
        self._to_client(messages)

    def _pass_on(self, daemon: socket.socket, decoder: FrameDecoder) -> bool:
        """Hand the client what one read brings. False once the daemon is gone."""
        try:
            data = daemon.recv(READ_BYTES)
            bodies = decoder.feed(data)
        except (OSError, FramingError):
            return False
        passed: list[bytes] = []
        with self._remembering:
            for body in bodies:
                message = _parse(body)
                for each in self._replay.from_daemon(message):
                    passed.append(body if each is message else _dump(each))
        self._write(passed)
        return bool(data)

    def _to_client(self, messages: Iterable[Json]) -> None:
        self._write([_dump(message) for message in messages])

    def _write(self, bodies: list[bytes]) -> None:
        if not bodies:
            return
        rest = memoryview(b"".join(map(self._encode, bodies)))
        with self._writing:
            while rest:
                try:
                    rest = rest[os.write(self._sink, rest) :]
                except BlockingIOError:
                    select.select([], [self._sink], [])
                except OSError:  # Nobody reads any more, though stdin may stay open.
                    os._exit(self._replay.exit_status)

    def _report(self, error: AgentlsError) -> None:
        print(f"agentls: {error.message}", file=sys.stderr)


def _parse(body: bytes) -> Json:
    """Empty for what is not a JSON object, which is the daemon's to refuse."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _dump(message: Json) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


def _send(daemon: socket.socket, bodies: Iterable[bytes]) -> None:
    try:
        for body in bodies:
            daemon.sendall(encode_frame(body))
    except OSError:
        return  # The thread that reads sees the loss too, and mends it.
