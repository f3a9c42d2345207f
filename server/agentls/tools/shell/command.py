"""One run of a shell command, under its agent's policy."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

from agentls.policy.lending import Lent
from agentls.sandbox.sandbox import Confinement, Invocation, SandboxError, start
from agentls.system.display import clip
from agentls.system.process import ProcessTree
from agentls.system.shell import command_shell
from agentls.system.streams import output_pipe
from agentls.tools.base import ToolContext, ToolError, ToolResult
from agentls.tools.shell.command_output import Output
from agentls.tools.shell.git_shadows import shadowing
from agentls.tools.shell.hints import over_limit, sandbox_hints
from agentls.tools.shell.hosts import Hosts
from agentls.tools.shell.questions import Questions
from agentls.tools.shell.saved_output import SavedOutput
from agentls.tools.shell.unapproved import guarding
from agentls.tools.shell.withheld import Withheld
from agentls.workspace.commands.command_view import CommandView

CHUNK_BYTES = 2**18
HELD_PIPE_SECONDS = 1
MAX_STREAMED_BYTES = 2**20
_DETACHES = re.compile(r"(?<![&>|])&[ \t]*$|^nohup ", re.MULTILINE)
# As in `serve 8000`, `--port 8000` or `PORT=8000`, but not `localhost:5432` or `DB_PORT=5432`.
_OWN_PORT = re.compile(r"(?<![\w:.])(?<!\wport=)(?<!\w-port[= ])\d{4,5}\b", re.IGNORECASE)


@asynccontextmanager
async def _output_pipe(running: AsyncExitStack) -> AsyncIterator[tuple[asyncio.StreamReader, int]]:
    """Not the process's own pipe: asyncio reports no exit while a descendant holds that open."""
    ours, theirs = output_pipe()
    try:
        reader = asyncio.StreamReader(CHUNK_BYTES)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), ours
        )
        running.callback(transport.close)
        yield reader, theirs
    finally:
        os.close(theirs)


class Command:
    def __init__(
        self,
        text: str,
        context: ToolContext,
        lent: Lent,
        questions: Questions,
        *,
        unsandboxed: bool,
        background: bool,
        cwd: Path | None = None,
    ) -> None:
        self.text = text
        self.workspace = context.config.workspace
        saved = SavedOutput(context.files, in_sandbox=context.policy.mounts())
        # Later commands could read there what only this one may.
        private = lent.files or lent.variables or unsandboxed
        self.output = Output(None if private else saved)
        self.hosts = Hosts(text, context, questions)
        self.urls: dict[int, str] = {}
        """For each port of a job, the link that reaches it from outside."""
        self.started = asyncio.Event()
        self._context = context
        self._unsandboxed = unsandboxed
        self._background = background
        self._mounts = context.policy.mounts(unsandboxed)
        self._lent = lent
        self._confined: Confinement | None = None
        self._over_limit: list[str] = []
        self._words = re.findall(r"""[^\s'"<>|&;=()]+""", text)
        self._script = text
        if cwd:
            # The shell goes there itself, since a draft's folder may exist only in the sandbox.
            self._script = command_shell().in_folder(cwd, text)
            self._words = [os.path.join(cwd, word) for word in self._words]
        self.withheld = Withheld(text, self._words, context)

    async def run(self, timeout: float, stream: Callable[[str], None] | None) -> ToolResult:
        """Cancelling this ends the command and everything that it started."""
        with closing(self.hosts):
            return await self._run(timeout, stream)

    async def _run(self, timeout: float, stream: Callable[[str], None] | None) -> ToolResult:
        writes = self._context.policy.preset != "read_only"
        await self._context.files.note_named(self._words)
        async with self._context.files.command(
            writes=writes,
            can_mount=self._mounts and self._context.policy.sandbox.remaps,
            background=self._background,
            line=self.text,
            set_step=self._context.set_step,
            warn=self._context.notify,
        ) as view:
            async with AsyncExitStack() as running:
                confined = self._mounts and self._context.policy.preset == "workspace_only"
                if confined and not self._context.files.draft:
                    await running.enter_async_context(guarding(view, self._context))
                tree, pipe = await self._start(view, running)
                reading = asyncio.create_task(self._read(pipe, stream))
                running.callback(reading.cancel)
                self.started.set()
                try:
                    status = await self.hosts.wait(tree, timeout)
                except TimeoutError:
                    status = None
                    tree.kill()
                await asyncio.wait([reading], timeout=HELD_PIPE_SECONDS)
            text = self.output.take()
            view.busy = bool(re.search(r"EBUSY|[Rr]esource busy", text))
        await self.hosts.finish(failed=status != 0)
        hints = [*await self._hints(text, status), *self.withheld.notes(text, failed=status != 0)]
        notes = [*self._outcome(status, timeout), *self.hosts.take_notes(), *hints, *view.notes]
        lines = [text.removesuffix("\n") or "(no output)", *(f"[{note}]" for note in notes)]
        return ToolResult("\n".join(lines), is_error=status != 0)

    async def _start(
        self, view: CommandView, running: AsyncExitStack
    ) -> tuple[ProcessTree, asyncio.StreamReader]:
        policy, root = self._context.policy, self._context.files.roots[0]
        env = policy.environment(self._context.env, self._unsandboxed, self._lent.variables)
        try:
            confinement = self._confined = await self._confinement(view) if self._mounts else None
            if confinement and policy.sandbox.remaps:
                shadows = shadowing(self._script, confinement, view, self._context)
                confinement = await running.enter_async_context(shadows)
            await asyncio.to_thread(self.withheld.expect, env, confinement)
            async with _output_pipe(running) as (pipe, end):
                argv, variables = command_shell().running(self._script)
                command = Invocation(argv, env | variables, end, view.tap)
                if confinement:
                    spawning = policy.sandbox.spawn(command, confinement)
                    tree = await running.enter_async_context(spawning)
                else:
                    tree = await start(command, root)
                    running.push_async_callback(tree.aclose)
        except (OSError, ValueError, SandboxError) as error:
            raise ToolError(f"The command did not start: {error}.") from None
        return tree, pipe

    async def _confinement(self, view: CommandView) -> Confinement:
        policy = self._context.policy
        return replace(
            await asyncio.to_thread(policy.confinement, view, self._lent.files, self._lent.folders),
            group=self._context.agent_id,
            background=self._background,
            proxy=self.hosts.proxy,
            own_ports=[int(port) for port in _OWN_PORT.findall(self.text) if self._background],
            serves=self._serves,
            opened=self.withheld.opened,
            exceeded=lambda *limit: self._over_limit.append(over_limit(*limit)),
        )

    def _serves(self, ports: Mapping[int, int]) -> None:
        self.urls = {inside: f"http://localhost:{outside}/" for inside, outside in ports.items()}
        for url in self.urls.values():
            self._context.notify(f"A job serves {url} ({clip(self.text, 80)})", "info")

    async def _read(self, pipe: asyncio.StreamReader, stream: Callable[[str], None] | None) -> None:
        streamed = 0
        while data := await pipe.read(CHUNK_BYTES):
            self.output.add(data)
            if stream and streamed < MAX_STREAMED_BYTES:
                streamed += len(data)
                text = self.output.latest
                if streamed >= MAX_STREAMED_BYTES:
                    text += "\n[… further output is not streamed …]\n"
                if text:
                    stream(text)
        self.output.add(b"")

    def _outcome(self, status: int | None, timeout: float) -> list[str]:
        if status is None:
            advice = "" if self._background else " Raise timeout, or set background."
            return [f"Timed out after {timeout:g} seconds and was stopped.{advice}"]
        notes = [f"Exit status {status}"] if status else []
        if _DETACHES.search(self.text) and not self._background:
            notes.append("What a command leaves running ends with it. Set background to keep it.")
        return notes

    async def _hints(self, text: str, status: int | None) -> list[str]:
        if self._over_limit or not self._confined:
            return self._over_limit
        remaps = self._context.policy.sandbox.remaps
        return await asyncio.to_thread(
            sandbox_hints, text, self._confined, failed=status != 0, remaps=remaps
        )
