"""This checkout under the Windows Python that `.ci/wine` installs."""

import asyncio
import os
import subprocess
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path, PureWindowsPath

from tests.support.channels import ProcessChannel
from tests.support.editor import FakeEditor
from tests.support.programs import TOOLS, program, require

WINE = TOOLS.resolve() / "wine"
CHECKOUT = Path(__file__).parents[2]
PATIENCE = 120


def on_windows(path):
    return PureWindowsPath(f"Z:{path}")


PYTHON = on_windows(WINE / "python/python.exe")


class Windows:
    """An account there. `scratch` holds its configuration and state."""

    def __init__(self, scratch, model_url):
        require((WINE / "ready").exists(), "a Windows Python under Wine")
        code = [WINE / "site", *(CHECKOUT / f for f in ("server", "protocol", "clients/python"))]
        self.home = scratch / "agentls"
        self._scratch = scratch
        self._env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(scratch),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(WINE / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mshtml=;winedbg.exe=;winemenubuilder.exe=",
            "WINEPATH": ";".join(
                str(on_windows(WINE / folder)) for folder in ("python/Library/bin", "site/bin")
            ),
            "PYTHONPATH": ";".join(str(on_windows(folder)) for folder in code),
            "AGENTLS_HOME": str(on_windows(self.home)),
            "AGENTLS_MODEL": "openai-chat:scripted",
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "OPENAI_API_KEY": "test-key",
        }
        self._processes = []
        self._open_files = ExitStack()

    async def spawn(self, *argv, cwd=None, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            program("wine"),
            *map(str, argv),
            cwd=cwd or self._scratch,
            env=self._env,
            **pipes | streams,
        )
        self._processes.append(process)
        return process

    @contextmanager
    def _error_pipe(self):
        """Wine leaves stderr open in every descendant, such as the daemon, so it may never end."""
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        with open(theirs, "wb"):
            yield self._open_files.enter_context(os.fdopen(ours, "rb")), theirs

    async def run(self, *argv, cwd=None):
        with self._error_pipe() as (errors, theirs):
            process = await self.spawn(*argv, cwd=cwd, stderr=theirs)
            output, _ = await asyncio.wait_for(process.communicate(b""), PATIENCE)
            texts = output.decode(), (errors.read() or b"").decode()
        return subprocess.CompletedProcess(argv, process.returncode, *texts)

    async def agentls(self, *args, cwd=None):
        return await self.run(PYTHON, "-m", "agentls", *args, cwd=cwd)

    async def editor(self, ws):
        with self._error_pipe() as (_, theirs):
            process = await self.spawn(PYTHON, "-m", "agentls", "serve", cwd=ws, stderr=theirs)
        editor = FakeEditor(ProcessChannel(process), ws)
        await editor.initialize(folders=[on_windows(ws)])
        return editor

    @property
    def log(self):
        return "".join(path.read_text() for path in self.home.glob("state/*.log"))

    @asynccontextmanager
    async def running(self):
        # Wine's services would inherit the pipes of its first program, and hold them open.
        first = await self.spawn("cmd", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        booting = await self.spawn(
            "cmd", "/c", "exit", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        await booting.wait()
        try:
            yield self
        finally:
            await self.agentls("daemon", "stop")
            first.stdin.close()
            for process in self._processes:
                if process.returncode is None:
                    process.kill()
            await first.wait()
            self._open_files.close()
            print(self.log)  # pytest shows it when the test failed.
