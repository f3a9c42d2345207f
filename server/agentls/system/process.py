"""Child processes that leave nothing behind: not after a kill, and not after the daemon dies."""

import asyncio
import contextlib
import errno
import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

KILL_WAIT_SECONDS = 5
_KEEPER = str(Path(__file__).with_name("process_keeper.py"))


class ProcessTree:
    """A process and all its descendants. When the process exits, the others are ended too."""

    def __init__(self, process: asyncio.subprocess.Process, lifeline: int | None) -> None:
        self.process = process
        """For its streams and its exit status, which is 128 + N after signal N."""
        self._lifeline = lifeline
        self._kept = lifeline is not None
        self._exit = asyncio.create_task(process.wait())
        self._exit.add_done_callback(lambda _: self._cut_lifeline())

    async def wait(self) -> int:
        status = await asyncio.shield(self._exit)
        return 128 - status if status < 0 else status

    def kill(self) -> None:
        if self._kept:
            self._cut_lifeline()
        elif self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    async def aclose(self) -> None:
        """End the tree and wait for that. Output that nobody has read is dropped."""
        self.kill()
        if self.process.stdin:
            self.process.stdin.close()
        # `wait` returns only once the pipes are closed, which a full or held pipe would prevent.
        transport: asyncio.SubprocessTransport = self.process._transport  # type: ignore[attr-defined]
        for descriptor in (1, 2):
            if pipe := transport.get_pipe_transport(descriptor):
                pipe.close()
        await asyncio.wait([self._exit], timeout=KILL_WAIT_SECONDS)

    def _cut_lifeline(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
            self._lifeline = None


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
    watched = lifeline = None
    if not contained:
        program = str(cwd / argv[0]) if os.sep in argv[0] else argv[0]
        if not shutil.which(program, path=env.get("PATH", os.defpath)):
            raise FileNotFoundError(errno.ENOENT, "No such program", argv[0])
        watched, lifeline = os.pipe()
        # Python sets LC_CTYPE for itself in the C locale; the program must not inherit that.
        keeper = [_KEEPER, str(watched), env.get("LC_CTYPE", "")]
        argv = [sys.executable, "-I", "-S", *keeper, *argv]
        pass_fds = [*pass_fds, watched]
    try:
        process = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            limit=limit,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except BaseException:
        if lifeline is not None:
            os.close(lifeline)
        raise
    finally:
        if watched is not None:
            os.close(watched)
    return ProcessTree(process, lifeline)
