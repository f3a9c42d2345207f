"""Freezes what a release stores, and thaws it for a later one.

To freeze this version: `python -m tests.release.stored`. A released folder never changes.
"""

import asyncio
import hashlib
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from agentls_protocol import __version__
from tests.support.model_server import Answer, Held, ModelServer, ToolCalls
from tests.support.user import User

RELEASED = Path(__file__).with_name("released")
DATABASES = ("agents.db", "undo.sqlite")
PLACE = "/frozen/ws"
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
    for name in DATABASES:
        with closing(sqlite3.connect(state / name)) as connection:
            pragmas = [
                f"PRAGMA {pragma} = {connection.execute(f'PRAGMA {pragma}').fetchone()[0]};"
                for pragma in ("application_id", "user_version")
            ]
            texts[f"{name}.sql"] = "\n".join([*pragmas, *connection.iterdump(), ""])
    for name, text in texts.items():
        (release / name).write_text(moved(text, ws, PLACE))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(freeze(Path(scratch).resolve(), RELEASED / __version__))
