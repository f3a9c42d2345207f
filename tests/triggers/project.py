"""A project with triggers. To show that a change starts no run, a later one is made, and the next
run must be about that one alone."""

import itertools
import re
import subprocess
import time

import yaml

from tests.support.rpc import PATIENCE

WRITER = {
    "policy": "workspace_only",
    "rules": [{"allow": tool} for tool in ("create_file", "edit_file", "run_command")],
}


def changed(request):
    """What a run was told, such as `modified: a.py`."""
    return re.findall(r"^(?:created|modified|deleted): .*", briefing(request), re.MULTILINE)


def briefing(request):
    return next(text for text in reversed(request.prompts) if text.startswith("Look"))


class Project:
    def __init__(self, user, ws, model):
        self.user, self.ws, self.model = user, ws, model
        self.editor = None
        self._serial = itertools.count(1)
        model.default = "Done."

    def write(self, name, text):
        path = self.ws / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def profile(self, name="watch", profile=None, **trigger):
        trigger = {"prompt": f"Look, {name}.", "debounce": 0.05} | trigger
        data = (profile or {"policy": "read_only"}) | {"triggers": [trigger]}
        self.write(f".agentls/agents/{name}.yaml", yaml.safe_dump(data))

    async def attach(self, folder=None, **options):
        self.editor = await self.user.editor(folder or self.ws, **options)
        await self.trust()
        return self.editor

    async def trust(self):
        await self.editor.call("trust/set", trusted=True)
        await self.triggers()

    async def watch(self, profile=None, **trigger):
        self.profile(profile=profile, **trigger)
        return await self.attach()

    async def triggers(self):
        return (await self.editor.call("trigger/list"))["triggers"]

    async def ended(self, status="completed"):
        return await self.editor.event("turn.ended", status=status)

    async def run(self):
        """The last request of the next run, once that has ended."""
        await self.ended()
        return self.model.requests[-1]

    async def nothing_ran(self, runs, marker="marker{}.py", text="x\n"):
        """After this many runs, which have ended, the next is the marker's."""
        self.write(name := marker.format(next(self._serial)), text)
        assert changed(await self.run()) == [f"created: {name}"]
        assert (
            sum(e["type"] == "turn.started" and "parentId" not in e for e in self.events)
            == runs + 1
        )

    @property
    def events(self):
        return self.editor.events

    async def explain(self, path, trigger="watch/1"):
        reply = await self.editor.call("trigger/explain", path=str(path), triggerId=trigger)
        return reply["explanations"][0]

    async def fate(self, path, part, trigger="watch/1"):
        """No event tells of a change that starts nothing, so this asks until it is decided."""
        deadline = time.monotonic() + PATIENCE
        while part not in (last := (await self.explain(path, trigger)).get("last", "")):
            assert time.monotonic() < deadline, f"{path}: {last!r} lacks {part!r}"

    def messages(self):
        return [params["message"] for params in self.editor.received("window/showMessage")]

    def git(self, *args):
        done = subprocess.run(
            ["git", "-c", "gc.auto=0", *args], cwd=self.ws, env=self.user.env, capture_output=True
        )
        assert done.returncode == 0, done.stderr

    def commit(self, message="Work"):
        self.git("add", "--", ".", ":!.agentls")
        self.git("commit", "-qm", message)
