"""One run of a shell command, under its agent's policy."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable
from contextlib import AsyncExitStack
from subprocess import STDOUT

from agentls.policy.sandbox import SandboxError
from agentls.tools.base import ToolContext, ToolError, ToolResult
from agentls.tools.command_output import Output
from agentls.tools.process import ProcessTree, spawn
from agentls.workspace.command_view import CommandView

CHUNK_BYTES = 2**18
MAX_STREAMED_BYTES = 2**20
# Not the PATH's bash, which a project's folder could supply.
_SHELL_FOLDERS = os.pathsep.join(
    ["/bin", "/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"]
)
_NO_NETWORK = re.compile(
    r"Network is unreachable|Could not resolve|Temporary failure in name res|EAI_AGAIN|ENETUNREACH"
)


class Command:
    def __init__(
        self, text: str, context: ToolContext, *, unsandboxed: bool, background: bool
    ) -> None:
        self.text = text
        self.output = Output()
        self.started = asyncio.Event()
        self._context = context
        self._unsandboxed = unsandboxed
        self._background = background
        self._mounts = context.policy.mounts(unsandboxed)

    async def run(self, timeout: float, stream: Callable[[str], None] | None) -> ToolResult:
        """Cancelling this ends the command and everything that it started."""
        writes = self._context.policy.preset != "read_only"
        async with self._context.files.command(
            writes=writes, can_mount=self._mounts, background=self._background
        ) as view:
            async with AsyncExitStack() as running:
                tree = await self._start(view, running)
                self.started.set()
                try:
                    status = await asyncio.wait_for(self._follow(tree, stream), timeout)
                except TimeoutError:
                    status = None
            text = self.output.take()
            view.busy = "Device or resource busy" in text
        notes = [*self._outcome(status, timeout), *self._hints(text, status), *view.notes]
        lines = [text.removesuffix("\n") or "(no output)", *(f"[{note}]" for note in notes)]
        return ToolResult("\n".join(lines), is_error=status != 0)

    async def _start(self, view: CommandView, running: AsyncExitStack) -> ProcessTree:
        policy, root = self._context.policy, self._context.files.roots[0]
        env = policy.environment(self._context.env, self._unsandboxed)
        shell = shutil.which("bash", path=_SHELL_FOLDERS) or "/bin/sh"
        # bash would read ~/.bashrc if it took itself to be started by sshd.
        argv = [shell, *(["--norc"] if shell.endswith("bash") else []), "-c", "--", self.text]
        try:
            if self._mounts:
                confinement = await asyncio.to_thread(policy.confinement, view)
                launch = await running.enter_async_context(
                    policy.sandbox.launch(argv, env, confinement)
                )
                starting = spawn(
                    launch.argv,
                    cwd=root,
                    env={},
                    stderr=STDOUT,
                    pass_fds=launch.fds,
                    contained=True,
                )
            else:
                starting = spawn(argv, cwd=root, env=env, stderr=STDOUT)
            tree = await starting
        except (OSError, SandboxError) as error:
            raise ToolError(f"The command did not start: {error}.") from None
        running.push_async_callback(tree.aclose)
        return tree

    async def _follow(self, tree: ProcessTree, stream: Callable[[str], None] | None) -> int:
        assert tree.process.stdout
        streamed = 0
        while data := await tree.process.stdout.read(CHUNK_BYTES):
            self.output.add(data)
            if stream and streamed < MAX_STREAMED_BYTES:
                streamed += len(data)
                text = self.output.decode(data)
                if streamed >= MAX_STREAMED_BYTES:
                    text += "\n[… further output is not streamed …]\n"
                if text:
                    stream(text)
        return await tree.wait()

    def _outcome(self, status: int | None, timeout: float) -> list[str]:
        if status is None:
            advice = "" if self._background else " Raise timeout, or set background."
            return [f"Timed out after {timeout:g} seconds and was stopped.{advice}"]
        return [f"Exit status {status}"] if status else []

    def _hints(self, text: str, status: int | None) -> list[str]:
        """Say when a failure is the sandbox's doing, so that the model does not fight it."""
        preset = self._context.policy.preset
        if not self._mounts or preset == "allow_all":
            return []
        refused = re.search(r"read-only file system", text, re.IGNORECASE)
        if preset == "read_only":
            why = "The policy is read_only: commands run in a sandbox that cannot change files."
            return [why] if refused or status else []
        if refused or _NO_NETWORK.search(text):
            return [
                "The sandbox lets commands write only in the workspace, not in .git or .agentls, "
                "and has no network unless the profile grants it. Set unsandboxed to ask the user."
            ]
        return []
