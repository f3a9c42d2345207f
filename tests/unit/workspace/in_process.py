"""The file tools without a daemon, for the tests that make thousands of calls."""

import asyncio
import itertools
import subprocess
from types import SimpleNamespace

from agentls.config.locations import locate
from agentls.tools.base import ToolError
from agentls.tools.files.create_file import CreateFile
from agentls.tools.files.delete_file import DeleteFile
from agentls.tools.files.edit_file import EditFile
from agentls.tools.files.find_file import FindFile
from agentls.tools.files.list_dir import ListDir
from agentls.tools.files.move_file import MoveFile
from agentls.tools.files.search_dir import SearchDir
from agentls.tools.files.view_file import ViewFile
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.revert import Wish
from agentls.workspace.service import FileService
from agentls_protocol.approvals import Answer

CLASSES = ViewFile, ListDir, FindFile, SearchDir, CreateFile, EditFile, MoveFile, DeleteFile
TOOLS = {tool.name: tool() for tool in CLASSES}
REFUSED = ToolError, FileError


class InProcess:
    def __init__(self, top):
        self.top, self.ws = top, top / "ws"
        self.ws.mkdir(exist_ok=True)
        self.locations = locate({"HOME": str(top / "home"), "AGENTLS_HOME": str(top / "home/a")})
        self.service = FileService(self.locations)
        self._turns = itertools.count()
        self.new_turn()

    def new_turn(self, draft=None):
        self.turn = f"turn-{next(self._turns)}"
        self.files = self.service.open(
            workspace=self.ws,
            roots=[self.ws],
            agent_id=draft or "agent",
            turn_id=self.turn,
            secrets=[],
            unconfined=False,
            draft=draft,
        )
        return self.turn

    async def plan(self, name, /, **arguments):
        tool = TOOLS[name]
        policy = SimpleNamespace(hidden=lambda _: None, standing_preset="workspace_only")
        context = SimpleNamespace(files=self.files, policy=policy, mask=None)  # No secrets here.
        args = tool.parse(arguments)
        access = await tool.access(args, context)
        if not all(path.is_relative_to(self.ws) for path in access.reads):
            raise ToolError("The policy would judge this read, since it is outside the roots.")
        return await tool.plan(args, context)

    async def call(self, name, /, **arguments):
        plan = await self.plan(name, **arguments)
        return (await plan.run(Answer(decision="allow"))).text

    def command(self, can_mount=False):
        return self.files.command(writes=True, can_mount=can_mount, background=False)

    def spawn(self, view, *argv, stdin=b""):
        """Run a program as the command of `view`, which starts only one."""
        argv, fds = (view.tap.wrap(argv), view.tap.fds) if view.tap else (argv, ())
        subprocess.run(argv, cwd=self.ws, input=stdin, pass_fds=fds, check=True)

    async def shell(self, line, stdin=b""):
        async with self.command() as view:
            self.spawn(view, "/bin/sh", "-c", line, stdin=stdin)

    async def revert(self, turn=None, **wish):
        return await self.service.revert([turn or self.turn], [self.ws], Wish(**wish))


class MemoryEditor:
    """Holds one document. `interrupt` is called wherever a real user could type."""

    can_edit = True

    def __init__(self, buffers, path, *, can_save=False, lies=False, late=False):
        self.buffers, self.path = buffers, path
        self.can_save, self.lies, self.late = can_save, lies, late
        self.text, self.version = path.read_bytes().decode(), 1
        self.interrupt = lambda: None
        buffers.open(self, path, self.text, self.version)

    def type(self, text):
        self.text, self.version = text, self.version + 1
        self._report()

    def write(self):
        self._report()
        self.path.write_bytes(self.text.encode())
        self.buffers.saved(self, self.path)

    async def apply_edit(self, path, version, text, edits):
        self.interrupt()
        if version != self.version:
            return self.lies
        for edit in reversed(edits):
            text = text[: edit.start] + edit.new + text[edit.end :]
        self.text, self.version = text, self.version + 1
        if self.late:
            asyncio.get_running_loop().call_soon(self._report)
        else:
            self._report()
            self.interrupt()
        return True

    async def save(self, path, version):
        self.interrupt()
        if saved := version == self.version:
            self.write()
        return saved

    def _report(self):
        if self.buffers.get(self.path).version != self.version:
            self.buffers.change(self, self.path, self.text, self.version)
