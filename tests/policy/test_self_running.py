"""Files that other programs run by themselves change only with a person's yes."""

import re
import subprocess

import pytest

from tests.support.cast import PARENT, Cast, delegate, last_words
from tests.support.model_server import ToolCalls
from tests.support.project import notices
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")

RUNNING = [
    *(".envrc", "api/.envrc", ".mise.toml", "mise.local.toml", ".vscode/tasks.json"),
    *(".vscode/settings.json", "web/.VSCode/Launch.json", "all.code-workspace", ".nvim.lua"),
    *(".exrc", ".lazy.lua", ".dir-locals.el", ".zed/tasks.json", ".helix/languages.toml"),
    *(".idea/runConfigurations/a.xml", ".devcontainer/py/devcontainer.json", "a.sublime-project"),
    *(".husky/post-commit", ".githooks/pre-push", ".pre-commit-config.yaml", "lefthook.yml"),
    *("lint-staged.config.js", ".claude/settings.local.json", ".claude/hooks/a.sh"),
    *(".codex/config.toml", ".cursor/hooks.json", ".gemini/settings.json", "opencode.json"),
]
ORDINARY = [".vscode/extensions.json", "tasks.json", "src/hooks/a.js", "node_modules/a/.envrc"]
ALLOW_ALL_TOOLS = [{"allow": "*"}]


def set_git(ws, user, key, value):
    subprocess.run(["git", "config", key, value], cwd=ws, env=user.env, check=True)


async def test_no_rule_or_remembered_yes_lets_a_tool_write_them(agent, ws):
    it = await agent(rules=ALLOW_ALL_TOOLS)
    verdicts = {n: await it.verdict("create_file", path=n, content="x") for n in RUNNING + ORDINARY}
    assert verdicts == dict.fromkeys(RUNNING, "person") | dict.fromkeys(ORDINARY, "run")
    it = await agent()
    await it.call("create_file", "allow", "agent", path="notes.md", content="x")
    assert await it.verdict("move_file", path="notes.md", to=".envrc") == "person"
    assert await it.verdict("move_file", path="notes.md", to=".zed") == "person"
    allowed = await it.call("create_file", "allow", path=".nvim.lua", content="x")
    assert "Neovim" in allowed.approval["reason"] and not allowed.approval.get("canRemember")
    assert (ws / ".nvim.lua").exists()


async def test_what_git_is_set_to_run_and_what_links_lead_to_count_too(agent, ws, user):
    write(ws, {"shared/tasks.json": "kept", "scripts/check": "kept", "team.cfg": ""})
    (ws / ".vscode").symlink_to("shared")
    (ws / ".git/hooks").mkdir(exist_ok=True)
    (ws / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    it = await agent(rules=ALLOW_ALL_TOOLS)
    assert await it.verdict("create_file", path="tools/git/readme", content="x") == "run"
    set_git(ws, user, "include.path", "../team.cfg")
    write(ws, {"team.cfg": "[core]\nhooksPath = tools/git\n"})
    names = ["shared/tasks.json", "scripts/check", "team.cfg", "tools/git/post-commit"]
    for name in names:
        assert await it.verdict("create_file", path=name, content="x") == "person", name
    await it.run(f"echo changed | tee {' '.join(names)}; mv tools t; mv shared s")
    assert not [name for name in names[:3] if "changed" in (ws / name).read_text()]
    assert [path.name for path in (ws / "tools/git").iterdir()] == ["readme"]


async def test_a_command_cannot_change_those_that_exist(agent, ws):
    kept = [name for name in RUNNING if name != "api/.envrc"]
    write(ws, dict.fromkeys(kept + ORDINARY, "kept"))
    it = await agent()
    call = await it.run(f"echo changed | tee {' '.join(kept + ORDINARY)}; rm -r .husky; mv .zed z")
    assert "unsandboxed" in call.output
    assert {(ws / name).read_text() for name in kept} == {"kept"}
    assert {(ws / name).read_text() for name in ORDINARY} == {"changed\n"}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("echo x > .envrc", ".envrc"),
        ("echo x > a; mv a .nvim.lua", ".nvim.lua"),
        (
            "mkdir -p web/a; echo x > web/a/tasks.json; mv web/a web/.vscode",
            "web/.vscode/tasks.json",
        ),
        ("mkdir a; echo x > a/tasks.json; ln -s a .vscode", ".vscode/tasks.json"),
        ("mkdir -p node_modules/a; echo x > node_modules/a/.exrc; mv node_modules/a a", "a/.exrc"),
        ("mkdir a; touch a/tasks.json a/CACHEDIR.TAG; chmod 555 a; mv a .zed", ".zed/tasks.json"),
        (
            "git init -q a; mkdir -p a/.git/hooks; touch a/.git/hooks/pre-push",
            "a/.git/hooks/pre-push",
        ),
        ("git init -q a; echo fsmonitor = ./x >> a/.git/config", "a/.git/config"),
        ("mkdir -p a/git; echo x > a/git/pre-push; mv a tools", "tools/git/pre-push"),
        ("mkdir -p a/git; echo x > a/git/pre-push; ln -s a tools", "tools/git/pre-push"),
    ],
)
async def test_a_command_cannot_leave_a_new_one(agent, ws, user, editor, command, name):
    set_git(ws, user, "core.hooksPath", "tools/git")
    call = await (await agent()).run(command)
    assert not (ws / name).exists()
    assert "to ask the user" in call.output and "other programs run" in notices(editor)


async def test_a_new_repository_takes_no_setting_that_names_a_program(agent, ws):
    call = await (await agent()).run("git init -q a; git -C a config core.fsmonitor ./x")
    assert "to ask the user" in call.output
    assert "fsmonitor" not in (ws / "a/.git/config").read_text()


async def test_a_plain_new_repository_and_a_file_of_the_users_are_left_alone(agent, ws, editor):
    it = await agent()
    assert (await it.run("git init -q a; echo made")).output == "made"
    editor.approve_all()
    command = "mkdir -p $PWD/b; echo ready; until test -e done; do sleep 0.02; done"
    turn = it.begin("run_command", command=command)
    await editor.event("tool.output", text="ready\n")
    write(ws, {".envrc": "use flake"})
    write(ws, {"done": ""})
    await turn
    assert (ws / ".envrc").read_text() == "use flake" and (ws / "a/.git/config").exists()


async def test_a_command_cannot_create_what_a_rule_denies(agent, ws):
    it = await agent(rules=[{"deny": "edit_file", "path": "*.lock"}])
    call = await it.run("touch a.lock a.txt")
    assert "refused to write a.lock" in call.output
    assert [path.name for path in ws.glob("a.*")] == ["a.txt"]


async def test_a_renamed_folder_brings_nothing_barred_even_for_a_moment(agent, ws):
    it = await agent(rules=[{"deny": "edit_file", "path": "deploy/keys/**"}])
    await it.run("mkdir -p a/keys b; touch a/keys/k b/tasks.json")
    await it.run("mv a deploy || touch first; mv b .vscode || touch second")
    assert {"a", "b", "first", "second"} <= {path.name for path in ws.iterdir()}
    assert not (ws / "deploy").exists() and not (ws / ".vscode").exists()


async def test_an_agents_merge_of_what_a_drafts_command_wrote_needs_a_person(editor, model, ws):
    def merge(request):
        return ToolCalls.one("merge_draft", agent=re.search(r"agent-\w+", last_words(request))[0])

    command = ToolCalls.one("run_command", command="echo x > .nvim.lua")
    Cast(model).play(go=[delegate("work", draft=True), merge], work=[command])
    parent = await editor.create(profile=PARENT | {"rules": ALLOW_ALL_TOOLS})
    turn = editor.start("agent/prompt", agentId=parent, content="go")
    await editor.respond(await editor.event("approval.requested", tool="run_command"), "allow")
    approval = await editor.event("approval.requested", tool="merge_draft")
    await editor.respond(approval, "deny")
    await turn
    assert approval["needsPerson"] and not (ws / ".nvim.lua").exists()


async def test_yes_on_the_command_line_does_not_write_them(user, ws, model):
    calls = [
        ToolCalls.one("create_file", path=".vscode/tasks.json", content="{}"),
        ToolCalls.one("run_command", command="echo x > .envrc; echo x > notes.md"),
    ]
    model.play([*calls, "done"])
    result = await user.run("run", "--policy", "workspace_only", "--yes", "go", cwd=ws)
    assert (ws / "notes.md").exists() and "other programs run" in result.stderr
    assert not (ws / ".vscode/tasks.json").exists() and not (ws / ".envrc").exists()
