"""Starts and stops the child processes that fetch and serve local models.

Each child prints one JSON object a line, and exits when its standard input closes. The kernel
closes that pipe however the daemon ends, so no child outlives it.
"""

import asyncio
import contextlib
import importlib.util
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping
from pathlib import Path

from agentls.config.locations import Locations, expand_home
from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls.models.names import LOCAL_SIZES, ModelName
from agentls_protocol.errors import AgentlsError
from agentls_protocol.system import OWN_SESSION
from agentls_protocol.wire import Json

DEFAULT_CONTEXT = 8192
MAX_SERVERS = 2

_SERVING = ("xllamacpp",)
_CONVERTING = ("filelock", "gguf", "huggingface_hub", "ml_dtypes", "numpy", "safetensors")

Status = Callable[[str], None]


def context_size(name: ModelName) -> int:
    return name.entry.context_window or DEFAULT_CONTEXT


class LocalServers:
    def __init__(self, locations: Locations) -> None:
        self._home = locations.home
        self._folder = locations.cache / "models"
        self._running: dict[tuple[Path, int], tuple[Process, Endpoint]] = {}
        self._starting = asyncio.Lock()

    async def endpoint(self, name: ModelName, env: Mapping[str, str], status: Status) -> Endpoint:
        key = self._path(name, env), context_size(name)
        if found := self._live(key):
            return found
        if self._starting.locked():
            status("Waiting for the local model")
        async with self._starting:
            if found := self._live(key):
                return found
            path, context = key
            if await asyncio.to_thread(self._needs_download, name, path):
                repository = f"HuggingFaceTB/SmolLM2-{LOCAL_SIZES[name.model]}-Instruct"
                job: Json = {"repository": repository, "path": str(path)}
                process, _ = await self._run("download", job, env, status)
                await _stop(process)
            if len(self._running) >= MAX_SERVERS:
                await _stop(self._running.pop(next(iter(self._running)))[0])
            status("Loading the local model")
            secret = os.urandom(24).hex()
            job = {"path": str(path), "context": context, "key": secret, "embedded": name.embedded}
            process, address = await self._run("serve", job, env, status)
            endpoint = Endpoint(f"{address}/v1", (("authorization", f"Bearer {secret}"),))
            self._running[key] = process, endpoint
            return endpoint

    async def aclose(self) -> None:
        while self._running:
            await _stop(self._running.popitem()[1][0])

    def _live(self, key: tuple[Path, int]) -> Endpoint | None:
        server = self._running.pop(key, None)
        if server is None or server[0].returncode is not None:
            return None
        self._running[key] = server  # Now the most recently used.
        return server[1]

    def _path(self, name: ModelName, env: Mapping[str, str]) -> Path:
        if name.embedded:
            return self._folder / f"smollm2-{name.model}-q8.gguf"
        path = Path(env.get("PWD", ""), expand_home(name.model, self._home))
        if not path.is_absolute():
            raise AgentlsError("bad_config", f"Give the whole path of {name.model}.")
        return path

    def _needs_download(self, name: ModelName, path: Path) -> bool:
        missing = not os.path.isfile(path)
        if missing and not name.embedded:
            raise AgentlsError("bad_config", f"The model file {path} does not exist.")
        if not all(map(importlib.util.find_spec, _SERVING + (_CONVERTING if missing else ()))):
            message = (
                f"{name.given} needs the extra `local`. Install agentls again as `agentls[local]`"
                " (in a clone: pip install '.[local]'), then run `agentls daemon stop`."
            )
            raise AgentlsError("bad_config", message)
        return missing

    async def _run(
        self, task: str, job: Json, env: Mapping[str, str], status: Status
    ) -> tuple[Process, str]:
        """Start a child and wait for its result."""
        log_path = self._folder / f"{task}.log"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with log_path.open("wb") as log:
                # -E and -P: the client's PYTHONPATH and folder are not this installation's.
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-E", "-P", "-m", f"agentls.models.local.{task}"),
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=log,
                    env=env,
                    **OWN_SESSION,
                )
        except OSError as error:
            message = f"Cannot start the local model: {error}."
            raise ProviderError("provider_error", message) from None
        assert process.stdin and process.stdout
        problem = "its process ended"
        try:
            process.stdin.write(json.dumps(job).encode() + b"\n")
            async for line in process.stdout:
                report = json.loads(line)
                if "result" in report:
                    return process, report["result"]
                if "status" in report:
                    status(report["status"])
                problem = report.get("error", problem)
        except BaseException:
            await _stop(process)
            raise
        await _stop(process)
        what = job.get("repository", job["path"])
        message = f"Cannot {task} the local model {what}: {problem}. The log is {log_path}."
        raise ProviderError("provider_error", message)


async def _stop(process: Process) -> None:
    assert process.stdin
    process.stdin.close()
    with contextlib.suppress(ProcessLookupError):
        process.kill()
    await process.wait()
