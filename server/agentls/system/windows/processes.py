"""Ending a process's whole tree through a Job Object, which also ends when the daemon dies."""

import sys

assert sys.platform == "win32"

import ctypes
import errno
import os
import subprocess
from collections.abc import Mapping, Sequence
from ctypes import byref, wintypes
from pathlib import Path
from typing import Any

from agentls_protocol.system.win32 import close_handle, function, held

_RUNNABLE = (".com", ".exe", ".bat", ".cmd")
_SUSPENDED, _EXTENDED_LIMITS, _KILL_ON_CLOSE = 4, 9, 0x2000
_SET_QUOTA_AND_TERMINATE, _SUSPEND_RESUME, _ALL_THREADS = 0x101, 2, 4
_KILLED = 137

_create_job = function("kernel32", "CreateJobObjectW", "ps>p")
_set_limits = function("kernel32", "SetInformationJobObject", "pupu>u")
_assign = function("kernel32", "AssignProcessToJobObject", "pp>u")
_terminate = function("kernel32", "TerminateJobObject", "pu>u", checked=False)
_open_process = function("kernel32", "OpenProcess", "uuu>p")
_open_thread = function("kernel32", "OpenThread", "uuu>p")
_resume = function("kernel32", "ResumeThread", "p>u", checked=False)
_snapshot = function("kernel32", "CreateToolhelp32Snapshot", "uu>p")
_first_thread = function("kernel32", "Thread32First", "pp>u", checked=False)
_next_thread = function("kernel32", "Thread32Next", "pp>u", checked=False)


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _Thread(ctypes.Structure):
    """THREADENTRY32."""

    _fields_ = (
        ("size", wintypes.DWORD),
        ("usage", wintypes.DWORD),
        ("id", wintypes.DWORD),
        ("process", wintypes.DWORD),
        ("rest", wintypes.DWORD * 3),
    )


def find_program(name: str, path: str | None) -> str | None:
    """Unlike `shutil.which`, never in the working folder, which a project may have filled."""
    folders = (os.environ.get("PATH", "") if path is None else path).split(os.pathsep)
    suffixes = ("",) if name.lower().endswith(_RUNNABLE) else _RUNNABLE
    places = [""] if os.path.dirname(name) else filter(os.path.isabs, folders)
    found = (os.path.join(place, name + suffix) for place in places for suffix in suffixes)
    return next(filter(os.path.isfile, found), None)


class Leash:
    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        pass_fds: Sequence[int],
        contained: bool,
    ) -> None:
        name = str(cwd / argv[0]) if os.path.dirname(argv[0]) else argv[0]
        if not (program := find_program(name, env.get("PATH", ""))):
            raise FileNotFoundError(errno.ENOENT, "No such program", argv[0])
        self.argv: Sequence[str] = [program, *argv[1:]]
        # It starts asleep, so that it can have no child before it is in the job.
        self.options: dict[str, Any] = {"creationflags": _SUSPENDED | subprocess.CREATE_NO_WINDOW}
        self._job: int | None = _create_job(None, None)
        limits = _Limits(flags=_KILL_ON_CLOSE)
        _set_limits(self._job, _EXTENDED_LIMITS, byref(limits), ctypes.sizeof(limits))

    def attach(self, pid: int) -> None:
        with held(_open_process(_SET_QUOTA_AND_TERMINATE, False, pid)) as process:
            _assign(self._job, process)
        thread = _Thread(ctypes.sizeof(_Thread))
        with held(_snapshot(_ALL_THREADS, 0)) as threads:
            more = _first_thread(threads, byref(thread))
            while more:
                if thread.process == pid:
                    with held(_open_thread(_SUSPEND_RESUME, False, thread.id)) as handle:
                        _resume(handle)
                more = _next_thread(threads, byref(thread))

    def pull(self) -> None:
        self.close()

    def close(self) -> None:
        if self._job is not None:
            _terminate(self._job, _KILLED)
            close_handle(self._job)
            self._job = None
