"""Freezes what a release stores, and thaws it for a later one.

To freeze this version: `python -m tests.release.stored`. A released folder never changes.
"""

import asyncio
import hashlib
import json
import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from agentls_protocol import __version__
from tests.support.model_server import Answer, Held, HttpError, ModelServer, ToolCalls
from tests.support.user import User

RELEASED = Path(__file__).with_name("released")
DATABASES = ("agents.db", "undo.sqlite")
PLACE = "/frozen/ws"
REASONERS = {
    "chat": "openai-chat:scripted",
    "responses": "openai:gpt-6.1-sol",
    "anthropic": "anthropic:claude-sonnet-5-5",
    "gemini": "google:gemini-3.8-flash",
}
PROFILE = """\
policy: workspace_only
enable: [report_findings]
subagents: [ask]
team: {profiles: [ask]}
triggers:
  - {name: manual, prompt: Look around.}
"""


def moved(text, old, new):
    """Paths are stored as text and as blobs."""
    old, new = str(old), str(new)
    return text.replace(old, new).replace(old.encode().hex().upper(), new.encode().hex().upper())


def trust_record(state, ws):
    return state / "trust" / f"{hashlib.sha256(bytes(ws)).hexdigest()}.json"


def write_project(ws):
    (ws / ".agentls/agents").mkdir(parents=True)
    (ws / ".agentls/agents/lead.yaml").write_text(PROFILE)


def thaw(release, state, ws):
    shutil.copytree(release / "files", ws, dirs_exist_ok=True)
    write_project(ws)
    (state / "trust").mkdir(parents=True)
    state.chmod(0o700)
    trust_record(state, ws).write_text(moved((release / "trust.json").read_text(), PLACE, ws))
    for name in DATABASES:
        with closing(sqlite3.connect(state / name)) as connection:
            connection.executescript(moved((release / f"{name}.sql").read_text(), PLACE, ws))
    with closing(sqlite3.connect(state / "undo.sqlite")) as connection, connection:
        # Or they would have expired.
        connection.execute("UPDATE changes SET at = ?", (time.time(),))
        connection.execute("UPDATE copies SET used_at = ?", (time.time(),))


def thaw_reasoning(release, state, ws, url):
    """The endpoint moves too: ids are sent back only to the address that gave them."""
    stored = re.sub(r"http://127\.0\.0\.1:\d+", url, (release / "reasoning.db.sql").read_text())
    state.mkdir(mode=0o700, parents=True)
    with closing(sqlite3.connect(state / "agents.db")) as connection:
        connection.executescript(moved(stored, PLACE, ws))


def every_provider(url):
    env = {"ANTHROPIC_BASE_URL": url, "GOOGLE_GEMINI_BASE_URL": url}
    return env | {"ANTHROPIC_API_KEY": "test-key", "GEMINI_API_KEY": "test-key"}


def replies_in(request):
    """All that a request holds between the first prompt and the last, as its dialect spells it."""
    [history] = (
        request.json[key] for key in ("messages", "input", "contents") if key in request.json
    )
    prompts = [place for place, item in enumerate(history) if item.get("role") == "user"]
    return history[prompts[0] + 1 : prompts[-1]]


async def reason_in_every_dialect(user, model, ws):
    """Returns, for each agent, how the release sends its replies back with a further prompt."""
    editor = await user.editor(ws, standalone=True, env=every_provider(model.url))
    view = [("view_file", {"path": "a.txt"})]
    sent = {}
    for agent, name in REASONERS.items():
        await editor.create(agentId=agent, policy="read_only", options={"model": name})
        model.play([Answer("Looking.", view, "Où est-il?"), Answer("It is short.", (), "Seen.")])
        await editor.prompt(agent, "Read it")
        model.play([HttpError(400)])
        await editor.prompt(agent, "Refused")
        sent[agent] = replies_in(model.requests[0])
    return sent


async def use_everything(user, model, ws):
    """Returns an export, and leaves one turn waiting and one interrupted."""
    editor = await user.editor(ws, standalone=True)
    await editor.call("trust/set")
    lead = await editor.create(profile="lead", agentId="lead", options={"effort": "low"})
    finding = {"path": "a.txt", "line": 1, "message": "Too short"}
    model.play(
        [
            Answer(
                "Editing.", [("edit_file", {"path": "a.txt", "old": "un", "new": "deux é"})], "Hm."
            ),
            ToolCalls.one("start_subagent", profile="ask", task="Count"),
            "Two.",
            ToolCalls.one("report_findings", findings=[finding]),
            "Edited.",
        ],
        default="Fine.",
    )
    turn = editor.start("agent/prompt", agentId=lead, content="Première question")
    await editor.respond(await editor.event("approval.requested"), remember="agent")
    await turn
    await editor.call("agent/followUp", agentId=lead, content="Queued")
    await editor.call("state/set", agentId=lead, key="colour", value=["red"])
    await editor.call("task/create", agentId=lead, title="A task")
    await editor.call("team/spawn", agentId=lead, name="mate", profile="ask")
    await editor.call("mail/send", agentId=lead, to="*", text="Hello")
    await editor.call("agent/wait", agentId=lead, team=True)
    await editor.call("agent/steer", agentId=lead, content="Still queued")
    fired = await editor.call("trigger/fire", triggerId="lead/manual")
    await editor.event("turn.ended", agentId=fired["agentId"])
    await editor.call("trigger/pause", triggerId="lead/manual")
    export = (await editor.call("agent/export", agentId=lead))["text"]

    model.play([ToolCalls.one("create_file", path="b.txt", content="drafted\n"), "Drafted."])
    await editor.prompt(await editor.create(profile="code", agentId="draft", draft=True), "Draft")
    model.play([ToolCalls.one("create_file", path="c.txt", content="approved\n"), Held()])
    for name in ("waiting", "interrupted"):
        await editor.create(profile="code", agentId=name)
    editor.start("agent/prompt", agentId="waiting", content="Create")
    await editor.event("approval.requested", agentId="waiting")
    editor.start("agent/prompt", agentId="interrupted", content="Think")
    await model.request(2)
    await editor.kill()
    return export


async def freeze(folder, release):
    ws, home = folder / "ws", folder / "home"
    write_project(ws)
    (ws / "a.txt").write_text("un\n")
    with ModelServer() as model:
        user = User(home, folder, model.url)
        export = await use_everything(user, model, ws)
        await user.close()
    state = user.config_dir / "state"
    shutil.copytree(ws, release / "files", ignore=shutil.ignore_patterns(".*"))
    texts = {"export.json": export, "trust.json": trust_record(state, ws).read_text()}
    texts |= {f"{name}.sql": dump(state / name) for name in DATABASES}
    for name, text in texts.items():
        (release / name).write_text(moved(text, ws, PLACE))


async def freeze_reasoning(folder, release):
    ws = folder / "reasoning"
    ws.mkdir()
    (ws / "a.txt").write_text("un\n")
    with ModelServer() as model:
        user = User(folder / "reasoner", folder, model.url)
        sent = await reason_in_every_dialect(user, model, ws)
        await user.close()
    stored = dump(user.config_dir / "state/agents.db")
    (release / "reasoning.db.sql").write_text(moved(stored, ws, PLACE))
    (release / "reasoning.json").write_text(json.dumps(sent, indent=1) + "\n")


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        pragmas = [
            f"PRAGMA {pragma} = {connection.execute(f'PRAGMA {pragma}').fetchone()[0]};"
            for pragma in ("application_id", "user_version")
        ]
        return "\n".join([*pragmas, *connection.iterdump(), ""])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (freeze, freeze_reasoning):
            asyncio.run(part(Path(scratch).resolve(), RELEASED / __version__))
