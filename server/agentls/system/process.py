"""Child processes that leave nothing behind: not after a kill, and not after the daemon dies."""

import asyncio
import contextlib
import sys
from asyncio.subprocess import Process, SubprocessStreamProtocol
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

if sys.platform == "win32":
    from agentls.system.windows.processes import Leash, find_program
else:
    from agentls.system.posix.processes import Leash, find_program

__all__ = ["ProcessTree", "find_program", "spawn"]

KILL_WAIT_SECONDS = 5


class ProcessTree:
    """A process and all its descendants. When the process exits, the others are ended too."""

    def __init__(
        self, process: Process, transport: asyncio.SubprocessTransport, leash: Leash
    ) -> None:
        self.process = process
        """For its streams and its exit status, which is 128 + N after signal N."""
        self._transport, self._leash = transport, leash
        self._exit = asyncio.create_task(process.wait())
        self._exit.add_done_callback(lambda _: leash.close())

    async def wait(self) -> int:
        status = await asyncio.shield(self._exit)
        return 128 - status if status < 0 else status

    def kill(self) -> None:
        if self.process.returncode is None:
            self._leash.pull()
        self._leash.close()

    async def aclose(self) -> None:
        """End the tree and wait for that. Output that nobody has read is dropped."""
        self.kill()
        if self.process.stdin:
            self.process.stdin.close()
        # `wait` returns only once the pipes are closed, which a full or held pipe would prevent.
        for descriptor in (1, 2):
            if pipe := self._transport.get_pipe_transport(descriptor):
                pipe.close()
        await asyncio.wait([self._exit], timeout=KILL_WAIT_SECONDS)


class _Streams(SubprocessStreamProtocol):
    def __init__(self, limit: int, leash: Leash) -> None:
        super().__init__(limit, asyncio.get_running_loop())
        self._leash = leash

    def process_exited(self) -> None:
        self._leash.close()  # At once: a descendant may hold the pipes that `wait` waits for.
        super().process_exited()


async def spawn(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: int = DEVNULL,
    stdout: int = PIPE,
    stderr: int = PIPE,
    limit: int = 2**16,
    pass_fds: Sequence[int] = (),
    contained: bool = False,
) -> ProcessTree:
    """Start `argv`, found on the PATH of `env`, or raise `OSError`.

    A `contained` program, such as bubblewrap, ends its descendants and dies with us by itself.
    """
    loop, leash = asyncio.get_running_loop(), Leash(argv, cwd, env, pass_fds, contained)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(leash.close)
        transport, streams = await loop.subprocess_exec(
            lambda: _Streams(limit, leash),
            *leash.argv,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            **leash.options,
        )
        on_failure.callback(transport.close)
        leash.attach(transport.get_pid())
        on_failure.pop_all()
    return ProcessTree(Process(transport, streams, loop), transport, leash)
