"""The table of docs/policies.md, row by row."""

import sys

import pytest

from tests.support.judged_calls import MARKER, Agent, python
from tests.support.model_server import ModelServer
from tests.support.steps import write

PRESETS = ["read_only", "workspace_only"]
MCP_SERVER = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("look", "poke")]
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "mock", "version": "1"},
        },
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "called"}]},
    }.get(message["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


@pytest.mark.parametrize("preset", PRESETS)
async def test_reads_run_inside_the_roots_and_no_rule_opens_what_is_outside(agent, ws, out, preset):
    write(ws, {"a.txt": "hello\n"})
    write(out, {"b.txt": MARKER})
    (ws / "link").symlink_to(out)
    it = await agent(preset, rules=[{"allow": "*"}, {"allow": "view_file", "path": f"{out}/**"}])
    plain = await agent(preset)
    for tool, args in [
        ("view_file", {"path": "a.txt"}),
        ("list_dir", {"path": "."}),
        ("find_file", {"pattern": "*.txt"}),
        ("search_dir", {"pattern": "hello|marker"}),
    ]:
        call = await plain.call(tool, **args)
        assert (call.verdict, call.status) == ("run", "ok")
        assert MARKER not in call.output and "b.txt" not in call.output
    for folder in ("../out", "link", str(out)):
        reading = "deny" if folder == "link" else "person"
        assert await it.verdict("view_file", path=f"{folder}/b.txt") == reading
        assert await it.verdict("list_dir", path=folder) == reading
        assert await it.verdict("create_file", path=f"{folder}/new.txt", content="x") == "deny"
    assert [path.name for path in out.iterdir()] == ["b.txt"]


@pytest.mark.parametrize("preset", PRESETS)
async def test_secrets_ask_and_are_left_out_of_searches(agent, ws, model, preset):
    write(ws, {".env": MARKER, "keys/id_rsa": MARKER, ".env.example": "marker=\n"})
    (ws / "innocent").symlink_to(".env")
    it = await agent(preset)
    for path in (".env", "keys/id_rsa", "innocent"):
        assert await it.verdict("view_file", path=path) == "person"
    assert ".env.example" in (await it.call("search_dir", pattern="marker")).output
    assert MARKER not in model.requests[-1].text
    assert MARKER in (await it.call("view_file", "allow", path=".env")).output


async def test_read_only_neither_offers_nor_permits_changes(agent, ws):
    write(ws, {"a.txt": "a\n"})
    it = await agent("read_only", rules=[{"allow": "*"}, {"allow": "edit_file"}])
    changing = {"create_file", "edit_file", "move_file", "delete_file", "run_command"}
    assert not await it.offered() & changing
    assert await it.verdict("edit_file", path="a.txt", old="a", new="b") == "deny"
    assert await it.verdict("create_file", path=".git/hooks/x", content="x") == "deny"
    refused = await it.run("touch m")
    assert refused.verdict == "deny" and "read_only" in refused.output
    assert (ws / "a.txt").read_text() == "a\n" and not (ws / "m").exists()


async def test_workspace_only_asks_with_the_diff_or_the_command(agent, ws):
    it = await agent()
    created = await it.call("create_file", "allow", path="a.txt", content="a\n")
    assert created.verdict == "ask" and "+a" in created.approval["diff"]
    edited = await it.call("edit_file", path="a.txt", old="a", new="b")
    assert edited.verdict == "ask" and "+b" in edited.approval["diff"]
    ran = await it.run("tee < a.txt")
    assert (ran.verdict, ran.output) == ("ask", "a")
    assert (ran.approval["command"], ran.approval["sandboxed"]) == ("tee < a.txt", True)


async def test_nothing_lifts_the_prompt_for_git_and_agentls(agent, ws):
    paths = [".git/hooks/pre-commit", ".agentls/config.yaml", "sub/.git/config", ".GIT/config"]
    it = await agent(rules=[{"allow": "create_file", "path": path} for path in ["**", *paths]])
    (ws / "hooks").symlink_to(".git/hooks")
    for path in [*paths, "hooks/post-merge"]:
        call = await it.call("create_file", path=path, content="x")
        assert call.verdict == "person" and not call.approval.get("canRemember")
    assert await it.verdict("create_file", path=".gitignore", content="x") == "run"


async def test_p4_a_read_only_command_changes_nothing_and_is_told_why(agent, ws):
    write(ws, {"a.txt": "hello"})
    it = await agent("read_only", enable=["run_command"])
    assert "run_command" in await it.offered()
    assert (await it.run("cat a.txt")).output == "hello"
    before = sorted(ws.iterdir())
    call = await it.run(python("open('m', 'w')"))
    assert call.status == "error" and "read_only" in call.output
    assert await it.judge("touch m", unsandboxed=True) == "deny"
    assert sorted(ws.iterdir()) == before


@pytest.mark.parametrize(
    ("preset", "rules", "look", "poke"),
    [
        ("read_only", [], "deny", "deny"),
        ("read_only", [{"ask": "mock/*"}], "deny", "deny"),
        ("read_only", [{"allow": "mock/look"}], "run", "deny"),
        ("workspace_only", [], "ask", "ask"),
        (
            "workspace_only",
            [{"deny": "*"}, {"allow": "mock/*"}, {"ask": "mock/poke"}],
            "run",
            "ask",
        ),
        ("workspace_only", [{"deny": "mock/*"}, {"allow": "mock/look"}], "run", "deny"),
    ],
)
async def test_mcp_tools(agent, out, preset, rules, look, poke):
    write(out, {"server.py": MCP_SERVER})
    server = {"command": sys.executable, "args": ["-S", str(out / "server.py")]}
    server["rename"] = {"look": "look", "poke": "poke"}
    it = await agent(preset, rules=rules, mcp_servers={"mock": server})
    offered = await it.offered()
    for tool, expected in (("look", look), ("poke", poke)):
        call = await it.call(tool)
        assert (tool in offered) == (expected != "deny")
        assert bool(call.approval) == (expected == "ask")
        assert (call.status == "ok") == (expected == "run")


@pytest.mark.parametrize("preset", PRESETS)
async def test_read_url_asks_for_each_new_host(agent, preset):
    it = await agent(preset)
    with ModelServer() as first, ModelServer() as second:
        assert (await it.call("read_url", "allow", url=first.url)).verdict == "ask"
        again = await it.call("read_url", url=f"{first.url}/other")
        assert (again.verdict, again.status) == ("run", "ok")
        assert await it.verdict("read_url", url=second.url) == "ask"


@pytest.mark.parametrize("preset", PRESETS)
async def test_questions_and_skills_need_no_approval(agent, ws, preset):
    skill = "---\nname: tidy\ndescription: Tidies.\n---\nSort the imports."
    write(ws, {".agents/skills/tidy/SKILL.md": skill})
    it = await agent(preset, enable=["ask_question"])
    loaded = await it.call("load_skill", name="tidy")
    assert loaded.verdict == "run" and "Sort the imports." in loaded.output
    assert (await it.call("ask_question", question="Which?")).approval["kind"] == "question"


@pytest.mark.parametrize("preset", PRESETS)
async def test_a_clients_tool_runs(editor, model, preset):
    editor.handle("tool/call", lambda _: {"content": "sunny"})
    tool = {"name": "weather", "description": "The weather.", "parameters": {"type": "object"}}
    it = Agent(editor, model, await editor.create(policy=preset, tools=[tool]))
    call = await it.call("weather")
    assert (call.verdict, call.output) == ("run", "sunny")


async def test_allow_all_confines_nothing_but_keeps_the_users_denials(agent, out):
    it = await agent("allow_all", rules=[{"deny": "run_command", "command": "rmdir"}])
    assert await it.verdict("create_file", path=str(out / "a"), content="x") == "run"
    assert await it.judge(f"touch {out}/b") == "run"
    assert sorted(path.name for path in out.iterdir()) == ["a", "b"]
    assert await it.judge("rmdir x") == "deny"


async def test_there_is_no_agent_without_a_policy(editor):
    assert (await editor.error("agent/create")).data["kind"] == "no_policy"
