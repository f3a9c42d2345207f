"""One method for each action."""

import asyncio
import json
import os
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from pydantic import ValidationError
from temporalio.client import WorkflowQueryFailedError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from agentls.cli.fleet import views
from agentls.cli.fleet.job_file import read_job
from agentls.cli.main import FAILED, INTERRUPTED
from agentls.cli.terminal.opening import open_screen
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import one_line
from agentls.system import signals
from agentls_client import Client
from agentls_fleet import connection, fetching, local
from agentls_fleet.fleet import Fleet
from agentls_fleet.git import GitError
from agentls_fleet.state import JobState, plan
from agentls_fleet.worker.service import Note, Service, WorkerSettings
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import explain

_WORKER_FLAGS = ("slots", "model", "sandbox", "config")


async def perform(args: Namespace) -> int:
    try:
        return await getattr(_Actions(args), args.action)() or 0
    except (RPCError, WorkflowQueryFailedError, WorkflowAlreadyStartedError) as error:
        raise AgentlsError("disconnected", f"Temporal: {error}") from None
    except GitError as error:
        raise AgentlsError("conflict", str(error)) from None
    except ValidationError as error:
        raise AgentlsError("invalid_params", explain(error)) from None


class _Actions:
    def __init__(self, args: Namespace) -> None:
        self._args = args
        self._server = connection.settings(args.address, args.namespace)
        self._out, self._err = open_screen(sys.stdout), open_screen(sys.stderr)

    async def run(self) -> int:
        args, path = self._args, Path(self._args.file)
        state, settings = plan(read_job(path), path.stem), self._worker_settings()
        if self._server and (given := settings.model_fields_set):
            raise AgentlsError("invalid_params", f"With a server, give --{min(given)} to workers.")
        if not self._server:
            self._err.say(("No server is named, so the job runs on this machine.", "dim"))
        fleet = await self._connect()
        await fleet.start(state, args.queue if self._server else state.job_id)
        if not self._server:
            local.ensure_worker(state.job_id, settings)
        return await self._see_through(fleet, state, [])

    async def status(self) -> int:
        fleet = await self._connect()
        if self._args.follow:
            return await self._follow(fleet, await self._job_id(fleet))
        if self._args.job:
            self._report_job(await fleet.state(await self._job_id(fleet)))
        else:
            jobs = await fleet.jobs()
            self._report({"jobs": [job.to_json() for job in jobs]}, views.job_list(jobs))
        return 0

    async def logs(self) -> None:
        state = await self._state()
        run = state.run(self._args.run)
        saved = await fetching.peek(state, run)
        result = {
            "run": run.name,
            "status": run.status,
            "commands": [log.to_json() for log in saved.commands.values()] if saved else [],
            "conversation": views.conversation(saved) or None,
        }
        self._report(result, views.log(run, saved))

    async def cancel(self) -> None:
        fleet, names = await self._connect(), self._args.runs
        job_id = await self._job_id(fleet)
        if names:
            state = await fleet.state(job_id)
            names = [state.run(name).name for name in names]
        await fleet.cancel(job_id, names)
        said = f"Told {', '.join(names) or job_id} to stop. The work so far is kept."
        self._report({"jobId": job_id, "runs": names}, [[said]])

    async def retry(self) -> int:
        fleet = await self._connect()
        state = await fleet.state(await self._job_id(fleet))
        names = await fleet.retry(state, self._args.runs, self._args.cost)
        if not self._server:
            local.ensure_worker(state.job_id)
        return await self._see_through(fleet, state, names)

    async def approvals(self) -> None:
        args, fleet = self._args, await self._connect()
        if args.allow or args.deny is not None or args.answer is not None:
            return await self._answer(fleet)
        jobs = [args.job] if args.job else [j.job_id for j in await fleet.jobs() if not j.over]
        found, lines = [], []
        for given in jobs:
            state = await fleet.state(await self._job_id(fleet, given))
            for run in [state.run(name) for name in args.runs] or state.runs:
                if run.question:
                    found.append({"jobId": state.job_id, "run": run.name, **run.question.to_json()})
                    lines += views.question(state.job_id, run)
        return self._report({"approvals": found}, lines or [["Nothing waits."]])

    async def pull(self) -> None:
        state = await self._state()
        run = state.run(self._args.run)
        pulled, saved = await fetching.pull(state, run, Path.cwd(), self._args.branch)
        stays = f"You have uncommitted changes. When ready: git switch {pulled.branch}"
        lines: list[Line] = [[f"Switched to {pulled.branch}." if pulled.switched else stays]]
        if saved.conversation:
            async with Client() as client:
                agent = await client.import_agent(saved.conversation, policy="workspace_only")
            pulled.agent_id = agent.id
            lines.append([f"Go on in your editor, or with: agentls run --resume {agent.id} PROMPT"])
        self._report(pulled.to_json(), lines)

    async def worker(self) -> None:
        if not self._server:
            raise AgentlsError("invalid_params", "Give --address, or set TEMPORAL_ADDRESS.")
        settings, leaving = self._worker_settings(), asyncio.Event()
        service = Service(await connection.connect(self._server), settings, self._note)
        signals.handle(signals.ENDING, lambda _: leaving.set())
        await service.serve(self._args.queue, leaving.wait)

    async def _connect(self) -> Fleet:
        opening = connection.connect(self._server) if self._server else local.open_server()
        return Fleet(await opening)

    async def _job_id(self, fleet: Fleet, given: str | None = None) -> str:
        job_id = await fleet.resolve(given or self._args.job or "last")
        if not self._server and await fleet.is_running(job_id) and not local.has_worker(job_id):
            local.ensure_worker(job_id)  # As after a reboot.
        return job_id

    async def _state(self) -> JobState:
        fleet = await self._connect()
        return await fleet.state(await self._job_id(fleet))

    def _worker_settings(self) -> WorkerSettings:
        given = {name: value for name in _WORKER_FLAGS if (value := getattr(self._args, name))}
        if folder := given.get("config"):
            if not os.path.isdir(folder):
                raise AgentlsError("bad_config", f"--config needs a folder, and {folder} is none.")
            given["config"] = os.path.abspath(folder)
        return WorkerSettings(**given)

    async def _answer(self, fleet: Fleet) -> None:
        args = self._args
        if not args.runs:
            raise AgentlsError("invalid_params", "Name the job and the runs that you answer.")
        state = await fleet.state(await self._job_id(fleet))
        for run in [state.run(name) for name in args.runs]:
            text = args.answer or args.deny or ""
            await fleet.answer(state.job_id, run, allow=args.deny is None, text=text)
        self._report({"jobId": state.job_id, "runs": args.runs}, [["Answered."]])

    async def _see_through(self, fleet: Fleet, state: JobState, started: list[str]) -> int:
        if self._args.detach:
            self._report(views.job_json(state), [[state.job_id]])
            return 0
        try:
            return await self._follow(fleet, state.job_id)
        except asyncio.CancelledError:  # Ctrl-C.
            await fleet.cancel(state.job_id, started)
            self._err.say(f"Cancelled. Go on with: agentls fleet retry {state.job_id}")
            return INTERRUPTED

    async def _follow(self, fleet: Fleet, job_id: str) -> int:
        """A terminal gets a live table, and a pipe a line for each change."""
        screen, told = self._err, dict[str, str]()
        if not screen.is_terminal:
            screen.say(f"Following {job_id}")
        with screen.live():
            async for state in fleet.watch(job_id):
                if isinstance(state, str):
                    if told.get("") != state:
                        screen.warn(state)
                    told[""] = state
                elif screen.is_terminal:
                    room = max(shutil.get_terminal_size().lines - 6, 3)
                    screen.set_footer([*views.run_table(state, room), *views.summary(state)])
                else:
                    news = [run for run in state.runs if told.get(run.name, "queued") != run.status]
                    screen.show(map(views.change, news))
                    told |= {run.name: run.status for run in news}
            screen.set_footer([])
        assert isinstance(state, JobState)
        self._report_job(state)
        return 0 if all(run.status == "succeeded" for run in state.runs) else FAILED

    def _note(self, note: Note) -> None:
        words = [note.job_id, note.run, note.status, one_line(note.detail, 600)]
        self._report(note.to_json(), [["  ".join(filter(None, words))]])

    def _report_job(self, state: JobState) -> None:
        self._report(views.job_json(state), [*views.run_table(state), *views.summary(state)])

    def _report(self, result: object, lines: list[Line]) -> None:
        if self._args.json:
            print(json.dumps(result), flush=True)
        else:
            self._out.show(lines)
