"""A person's account: a temporary HOME, a clean environment, and the programs that they start."""

import asyncio
import contextlib
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.channels import ProcessChannel, WebSocketChannel
from tests.support.editor import FakeEditor
from tests.support.processes import exited
from tests.support.rpc import PATIENCE

BIN = Path(sys.executable).parent
AGENTLS = str(BIN / "agentls")
TRACEBACK = "Traceback (most recent call last)"


def clean_env(home):
    return {
        "HOME": str(home),
        "AGENTLS_HOME": str(home / "agentls"),
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        # Compiling the rules for credentials takes seconds, so all daemons share the result.
        "KF_RULE_CACHE_DIR": str(BIN.parent / "rule-cache"),
        "GIT_CONFIG_NOSYSTEM": "1",
        **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
    }


def stop_daemon(home):
    subprocess.run(
        [AGENTLS, "daemon", "stop"],
        env=clean_env(home),
        cwd=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=PATIENCE,
    )


class User:
    """Change `env` before starting a program. `close` ends all but the daemon."""

    def __init__(self, home, scratch, model_url):
        self._configs = []
        self.home = home
        self.env = clean_env(home) | {
            "AGENTLS_MODEL": "openai-chat:scripted",
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "OPENAI_API_KEY": "test-key",
        }
        self.config_dir = Path(self.env["AGENTLS_HOME"])
        self.config_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.allow_tracebacks = False
        self._scratch = scratch
        self._serial = itertools.count(1)
        self._editors = []
        self._processes = []
        self._stderr_files = []
        self._log_starts = {path: path.stat().st_size for path in self._daemon_logs()}

    def write_config(self, name, text):
        """Write a file, such as `config.yaml`, in the configuration folder, until `close`."""
        path = self.config_dir / name
        self._configs.append(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    async def spawn(self, *args, cwd=None, env=None, **streams):
        """Start `agentls`, with pipes by default. In `env`, None removes a variable."""
        merged = {name: v for name, v in (self.env | (env or {})).items() if v is not None}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            AGENTLS, *map(str, args), cwd=cwd or self.home, env=merged, **pipes | streams
        )
        self._processes.append(process)
        return process

    async def run(self, *args, cwd=None, env=None, input=None):
        """Run `agentls` to its end. Returns a `CompletedProcess` with text."""
        process = await self.spawn(*args, cwd=cwd, env=env)
        data = input.encode() if isinstance(input, str) else input or b""
        output = await asyncio.wait_for(process.communicate(data), PATIENCE)
        stdout, stderr = (stream.decode(errors="replace") for stream in output)
        assert self.allow_tracebacks or TRACEBACK not in stderr, stderr
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    async def trust(self, ws):
        result = await self.run("trust", ws, cwd=ws)
        assert result.returncode == 0, result.stderr

    async def editor(self, ws, *, standalone=False, args=(), env=None, initialize=True, **options):
        """An editor on `agentls serve`. `options` go to `FakeEditor.initialize`."""
        log = self._scratch / f"serve-{next(self._serial)}.stderr"
        self._stderr_files.append(log)
        flags = ["--standalone"] if standalone else []
        with log.open("wb") as stderr:
            process = await self.spawn("serve", *flags, *args, cwd=ws, env=env, stderr=stderr)
        return await self._start(FakeEditor(ProcessChannel(process), ws, log), initialize, options)

    async def websocket_editor(self, ws, url, *, connect=None, initialize=True, **options):
        """An editor on a WebSocket. `connect` holds arguments for `websockets.connect`."""
        import websockets

        socket = await websockets.connect(url, max_size=None, proxy=None, **connect or {})
        return await self._start(FakeEditor(WebSocketChannel(socket), ws), initialize, options)

    async def _start(self, editor, initialize, options):
        self._editors.append(editor)
        if initialize:
            await editor.initialize(**options)
        return editor

    async def kill_server(self, editor):
        """Kill the process that serves `editor`, as a crash would. Not for the shared daemon."""
        pid = (await editor.call("daemon/status"))["pid"]
        os.kill(pid, signal.SIGKILL)
        await exited(pid)

    def _daemon_logs(self):
        return [*self.config_dir.glob("*.log"), *self.config_dir.glob("*/*.log")]

    @property
    def log(self):
        """What the daemon and the editors' servers have logged during this test."""
        return "".join(
            path.read_bytes()[self._log_starts.get(path, 0) :].decode(errors="replace")
            for path in [*self._daemon_logs(), *self._stderr_files]
        )

    async def close(self):
        results = await asyncio.gather(*(e.close() for e in self._editors), return_exceptions=True)
        for process in self._processes:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 5)
        for path in self._configs:
            with contextlib.suppress(OSError):  # The test may have put something else there.
                path.unlink()
        log = self.log
        print(log[-20_000:], file=sys.stderr)  # pytest shows it when the test failed.
        assert self.allow_tracebacks or TRACEBACK not in log, "the server logged a traceback"
        for result in results:
            if isinstance(result, BaseException):
                raise result
