"""Run as a script between the daemon and a program, to end the program's whole tree.

That happens when the program exits or the lifeline closes. The daemon holds the lifeline's
other end, so the kernel closes it even after `kill -9`.
"""

import sys

assert sys.platform != "win32"

import os
import select
import signal

PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int, locale: str, argv: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        import ctypes

        # Orphans become our children, so `setsid` and a double fork cannot get away.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    env = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    if locale:
        env["LC_CTYPE"] = locale
    try:
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        child = os.posix_spawnp(argv[0], argv, env, setpgroup=0, setsigdef=ignored_by_python)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    # The daemon must see a pipe close when the program closes it.
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    try:
        return wait_for(child, lifeline, woken)
    finally:
        end_descendants(child)


def wait_for(child: int, lifeline: int, woken: int) -> int:
    poll = select.poll()
    poll.register(lifeline, select.POLLIN)
    poll.register(woken, select.POLLIN)
    while lifeline not in dict(poll.poll()) and signal.SIGTERM not in os.read(woken, 4096):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                status = os.waitstatus_to_exitcode(ended[1])
                return 128 - status if status < 0 else status
    return 128 + signal.SIGKILL


def end_descendants(group: int) -> None:
    kill(-group)
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in children():
                    kill(pid)
                os.waitpid(-1, 0)
    except ChildProcessError:
        return


def children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
