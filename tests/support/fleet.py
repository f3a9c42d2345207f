"""A Temporal server on loopback, git remotes in folders, and a fleet's commands."""

import asyncio
import json
import secrets
import socket
import subprocess
import time

from tests.support.git import git
from tests.support.model_server import ToolCalls
from tests.support.user import clean_env

PATIENCE = 180


class Temporal:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"
        self._program, self._folder = program, folder

    def start(self):
        flags = ["--headless", "--ip", "127.0.0.1", "--port", str(self._port), "-f", "temporal.db"]
        with (self._folder / "temporal.log").open("ab") as log:
            self._process = subprocess.Popen(
                [self._program, "server", "start-dev", *flags],
                cwd=self._folder,
                env=clean_env(self._folder),
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + PATIENCE
        while not self._listens():
            assert self._process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def kill(self):
        self._process.kill()
        self._process.wait()

    def history(self, job_id):
        command = [self._program, "workflow", "show", "--address", self.address, "-w", job_id]
        return subprocess.run(
            [*command, "-o", "json"], env=clean_env(self._folder), capture_output=True, text=True
        ).stdout


def remote(folder, name, files=None):
    """A bare repository whose `main` holds its name in `name`, and the files."""
    path = folder / f"{name}.git"
    git(folder, "init", "-q", "--bare", "-b", "main", path)
    commit(path, "main", {"name": name, **(files or {})})
    return path


def commit(path, branch, files):
    stream = f"commit refs/heads/{branch}\ncommitter T <t@example.invalid> 1 +0000\ndata 1\nm\n"
    for name, text in files.items():
        stream += f"M 100755 inline {name}\ndata {len(text.encode())}\n{text}\n"
    git(path, "fast-import", "--quiet", input=stream)


def branches(path):
    return git(path, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


def shell(command, **more):
    return ToolCalls.one("run_command", command=command, **more)


def in_steps(*replies):
    """A model for many agents at once: it picks its reply by the number of results so far."""
    return lambda request: replies[min(len(request.results), len(replies) - 1)]


class Fleet:
    """On a task queue of its own."""

    def __init__(self, user, temporal, folder, queue=None):
        self.user, self.folder, self._queue = user, folder, queue or secrets.token_hex(4)
        user.env["TEMPORAL_ADDRESS"] = temporal.address

    async def worker(self, *flags):
        process = await self.user.spawn(
            "fleet", "worker", "--json", "--queue", self._queue, *flags, stderr=None
        )
        await self.note(process, "ready")
        return process

    async def note(self, worker, status):
        """The next line of a worker's log that has this status."""
        async with asyncio.timeout(PATIENCE):
            while (note := json.loads(await worker.stdout.readline()))["status"] != status:
                pass
        return note

    def job(self, repos, **keys):
        path = self.folder / "job.yaml"
        job = {"prompt": "Do the work", "branch": "work", "repos": repos, **keys}
        path.write_text(json.dumps(job, default=str))
        return path

    async def __call__(self, *args, status=0, cwd=None):
        """Runs an action, and gives its JSON."""
        flags = ["--queue", self._queue] if args[0] == "run" else []
        process = await self.user.spawn("fleet", *args, *flags, "--json", cwd=cwd)
        out, err = await asyncio.wait_for(process.communicate(), PATIENCE)
        assert process.returncode == status, (out + err).decode()
        assert b"Traceback" not in err, err.decode()
        return json.loads(out) if out else err.decode()

    async def start(self, repos, **keys):
        return (await self("run", self.job(repos, **keys), "--detach"))["jobId"]

    async def end(self, job_id, status=0):
        return by_name(await self("status", job_id, "--follow", status=status))


def by_name(job):
    return {run["name"]: run for run in job["runs"]}
