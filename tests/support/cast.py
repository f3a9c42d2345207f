"""A scripted model that plays each of several agents from its own script."""

import json
import re
from collections import defaultdict, deque

from tests.support.model_server import ToolCalls

call = ToolCalls.one
PARENT = {"policy": "workspace_only", "subagents": ["code", "ask"]}
LEAD = {"policy": "workspace_only", "team": {"profiles": ["code", "ask"]}}


def delegate(task, profile="code", **more):
    return call("start_subagent", profile=profile, task=task, **more)


def together(*replies):
    return ToolCalls([one for reply in replies for one in reply.calls])


def write(path):
    return call("create_file", path=path, content=f"{path}\n")


def role_of(request):
    """A member's name in its team, or else the agent's first prompt."""
    named = re.search(r"(?:You are|You lead a team, as) `(\w+)`", request.system)
    return named[1] if named else request.prompts[0]


def last_words(request):
    """The last result or user message."""
    return request.items[-1][2]


class Cast:
    """A script is a list of steps, after which the agent says `ok`, or one step for good."""

    def __init__(self, model):
        self.model = model
        self._scripts = defaultdict(deque)
        model.play([], default=self._step)

    def play(self, **scripts):
        for role, script in scripts.items():
            self._scripts[role] = deque(script) if isinstance(script, list) else script

    def requests(self, role):
        return [request for request in self.model.requests if role_of(request) == role]

    def last(self, role):
        return self.requests(role)[-1]

    def _step(self, request):
        script = self._scripts[role_of(request)]
        return script if not isinstance(script, deque) else script.popleft() if script else "ok"


class Team:
    """An agent, with the methods that name it."""

    def __init__(self, editor, agent_id):
        self.editor, self.id = editor, agent_id

    @classmethod
    async def create(cls, editor, profile=LEAD, **params):
        return cls(editor, await editor.create(profile=profile, **params))

    async def call(self, method, **params):
        return await self.editor.call(method, agentId=self.id, **params)

    async def error(self, method, **params):
        return await self.editor.error(method, agentId=self.id, **params)

    async def spawn(self, name, profile="code", **params):
        return (await self.call("team/spawn", name=name, profile=profile, **params))["agentId"]

    async def send(self, to, text, **params):
        return (await self.call("mail/send", to=to, text=text, **params))["mail"][0]["mailId"]

    async def add(self, task_id, *after):
        await self.call("task/create", title=f"Do {task_id}", taskId=task_id, dependsOn=after)

    async def idle(self):
        await self.call("agent/wait", team=True)

    async def mail(self):
        return (await self.call("mail/list"))["mail"]

    async def tasks(self):
        return {task["taskId"]: task for task in (await self.call("task/list"))["tasks"]}

    async def children(self, **params):
        return (await self.editor.call("agent/list", parentId=self.id, **params))["agents"]


def write_profiles(folder, **profiles):
    (folder / "agents").mkdir(parents=True, exist_ok=True)
    for name, profile in profiles.items():
        (folder / "agents" / f"{name}.yaml").write_text(json.dumps(profile))
    return folder
