"""Run as a script before a program, so that its calls that change files wait for the daemon.

It installs a seccomp filter, sends the filter's listener through a socket, and becomes the program.
Every command pays for its start, so it imports as little as it can.
"""

import sys

assert sys.platform == "linux"

import ctypes
import os

SET_MODE_FILTER, PR_SET_NO_NEW_PRIVS = 1, 38
NEW_LISTENER, SPEC_ALLOW, WAIT_KILLABLE_RECV = 8, 4, 32


class Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


def install(seccomp: int, code: bytes) -> tuple[int, bool]:
    """The listener, and whether it took giving up setuid programs, as it does for all but root."""
    libc, program = ctypes.CDLL(None, use_errno=True), Program(len(code) // 8, code)
    for restricted in (False, True):
        if restricted:
            libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        for newer in (WAIT_KILLABLE_RECV, 0):  # Linux 5.19
            words = map(
                ctypes.c_long, (seccomp, SET_MODE_FILTER, NEW_LISTENER | SPEC_ALLOW | newer)
            )
            if (listener := libc.syscall(*words, ctypes.byref(program))) >= 0:
                return listener, restricted
    sys.exit(f"agentls cannot follow this command's writes: {os.strerror(ctypes.get_errno())}")


def main(channel: int, seccomp: int, code: bytes, argv: list[str]) -> None:
    import signal
    import socket

    listener, restricted = install(seccomp, code)
    with socket.socket(fileno=channel) as daemon:
        socket.send_fds(daemon, [bytes([restricted])], [listener])
    os.close(listener)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # Not os.environ, in which Python may have set LC_CTYPE.
    with open("/proc/self/environ", "rb") as file:
        env = dict(pair.split(b"=", 1) for pair in file.read().split(b"\0") if b"=" in pair)
    os.execve(argv[0], argv, env)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), bytes.fromhex(sys.argv[3]), sys.argv[4:])
