"""Linux's calls that change a file by its name, and the seccomp filter that stops at them."""

import errno
import os
import struct
from typing import NamedTuple

from agentls.system.tap.tap import Kind

Place = tuple[int | None, int | None]
"""Which arguments hold a folder's descriptor and a name. With no name, it is the file's own."""


class Syscall(NamedTuple):
    x86_64: int
    aarch64: int | None
    kind: Kind
    path: Place
    source: Place | None = None
    flags: int | None = None
    """Which argument holds them."""


SYSCALLS = {
    "open": Syscall(2, None, "open", (None, 0), flags=1),
    "creat": Syscall(85, None, "open", (None, 0)),
    "openat": Syscall(257, 56, "open", (0, 1), flags=2),
    "openat2": Syscall(437, 437, "open", (0, 1), flags=2),
    "truncate": Syscall(76, 45, "truncate", (None, 0)),
    "rename": Syscall(82, None, "move", (None, 1), (None, 0)),
    "renameat": Syscall(264, 38, "move", (2, 3), (0, 1)),
    "renameat2": Syscall(316, 276, "move", (2, 3), (0, 1), flags=4),
    "unlink": Syscall(87, None, "remove", (None, 0)),
    "unlinkat": Syscall(263, 35, "remove", (0, 1)),
    "rmdir": Syscall(84, None, "remove", (None, 0)),
    "mkdir": Syscall(83, None, "create", (None, 0)),
    "mkdirat": Syscall(258, 34, "create", (0, 1)),
    "mknod": Syscall(133, None, "create", (None, 0)),
    "mknodat": Syscall(259, 33, "create", (0, 1)),
    "link": Syscall(86, None, "create", (None, 1)),
    "linkat": Syscall(265, 37, "create", (2, 3)),
    "symlink": Syscall(88, None, "create", (None, 1)),
    "symlinkat": Syscall(266, 36, "create", (1, 2)),
    "chmod": Syscall(90, None, "alter", (None, 0)),
    "fchmod": Syscall(91, 52, "alter", (0, None)),
    "fchmodat": Syscall(268, 53, "alter", (0, 1)),
    "fchmodat2": Syscall(452, 452, "alter", (0, 1)),
    "execve": Syscall(59, 221, "run", (None, 0)),
}
OPENAT2 = SYSCALLS["openat2"]
"""Its flags lie in memory, where a filter cannot look."""
LINKING = [SYSCALLS[name] for name in ("link", "linkat", "symlink", "symlinkat")]
"""A hard link to a symbolic link is one too."""
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Machine(NamedTuple):
    audit_arch: int
    seccomp: int
    calls: dict[int, Syscall]


MACHINES = {
    "x86_64": Machine(0xC000003E, 317, {call.x86_64: call for call in SYSCALLS.values()}),
    "aarch64": Machine(0xC00000B7, 277, {c.aarch64: c for c in SYSCALLS.values() if c.aarch64}),
}

_IO_URING_SETUP = 425
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16


def filter_code(machine: Machine, *, programs: bool) -> bytes:
    """Classic BPF. With `programs`, the start of a program is a call too."""

    def step(code: int, value: int, skip_if: int = 0, skip_else: int = 0) -> bytes:
        return struct.pack("HBBI", code, skip_if, skip_else, value)

    def case(number: int, *body: bytes) -> list[bytes]:
        return [step(_IF_EQUAL, number, 0, len(body)), *body]

    allow, notify = step(_RETURN, _ALLOW), step(_RETURN, _NOTIFY)
    steps = [step(_LOAD, _ARCH), step(_IF_EQUAL, machine.audit_arch, 1), allow]
    # A ring opens files with no call. Programs fall back from it, as they must in containers.
    steps += [step(_LOAD, _NUMBER), *case(_IO_URING_SETUP, step(_RETURN, _FAIL | errno.ENOSYS))]
    for number, call in machine.calls.items():
        if call.kind == "open" and call.flags and call is not OPENAT2:
            flags = step(_LOAD, _ARGUMENTS + 8 * call.flags)
            steps += case(number, flags, step(_IF_ANY_BIT, WRITING, 0, 1), notify, allow)
        elif programs or call.kind != "run":
            steps += case(number, notify)
    return b"".join([*steps, allow])
