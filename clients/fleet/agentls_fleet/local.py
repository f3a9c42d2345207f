"""The fleet of one machine: Temporal's development server, and a worker for each job.

Both run detached, and end by themselves. A job has a worker of its own so that it gets the keys
and the model of the command that started it. The server lets every account of the machine in, so
all that is sent to it is signed with a key in the state folder.
"""

import asyncio
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from google.protobuf.duration_pb2 import Duration
from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from agentls_fleet.connection import connect
from agentls_fleet.fleet import Fleet
from agentls_fleet.worker.service import Service, WorkerSettings
from agentls_protocol.address import state_folder
from agentls_protocol.errors import AgentlsError
from agentls_protocol.system import OWN_SESSION

START_SECONDS = 90
IDLE_SECONDS = 60
KEEP_SECONDS = 30 * 86_400
_MISSING = (
    "With no --address, the fleet needs Temporal's command `temporal` on the PATH. Install it, "
    "such as with `brew install temporal` or `conda install -c conda-forge temporalio-cli`."
)


def _folder() -> Path:
    folder = Path(state_folder(os.environ), "fleet")
    folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.mkdir(exist_ok=True, mode=0o700)
    return folder


async def open_server() -> Client:
    """Starts it if it does not run."""
    if client := await _reach():
        return client
    _temporal()
    deadline, keeper = time.monotonic() + START_SECONDS, _detach("server")
    while time.monotonic() < deadline and not keeper.poll():
        await asyncio.sleep(0.2)
        if client := await _reach():
            return client
    raise AgentlsError("disconnected", f"Temporal did not start. See {_folder() / 'fleet.log'}.")


def ensure_worker(job_id: str, settings: WorkerSettings | None = None) -> None:
    """Without `settings`, those that the job had."""
    file = _folder() / f"{job_id}.json"
    if settings:
        file.write_text(settings.model_dump_json(), encoding="utf-8")
    if file.exists():
        _detach("worker", job_id)


def has_worker(job_id: str) -> bool:
    with suppress(Timeout), FileLock(_folder() / f"{job_id}.lock", blocking=False):
        return False
    return True


def _temporal() -> str:
    path = os.pathsep.join([os.environ.get("PATH", ""), os.path.dirname(sys.executable)])
    if not (found := shutil.which("temporal", path=path)):
        raise AgentlsError("bad_config", _MISSING)
    return found


def _detach(*args: str) -> subprocess.Popen[bytes]:
    with (_folder() / "fleet.log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "agentls_fleet.local", *args],
            cwd=_folder(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            **OWN_SESSION,
        )


async def _reach() -> Client | None:
    with suppress(FileNotFoundError, AgentlsError):
        os.utime(file := _folder() / "address")  # Puts off the idle server's end.
        if address := file.read_text(encoding="utf-8"):
            return await _connect(address)
    return None


async def _connect(address: str) -> Client:
    return await connect({"target_host": address}, (_folder() / "key").read_bytes())


def _start_server() -> tuple[subprocess.Popen[bytes], str]:
    if not (key := _folder() / "key").exists():
        key.write_bytes(secrets.token_bytes(32))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ["--headless", "--ip", "127.0.0.1", "--port", str(port), "--log-level", "error"]
    command = [_temporal(), "server", "start-dev", *flags, "--db-filename", "temporal.db"]
    return subprocess.Popen(command), f"127.0.0.1:{port}"


async def _keep_server() -> None:
    if await _reach():
        return
    file = _folder() / "address"
    server, address = _start_server()
    try:
        while not (client := await _answering(address)):
            if server.poll() is not None:
                raise SystemExit(1)
            await asyncio.sleep(0.2)
        file.write_text(address, encoding="utf-8")
        while server.poll() is None and file.exists():
            if any(not job.over for job in await Fleet(client).jobs()):
                os.utime(file)
            elif time.time() - file.stat().st_mtime > IDLE_SECONDS:
                break
            await asyncio.sleep(2)
    finally:
        file.unlink(missing_ok=True)
        server.terminate()
        server.wait()


async def _answering(address: str) -> Client | None:
    with suppress(AgentlsError, RPCError):
        client = await _connect(address)
        config = NamespaceConfig(workflow_execution_retention_ttl=Duration(seconds=KEEP_SECONDS))
        wish = UpdateNamespaceRequest(namespace=client.namespace, config=config)
        await client.workflow_service.update_namespace(wish)
        return client
    return None


async def _work_on(job_id: str) -> None:
    client = await open_server()
    settings = WorkerSettings.model_validate_json((_folder() / f"{job_id}.json").read_bytes())
    service = Service(client, settings, lambda note: print(note.model_dump_json(), flush=True))
    await service.serve(job_id, client.get_workflow_handle(job_id).result)


if __name__ == "__main__":
    name = sys.argv[-1]
    # Its predecessor may be on its way out.
    with suppress(Timeout), FileLock(_folder() / f"{name}.lock", timeout=30):
        asyncio.run(_keep_server() if sys.argv[1] == "server" else _work_on(name))
