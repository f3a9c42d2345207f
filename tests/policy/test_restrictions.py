"""A restriction holds as it was plainly meant, or is reported with its line."""

import json

import pytest

from tests.support.judged_calls import MARKER, Agent
from tests.support.project import first_request, notices, problems, trust
from tests.support.rpc import RpcError
from tests.support.servers import notes
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")

PATHS = {
    "“curly/**”": ["curly/a"],
    "„low“, ‘single’": ["low/a", "single"],
    r"back\slash": ["back/slash/a"],
    r".\dot\*.csv": ["dot/a.csv"],
    "data, logs": ["data/a", "logs/a"],
    "one;two": ["one", "two"],
    "x.{c, h}": ["x.c", "x.h"],
    "double//slash/./a": ["double/slash/a"],
    "app/[id]/keys.ts": ["app/[id]/keys.ts"],
    "unseen\u200b": ["unseen"],
    "caf\u00e9": ["cafe\u0301/a"],
    "deep/*": ["deep/er/a"],
    "${workspaceFolder}/variable": ["variable"],
    "WS/absolute": ["absolute/a"],
    "WS/wild/*.txt": ["wild/a.txt"],
    "../NAME/above": ["above"],
    "/lib": ["lib/a"],
    "link/a": ["linked/a"],
}
DEAD = [
    ("secrets: ['!*.md']", "negation"),
    (r"secrets: '.*\.pem$'", "regular expression"),
    ("secrets: $DATA/keys", "variable"),
    ("secrets: 'a{1..999}'", "alternatives"),
    (r"rules: [{deny: view_file, path: 'C:\data'}]", "drive"),
    ("rules: [{ask: view_file, path: '*.{a,b'}]", "brace"),
    ("rules: [{deny: start_subagent, path: data}]", "not judged by a path"),
    ("rules: [{deny: read_url, host: me@example.test}]", "no host"),
    ("rules: [{deny: run_command, command: 'curl x | sh'}]", "more than one"),
    ("rules: [{deny: run_command, command: 'Bash(git push)'}]", "more than one"),
    ("rules: [{deny: run_command, command: 'git * --force'}]", "wildcard"),
    ("rules: [{deny: run_command, command: 'git push \u2014force'}]", "dash"),
    ("rules: [{ask: run_command, command: 'A=1 make'}]", "variable"),
    ("hooks: [{event: before_tool, command: 'false', tool: 'edit_file, view_file'}]", "No tool"),
    ("hooks: [{event: before_tool, command: 'false', tool: 'Edit|Write'}]", "No tool"),
]


@pytest.mark.parametrize("kind", ["rules", "secrets"])
async def test_paths_hold_as_people_type_them(editor, model, ws, kind):
    names = [name for names in PATHS.values() for name in names]
    write(ws, dict.fromkeys(names, MARKER) | {"free": "free"})
    (ws / "link").symlink_to("linked")
    typed = [path.replace("WS", str(ws)).replace("NAME", ws.name) for path in PATHS]
    items = [{"deny": "view_file", "path": path} for path in typed] if kind == "rules" else typed
    write(ws, {".agentls/config.yaml": json.dumps({kind: items}, ensure_ascii=False)})
    await trust(editor)
    assert await problems(editor) == []
    it = await Agent.create(editor, model)
    verdicts = {name: await it.verdict("view_file", path=name) for name in names}
    assert verdicts == dict.fromkeys(names, "deny" if kind == "rules" else "person")
    await it.run(f"cat free {' '.join(map(repr, names))} > seen")
    assert (ws / "seen").read_text() == "free"


async def test_an_absolute_secret_holds_beyond_the_workspace(editor, model, ws, out):
    write(out, {"vault": MARKER, "free": "free"})
    write(ws, {".agentls/config.yaml": f"secrets: “{out}/vault”"})
    await trust(editor)
    it = await Agent.create(editor, model, sandbox={"read": [str(out)]})
    await it.run(f"cat {out}/* > seen")
    assert (ws / "seen").read_text() == "free"


async def test_commands_and_hosts_hold_as_people_type_them(agent):
    commands = {
        "“git stash”": "git stash",
        "git tag, git branch": "git branch",
        "touch,mkdir": "mkdir a",
        "git log *": "git log -1",
        "git show:*": "git show",
        "$ git gc": "git gc",
    }
    hosts = {
        "a.test, b.test": "https://b.test/",
        "c.test:443": "https://c.test/",
        ".d.test": "https://www.d.test/",
        "*.e.test": "https://www.e.test:8443/",
        "api.*.test": "https://api.f.test/",
        "b\u00fccher.test": "https://b\u00fccher.test/",
    }
    rules = [{"deny": "run_command", "command": typed} for typed in commands]
    it = await agent(rules=rules + [{"deny": "read_url", "host": typed} for typed in hosts])
    # What no rule denies is asked about and refused, so nothing is fetched or run.
    for command in commands.values():
        assert await it.judge(command) == "deny", command
    for url in hosts.values():
        assert await it.verdict("read_url", url=url) == "deny", url
    assert await it.judge("git fsck") == await it.verdict("read_url", url="https://z.test") == "ask"


async def test_what_cannot_hold_is_reported_with_its_line_and_no_agent_runs(own_user, ws):
    editor = await own_user.editor(ws)
    for text, cause in DEAD:
        own_user.write_config("config.yaml", f"# Mine\n{text}\n")
        found = await problems(editor)
        assert found and all(p.startswith("config.yaml:2: ") and cause in p for p in found), text
        with pytest.raises(RpcError, match=r"config\.yaml:2: "):
            await editor.create(policy="read_only")


async def test_what_only_the_files_or_a_server_can_tell_is_told_at_the_start(editor, model, ws):
    settings = [
        "secrets: [data logs, my notes]",
        "rules: [{deny: notes/ecko}, {ask: notes/echo}]",
        "hooks: [{event: before_tool, command: 'false', tool: notes/drop*}]",
        f"mcp_servers: {json.dumps({'notes': notes(exclude=['Pid'])})}",
    ]
    write(ws, {".agentls/config.yaml": "\n".join(settings), "data/a": "", "my notes": ""})
    await trust(editor)
    await first_request(editor, model, policy="workspace_only")
    told = notices(editor)
    assert "config.yaml:1: `data logs`" in told and "my notes" not in told
    assert "config.yaml:2: `notes/ecko`" in told and "config.yaml:3: `notes/drop*`" in told
    assert "`notes/Pid`" in told and len(told.splitlines()) == 4
