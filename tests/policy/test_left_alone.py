"""An ordinary job from start to finish in `auto`: install, edit, test, serve and commit."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.model_server import ToolCalls
from tests.support.programs import require
from tests.support.registry import publish
from tests.support.servers import browse, free_port
from tests.support.steps import write

NAMES = "abcde"


@dataclass
class Project:
    files: dict
    source: str
    install: str
    test: str
    serve: str
    tool: str
    """Where an installer for one user puts it."""


def python_project(registry):
    total = " + ".join(f"{name}.V" for name in NAMES)
    files = {
        "pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
        f'[[tool.uv.index]]\nurl = "{registry}/simple"\ndefault = true\n',
        ".gitignore": ".venv\n__pycache__\n",
        "app.py": f"import answer, {', '.join(NAMES)}\nPAGE = str(answer.N + {total})\n",
        "test_app.py": "import unittest, app\nclass T(unittest.TestCase):\n"
        "    def test_page(self): self.assertGreater(int(app.PAGE), 42)\n",
        "serve.py": "import sys, app, wsgiref.simple_server as web\n"
        "page = lambda _, start: (start('200 OK', []), [app.PAGE.encode()])[1]\n"
        "web.make_server('localhost', int(sys.argv[1]), page).serve_forever()\n",
        **{f"{name}.py": "V = 0\n" for name in NAMES},
    }
    commands = "uv add answer", "uv run python -B -m unittest", "uv run python -B serve.py {}"
    return Project(files, "{}.py", *commands, ".local/bin/uv")


def node_project(registry):
    total = " + ".join(f"require('./{name}').V" for name in NAMES)
    scripts = {"test": "node --test", "dev": "node serve.js"}
    files = {
        "package.json": json.dumps({"name": "app", "scripts": scripts}),
        ".npmrc": f"registry={registry}\nupdate-notifier=false\n",
        ".gitignore": "node_modules\n",
        "app.js": f"exports.PAGE = String(require('answer').N + {total})\n",
        "app.test.js": "require('assert')(require('./app').PAGE > 42)\n",
        "serve.js": "require('http').createServer((_, r) => r.end(require('./app').PAGE))"
        ".listen(process.argv[2])\n",
        **{f"{name}.js": "exports.V = 0\n" for name in NAMES},
    }
    commands = "npm install answer", "npm test", "npm run dev -- {}"
    return Project(files, "{}.js", *commands, ".nvm/versions/node/v0/bin/node")


def asks_or_ends(event):
    return event["type"] in ("approval.requested", "tool.ended")


@pytest.mark.parametrize("at_home", [False, True], ids=["plain", "worktree_and_home_toolchain"])
@pytest.mark.parametrize("make", [python_project, node_project])
async def test_it_takes_one_approval_and_then_none(
    make, at_home, sandbox, user, ws, out, model, site
):
    def git(*args):
        run = subprocess.run(["git", *args], cwd=ws, env=user.env, check=True, capture_output=True)
        return run.stdout.decode()

    publish(site, site.url)
    project, env = make(site.url), {"UV_PYTHON_DOWNLOADS": "never"}
    write(ws, project.files)
    for args in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*args)
    name = Path(project.tool).name
    original = require(shutil.which(name, path=user.env["PATH"]), name)
    if at_home:
        git("worktree", "add", out / "linked")
        ws, installed = out / "linked", out / "home" / project.tool
        write(installed.parent, {name: f'#!/bin/sh\nexec {original} "$@"\n'})
        installed.chmod(0o755)
        env |= {"HOME": str(out / "home"), "PATH": f"{installed.parent}:{user.env['PATH']}"}
        project.install = f"[ $(command -v {name}) = {installed} ] && {project.install}"
    editor = await user.editor(ws, env=env)

    for number in (1, 2):
        agent = await editor.create(profile={"policy": "workspace_only", "mode": "auto"})
        change = {"old": f"V = {number - 1}", "new": f"V = {number}"}
        model.play(
            [
                ToolCalls.one("run_command", command=project.install),
                *(
                    ToolCalls.one("edit_file", path=project.source.format(n), **change)
                    for n in NAMES
                ),
                ToolCalls.one("run_command", command=project.test),
                ToolCalls.one(
                    "run_command", command=project.serve.format(free_port()), background=True
                ),
                ToolCalls.one(
                    "run_command", command=f"git add -A && git commit -m 'Round {number}'"
                ),
                "Done.",
            ]
        )
        turn = editor.start("agent/prompt", agentId=agent, content="Go")
        if number == 1:
            approval = await editor.take(editor.events, asks_or_ends, "a question")
            assert approval["type"] == "approval.requested", approval["output"]
            assert approval["host"] == f"localhost:{site.server_port}"
            await editor.respond(approval, remember="workspace")
        assert (await turn)["status"] == "completed"
        ended = [e for e in editor.events if e["type"] == "tool.ended" and e["agentId"] == agent]
        assert [e["status"] for e in ended] == ["ok"] * 9, [e["output"] for e in ended]

        notice = await editor.event("notice", agentId=agent, level="info")
        link = re.search(r"http://localhost:\d+/", notice["message"])[0]
        assert await browse(link) == str(42 + 5 * number)
        await editor.call("agent/cancel", agentId=agent)
        assert git("log", "-1", "--format=%s") == f"Round {number}\n"
        assert git("status", "--porcelain") == ""
    assert sum(event["type"] == "approval.requested" for event in editor.events) == 1
    assert "answer" in git("show", "HEAD~1")
