"""How rules match and rank, and what remembered answers and --yes cover."""

import pytest

from tests.support.judged_calls import MARKER, Agent
from tests.support.model_server import ToolCalls
from tests.support.rpc import RpcError
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")


def commands(action, *prefixes):
    return [{action: "run_command", "command": prefix} for prefix in prefixes]


async def trust(editor, files):
    write(editor.ws, files)
    await editor.call("trust/set")


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([{"deny": "*"}, {"allow": "create_file"}], "run"),
        ([{"allow": "*"}, {"ask": "create_file"}], "ask"),
        ([{"allow": "create_file"}, {"ask": "create_file"}], "ask"),
        ([{"allow": "create_file"}, {"ask": "create_file"}, {"deny": "create_file"}], "deny"),
        ([{"allow": "create_file", "path": "docs/**"}], "run"),
        ([{"allow": "create_file", "path": "src/**"}], "ask"),
        ([{"allow": "create_file", "path": "docs/**"}, {"deny": "*", "path": "*.md"}], "deny"),
        ([{"allow": "create_file"}, {"deny": "edit_file", "path": "DOCS"}], "deny"),
    ],
)
async def test_rank(agent, rules, expected):
    for ordered in (rules, rules[::-1]):
        it = await agent(rules=ordered)
        path = f"docs/{it.id}.md"
        assert await it.verdict("create_file", path=path, content="x") == expected


async def test_a_path_rule_judges_where_a_path_leads(agent, ws):
    write(ws, {"docs/a.md": "a", "src/a.py": "a"})
    (ws / "docs/code").symlink_to("../src")
    it = await agent(rules=[{"allow": "create_file", "path": "docs/**"}])
    for path in ("docs/../src/b.py", "docs/code/b.py"):
        assert await it.verdict("create_file", path=path, content="x") == "ask"


async def test_a_denied_path_is_closed_to_every_tool(agent, ws, model):
    write(ws, {"data/private/a.txt": MARKER, "vendor/lib.py": "kept"})
    denials = [
        {"deny": "view_file", "path": "data/private"},
        {"deny": "edit_file", "path": "vendor"},
    ]
    it = await agent(rules=[{"allow": "*"}, *denials])
    assert await it.verdict("view_file", path="data/private/a.txt") == "deny"
    await it.call("search_dir", pattern="marker")
    assert "a.txt" not in (await it.call("find_file", pattern="*.txt")).output
    await it.call("move_file", path="data", to="open")
    await it.run("mv data moved; cat */private/a.txt; echo x > vendor/lib.py; mv vendor v")
    await it.run("cat */private/a.txt")
    assert MARKER not in model.requests[-1].text
    assert (ws / "vendor/lib.py").read_text() == "kept"


async def test_p1_each_part_of_a_command_is_judged(agent, ws):
    write(ws, {"f": "x\n"})
    it = await agent(rules=commands("allow", "grep"))
    for join in (" && ", "; ", " | ", "\n"):
        for parts in (["touch m", "grep x f"], ["grep x f", "touch m"]):
            call = await it.call("run_command", command=join.join(parts))
            assert call.verdict == "ask"
            assert "touch" in call.approval["reason"] and "grep" not in call.approval["reason"]
    for command in ("grep x f > m", "grep $(touch m) f", "grepx", "./grep", "PATH=. grep x f"):
        assert await it.judge(command) == "ask"
    assert not (ws / "m").exists()


async def test_p3_allowed_parts_need_no_prompt(agent, ws):
    (ws / "sub").mkdir()
    it = await agent(rules=commands("allow", "cd", "echo"))
    call = await it.run('cd sub && echo "a; b"')
    assert (call.verdict, call.output) == ("run", "a; b")


async def test_a_denied_command_always_wins_and_what_could_hide_it_asks(agent):
    it = await agent(rules=[{"allow": "run_command"}, {"deny": "*", "command": "git stash"}])
    for command in ("git stash", "true; env git -C . stash pop", "echo $(git stash)"):
        assert await it.judge(command) == "deny"
    assert await it.judge("a=stash; git $a") == "ask"
    assert await it.judge("git status") == "run"


async def test_the_users_rules_against_a_projects(own_user, ws, model):
    own_user.write_config(
        "config.yaml",
        "rules: [{deny: '*'}, {allow: view_file}, {allow: view_file, path: '**'},"
        " {allow: view_file, path: '*.pem'}]\nsecrets: [vault.txt]",
    )
    write(ws, dict.fromkeys([".env", "a.pem", "vault.txt", "a.txt"], "x"))
    editor = await own_user.editor(ws)
    rules = "rules: [{allow: create_file}, {allow: view_file, path: .env}]"
    await trust(editor, {".agentls/agents/p.yaml": f"policy: workspace_only\n{rules}"})
    it = Agent(editor, model, await editor.create(profile="p"))
    assert await it.verdict("create_file", path="b.txt", content="x") == "deny"
    expected = {".env": "person", "vault.txt": "person", "a.pem": "run", "a.txt": "run"}
    assert {path: await it.verdict("view_file", path=path) for path in expected} == expected


@pytest.mark.parametrize(
    "files",
    [
        {"agents/p.yaml": "policy: allow_all"},
        {"agents/p.yaml": "policy: workspace_only", "config.yaml": "sandbox: external"},
        {"agents/p.yaml": "policy: read_only\nrules: [{allow: '*', path: .env, source: user}]"},
    ],
)
async def test_a_project_cannot_take_what_is_the_users(editor, model, out, files):
    await trust(editor, {".env": MARKER} | {f".agentls/{n}": text for n, text in files.items()})
    creating = editor.start("agent/create", profile="p")
    try:
        it = Agent(editor, model, (await creating)["agentId"])
    except RpcError as error:
        assert error.data["kind"] == "bad_config"
        return
    assert await it.verdict("view_file", path=".env") == "person"
    await it.run(f"touch {out}/m")
    assert not (out / "m").exists()


async def test_a_script_that_a_hook_runs_is_protected(editor, model, ws):
    profile = "policy: workspace_only\nrules: [{allow: '*'}]\n"
    profile += "hooks: [{event: before_tool, tool: list_dir, command: sh tools/check.sh}]"
    await trust(editor, {"tools/check.sh": "true\n", ".agentls/agents/p.yaml": profile})
    it = Agent(editor, model, await editor.create(profile="p"))
    assert await it.verdict("edit_file", path="tools/check.sh", old="true", new="x") == "person"
    await it.run("echo x > tools/check.sh; rm tools/check.sh; mv tools t")
    assert (ws / "tools/check.sh").read_text() == "true\n"


async def test_yes_answers_only_the_ordinary_asks(user, ws, model):
    write(ws, {".env": MARKER})
    calls = [
        ("create_file", {"path": "a.txt", "content": "x"}),
        ("run_command", {"command": "touch b.txt"}),
        ("view_file", {"path": ".env"}),
        ("create_file", {"path": ".git/hooks/pre-commit", "content": "x"}),
        ("run_command", {"command": "touch c.txt", "unsandboxed": True}),
    ]
    model.play([ToolCalls(calls), "done"])
    result = await user.run("run", "--policy", "workspace-only", "--yes", "go", cwd=ws)
    assert result.returncode == 3, result.stderr
    assert sorted(path.name for path in ws.glob("*.txt")) == ["a.txt", "b.txt"]
    assert not (ws / ".git/hooks/pre-commit").exists()
    assert MARKER not in model.requests[-1].text


async def test_grants_are_remembered_listed_and_revoked(agent, editor):
    first, second = await agent(), await agent()
    await first.call("run_command", "allow", "agent", command="git fsck --quiet")
    await first.call("run_command", "allow", "workspace", command="printf a")
    assert await first.judge("git fsck && printf b") == "run"
    for command in ("git gc", "printf a; touch m", "printf $(touch m)"):
        assert await first.judge(command) == "ask"
    assert await first.judge("printf a", unsandboxed=True) == "person"
    assert (await second.judge("git fsck"), await second.judge("printf c")) == ("ask", "run")

    grants = {grant["command"]: grant for grant in (await editor.call("grant/list"))["grants"]}
    assert {name: grant["scope"] for name, grant in grants.items()} == {
        "git fsck": "agent",
        "printf": "workspace",
    }
    await editor.call("grant/revoke", grantId=grants["printf"]["grantId"])
    assert (await first.judge("git fsck"), await first.judge("printf b")) == ("run", "ask")


async def test_a_grant_stays_in_its_workspace_and_below_the_rules(agent, editor, user, model, out):
    it = await agent(rules=[{"ask": "create_file", "path": "*.lock"}])
    await it.call("create_file", "allow", "workspace", path="a.txt", content="x")
    expected = {"b.txt": "run", "a.lock": "ask", ".env": "person", ".git/x": "person"}
    assert {p: await it.verdict("create_file", path=p, content="x") for p in expected} == expected
    await it.call("run_command", "allow", "workspace", command="true", unsandboxed=True)
    assert len((await editor.call("grant/list"))["grants"]) == 1
    reader = await agent("read_only")
    assert await reader.verdict("create_file", path="c.txt", content="x") == "deny"
    elsewhere = await Agent.create(await user.editor(out), model)
    assert await elsewhere.verdict("create_file", path="c.txt", content="x") == "ask"
