"""An agent whose model makes exactly the calls that a test names, through the real daemon."""

import os

from tests.support.model_server import ToolCalls
from tests.support.programs import require_sandbox

PAUSE = "echo paused; read -r _ < gate"
"""A shell command that waits for `Driver.resume`."""


def tree(root):
    """Every entry with its mode and content."""
    found = {}
    for folder, folders, names in os.walk(root):
        for path in (root / folder / name for name in folders + names):
            is_link = path.is_symlink()
            content = os.readlink(path) if is_link else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = path.lstat().st_mode, content
    return found


def paths(problems):
    return [problem["path"] for problem in problems]


class Driver:
    def __init__(self, editor, model, agent_id):
        self.editor, self.model, self.id = editor, model, agent_id
        self.result = None
        self.ended = []

    @classmethod
    async def create(cls, editor, model, **params):
        params = params if "profile" in params else {"policy": "workspace_only"} | params
        return cls(editor, model, await editor.create(**params))

    def start(self, *replies):
        """A reply is one call, as a name and arguments, or a list of them."""
        steps = [ToolCalls(reply if isinstance(reply, list) else [reply]) for reply in replies]
        if any(name == "run_command" for step in steps for name, _ in step.calls):
            require_sandbox()
        self.model.play([*steps, "Done."], default="Done.")
        self._first_event = len(self.editor.events)
        self._turn = self.editor.start("agent/prompt", agentId=self.id, content="Go.")

    async def approval(self):
        return await self.editor.event("approval.requested", agentId=self.id)

    async def finish(self):
        """Allows what is still asked. Returns what the model was told of each call."""
        answered = set()

        def pending():
            events = self._events()
            closed = {e["approvalId"] for e in events if e["type"] == "approval.resolved"}
            asked = [e for e in events if e["type"] == "approval.requested"]
            return [e for e in asked if e["approvalId"] not in closed | answered]

        def over():
            return any(event["type"] == "turn.ended" for event in self._events())

        await self.editor.sync()
        while not over():
            await self.editor.until(lambda: pending() or over())
            for approval in pending():
                answered.add(approval["approvalId"])
                await self.editor.respond(approval)
        self.result = await self._turn
        assert self.result["status"] == "completed", self.result
        self.ended = [event for event in self._events() if event["type"] == "tool.ended"]
        return [event["output"] for event in self.ended]

    async def turn(self, *replies):
        self.start(*replies)
        return await self.finish()

    async def call(self, tool, /, **args):
        [output] = await self.turn((tool, args))
        return output

    async def run(self, command, **args):
        return await self.call("run_command", command=command, **args)

    async def pause_in(self, command, *earlier):
        """Run a command up to the `PAUSE` in it, after some other calls."""
        if not (self.editor.ws / "gate").exists():
            os.mkfifo(self.editor.ws / "gate")
        self.start(*earlier, ("run_command", {"command": command}))
        for _ in range(len(earlier) + 1):
            await self.editor.respond(await self.approval())
        await self.editor.event("tool.output", agentId=self.id)

    async def resume(self):
        (self.editor.ws / "gate").write_text("\n")
        return await self.finish()

    async def undo(self, **params):
        return await self.ask("agent/undo", **params)

    async def redo(self, **params):
        return await self.ask("agent/redo", **params)

    async def ask(self, method, **params):
        return await self.editor.call(method, agentId=self.id, **params)

    def _events(self):
        return [e for e in self.editor.events[self._first_event :] if e["agentId"] == self.id]


def view(path):
    return "view_file", {"path": path}


def edit(path, old, new):
    return "edit_file", {"path": path, "old": old, "new": new}


def create(path, content):
    return "create_file", {"path": path, "content": content}


def run(command):
    return "run_command", {"command": command}
