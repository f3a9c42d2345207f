"""Has the scripted model make one call at a time, and reports what became of it."""

import asyncio
import shlex
import sys
from dataclasses import dataclass

from tests.support.model_server import ToolCalls

MARKER = "made-up-marker-5417"

# Leaves a child, a grandchild in a session of its own, and a lock that lasts as long as any does.
TREE = "exec 9> lock; flock 9; (setsid sleep 300 &); sleep 300 & echo ready; wait"


@dataclass
class Call:
    approval: dict | None
    status: str
    output: str
    streamed: str

    @property
    def verdict(self):
        if self.approval:
            return "person" if self.approval.get("needsPerson") else "ask"
        return "deny" if self.status == "denied" else "run"


class Agent:
    def __init__(self, editor, model, agent_id):
        self.editor, self.model, self.id = editor, model, agent_id

    @classmethod
    async def create(cls, editor, model, policy="workspace_only", **profile):
        return cls(editor, model, await editor.create(profile={"policy": policy, **profile}))

    def begin(self, tool, **args):
        self.model.play([ToolCalls.one(tool, **args), "done"])
        return self.editor.start("agent/prompt", agentId=self.id, content="go")

    async def call(self, tool, answer="deny", remember=None, **args):
        first = len(self.editor.events)

        def seen(*types):
            events = self.editor.events[first:]
            return [e for e in events if e["type"] in types and e["agentId"] == self.id]

        turn = self.begin(tool, **args)
        await self.editor.until(lambda: seen("approval.requested", "turn.ended") or turn.done())
        approval = next(iter(seen("approval.requested")), None)
        if approval:
            await self.editor.respond(approval, answer, remember=remember)
        result = await turn
        assert result["status"] == "completed", result
        (ended,) = seen("tool.ended")
        streamed = "".join(event["text"] for event in seen("tool.output"))
        return Call(approval, ended["status"], ended["output"], streamed)

    async def verdict(self, tool, **args):
        return (await self.call(tool, **args)).verdict

    async def judge(self, command, **args):
        return await self.verdict("run_command", command=command, **args)

    async def run(self, command, **args):
        return await self.call("run_command", "allow", command=command, **args)

    async def offered(self):
        self.model.play(["done"])
        await self.editor.prompt(self.id, "go")
        return set(self.model.requests[0].tools)

    async def grow_tree(self, **args):
        """Start `TREE`, and return the turn once all its processes run."""
        self.editor.approve_all()
        turn = self.begin("run_command", command=TREE, **args)
        await self.editor.event("tool.output", agentId=self.id)
        return turn


async def tree_is_gone(ws, patience=20):
    assert (ws / "lock").exists()
    waiter = await asyncio.create_subprocess_exec("flock", "-w", str(patience), ws / "lock", "true")
    return await waiter.wait() == 0


def python(code):
    return shlex.join([sys.executable, "-S", "-c", code])
