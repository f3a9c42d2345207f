"""Running ripgrep, with bounds on its time and on what is read from it. Blocking."""

import os
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from agentls.system.process import find_program
from agentls.workspace.disk.paths import FileError

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 2**16
_ALWAYS = ("--no-config", "--no-messages", "--color=never", "--path-separator=/")


@cache
def find_ripgrep() -> str:
    """The one installed with agentls comes first: a project's folder may be on the PATH."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    if program := find_program("rg", os.pathsep.join(folders)) or find_program("rg", None):
        return program
    raise FileNotFoundError("ripgrep (rg) is not installed")


def ripgrep(
    arguments: Sequence[str], folder: Path, home: Path, take: Callable[[bytes], int | None]
) -> bool:
    """`take` returns how many bytes it used, or None to stop. Returns whether the run ended."""
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [find_ripgrep(), *_ALWAYS, *arguments],
                cwd=folder,
                env={"HOME": str(home)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except (OSError, ValueError) as error:
            raise FileError(f"Cannot start the search: {error}.") from None
        late = threading.Event()

        def give_up() -> None:
            late.set()  # Not every system's exit status shows a kill.
            process.kill()

        timer = threading.Timer(TIMEOUT_SECONDS, give_up)
        timer.daemon = True
        timer.start()
        with process:
            try:
                if not _feed(process, take):
                    return False
                process.wait()
            finally:
                timer.cancel()
                process.kill()
        errors.seek(0)
        # Files that cannot be read give status 2 as well, but no message.
        if process.returncode == 2 and (message := errors.read(2000).decode(errors="replace")):
            raise FileError(message.removeprefix("rg: ").strip())
        if process.returncode > 2:
            raise FileError(f"The search failed: ripgrep ended with status {process.returncode}.")
    return process.returncode >= 0 and not late.is_set()


def _feed(process: subprocess.Popen[bytes], take: Callable[[bytes], int | None]) -> bool:
    assert process.stdout
    rest = b""
    while data := os.read(process.stdout.fileno(), CHUNK_BYTES):
        rest += data
        if (used := take(rest)) is None:
            return False
        rest = rest[used:]
    return True
