"""The Linux tap: seccomp's user notification. It needs Linux 5.8, and no privilege."""

import sys

assert sys.platform == "linux"

import ctypes
import errno
import fcntl
import os
import re
import select
import socket
import struct
import subprocess
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from agentls.system.tap.syscalls import (
    LINKING,
    MACHINES,
    OPENAT2,
    WRITING,
    Place,
    Syscall,
    filter_code,
)
from agentls.system.tap.tap import Call

PROBE_SECONDS = 20
DYING_SECONDS = 0.5
MAX_LINKS = 40
PATH_MAX = 4096
# It runs outside the sandbox, and agentls may be installed in a root: no later edit must reach it.
_PYTHON = os.path.realpath(sys.executable)
_LAUNCHER = Path(__file__).with_name("launcher.py").read_text()
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_REQUEST, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_CONTINUE = _SYNC_WAKE_UP = _NOREPLACE = 1
_EXCHANGE = 2
_AT_FDCWD = -100
_OWN = re.compile(r"/proc/(?:thread-)?self/|/dev/(?=fd/)")


class SeccompTap:
    def __init__(self, *, programs: bool) -> None:
        self.ended = False
        self.restricted = False
        """Whether setuid programs lost their power."""
        self._machine = MACHINES[os.uname().machine]
        self._code = filter_code(self._machine, programs=programs)
        self._ours, self._theirs = socket.socketpair()
        self._listener: int | None = None
        self._poll = select.poll()
        self._poll.register(self._ours, select.POLLIN)
        self._waiting = 0
        self._deadline: float | None = None

    @property
    def fds(self) -> Sequence[int]:
        return [self._theirs.fileno()]

    def wrap(self, argv: Sequence[str]) -> Sequence[str]:
        words = [str(self._theirs.fileno()), str(self._machine.seccomp), self._code.hex()]
        return [_PYTHON, "-I", "-S", "-c", _LAUNCHER, *words, *argv]

    def next(self, seconds: float | None, wake: int | None = None) -> Call | None:
        if self._deadline:
            seconds = self._deadline - time.monotonic()
            if seconds <= 0:
                self.ended = True
                return None
        if wake is not None:
            self._poll.register(wake, select.POLLIN)
        ready = dict(self._poll.poll(seconds and seconds * 1000))
        if wake is not None:
            self._poll.unregister(wake)
        if self._listener in ready:
            if ready[self._listener] & select.POLLIN:
                return self._receive(self._listener)
            self.ended = True
        elif self._ours.fileno() in ready:
            self._read_channel()
        return None

    def answer(self, *, allow: bool) -> None:
        assert self._listener is not None
        verdict = (0, _CONTINUE) if allow else (-errno.EACCES, 0)
        try:
            fcntl.ioctl(
                self._listener, _SEND, bytearray(_RESPONSE.pack(self._waiting, 0, *verdict))
            )
        except FileNotFoundError:
            return  # A signal has ended the wait.

    def stop(self) -> None:
        with suppress(OSError):
            self._theirs.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """A process that is still there can change no file by its name from now on."""
        self._ours.close()
        self._theirs.close()
        if self._listener is not None:
            os.close(self._listener)

    def _read_channel(self) -> None:
        message, fds, _, _ = socket.recv_fds(self._ours, 1, 1)
        if fds:
            self._listener, self.restricted = fds[0], bool(message[0])
            os.set_inheritable(self._listener, False)
            self._poll.register(self._listener, select.POLLIN)
            with suppress(OSError):  # Linux 6.6 can switch between the two without a wait.
                fcntl.ioctl(self._listener, _SET_FLAGS, _SYNC_WAKE_UP)
        else:
            self._poll.unregister(self._ours)
            self._deadline = time.monotonic() + DYING_SECONDS
            self.ended = self._listener is None

    def _receive(self, listener: int) -> Call | None:
        request = bytearray(_REQUEST.size)
        try:
            fcntl.ioctl(listener, _RECEIVE, request)
        except (FileNotFoundError, InterruptedError):
            return None
        self._waiting, pid, _, number, _, _, *arguments = _REQUEST.unpack(request)
        try:
            if call := _decode(pid, self._machine.calls[number], arguments):
                return call
        except _Unreadable:
            return Call("unknown")
        except (OSError, OverflowError):
            pass  # The path leads nowhere, as the call will find too.
        self.answer(allow=True)
        return None


class _Unreadable(Exception):
    """The process has forbidden others to look into it, as keepers of keys do."""


def _decode(pid: int, syscall: Syscall, arguments: Sequence[int]) -> Call | None:
    try:
        memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    except PermissionError:
        raise _Unreadable from None

    def path_at(place: Place, follow: bool) -> str:
        folder, name = place
        text = b"" if name is None else os.pread(memory, PATH_MAX, arguments[name])
        descriptor = _AT_FDCWD if folder is None else ctypes.c_int(arguments[folder]).value
        return _resolve(pid, descriptor, os.fsdecode(text[: text.find(0)]), follow)

    try:
        kind, flags = syscall.kind, arguments[syscall.flags] if syscall.flags else 0
        if syscall.source:
            paths = path_at(syscall.path, False), path_at(syscall.source, False)
            return Call("swap" if flags & _EXCHANGE else kind, *paths, not flags & _NOREPLACE)
        if kind != "open":
            path = path_at(syscall.path, kind not in ("create", "remove"))
            return Call(kind, path, "", kind != "create", kind == "create", syscall in LINKING)
        if syscall is OPENAT2:
            flags = int.from_bytes(os.pread(memory, 8, flags), sys.byteorder)
        elif not syscall.flags:
            flags = os.O_CREAT | os.O_WRONLY
        if not flags & WRITING or flags & os.O_DIRECTORY:
            return None
        creates = bool(flags & os.O_CREAT)
        only_new = creates and bool(flags & os.O_EXCL)
        path = path_at(syscall.path, not (only_new or flags & os.O_NOFOLLOW))
        if not flags & os.O_ACCMODE:  # As `flock` opens: no write can follow.
            kind, only_new = ("truncate", only_new) if flags & os.O_TRUNC else ("create", True)
        return Call(kind, path, "", not only_new, creates)
    finally:
        os.close(memory)


def _resolve(pid: int, descriptor: int, name: str, follow: bool) -> str:
    """Through /proc, so that the process's own mounts count."""
    start = base = f"/proc/{pid}/cwd" if descriptor == _AT_FDCWD else f"/proc/{pid}/fd/{descriptor}"
    if not name:
        return os.readlink(base)
    for _ in range(MAX_LINKS):
        if name[0] != "/":
            reached = f"{base}/{name}"
        elif own := _OWN.match(name):
            reached = f"/proc/{pid}/{name[own.end() :]}"
        else:
            reached = f"/proc/{pid}/root{name}"
        folder, _, last = reached.rstrip("/").rpartition("/")
        if last in (".", ".."):
            return _real(reached)
        if not (follow and os.path.islink(reached)):
            return (
                f"{(os.readlink(start) if folder == start else _real(folder)).rstrip('/')}/{last}"
            )
        base, name = folder, os.readlink(reached)
    raise OSError(errno.ELOOP, name)


def _real(folder: str) -> str:
    descriptor = os.open(folder, os.O_PATH)
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def probe() -> bool | None:
    """Blocking. None if no tap works here, and otherwise whether one disarms setuid programs."""
    if os.uname().machine not in MACHINES:
        return None
    with closing(tap := SeccompTap(programs=False)):
        argv, null = tap.wrap(["/bin/sh", "-c", ": > /dev/null"]), subprocess.DEVNULL
        trial = subprocess.Popen(
            argv, env={}, stdin=null, stdout=null, stderr=null, pass_fds=tap.fds
        )
        seen, deadline = [], time.monotonic() + PROBE_SECONDS
        while trial.poll() is None and time.monotonic() < deadline:
            if call := tap.next(0.002):
                seen.append(call.path)
                tap.answer(allow=True)
        trial.kill()
        return tap.restricted if trial.wait() == 0 and "/dev/null" in seen else None
