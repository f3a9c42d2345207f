import pytest

from agentls_protocol.errors import AgentlsError
from tests.config.project import call_tool, first_request, notices, trust, write

DOCS = ".agentls/agents/docs.yaml"
TRUSTED = """\
policy: read_only
instructions: Keep the docs true.
disable: [read_url]
limits: {turn: {requests: 9}}
triggers: [{files: [src/*.py], prompt: Update.}]
rules:
  - {allow: edit_file, path: "docs/**"}
  - {deny: view_file, path: private.txt}
"""
WIDER = {
    "policy workspace_only": ("read_only", "workspace_only"),
    "edit_file (**)": ("docs/**", "**"),
    "edit_file (docs/../src/**)": ("docs/**", "docs/../src/**"),
    "no longer denied view_file": ("  - {deny: view_file, path: private.txt}\n", ""),
    "offered the tools read_url": ("[read_url]", "[]"),
    "beyond turn.requests": ("requests: 9", "requests: 10"),
    "when ** changes": ("src/*.py", "'**'"),
    "every 60 seconds": ("prompt:", "every: 1m, prompt:"),
    "runs an hour": ("prompt:", "caps: {runs_per_hour: 99}, prompt:"),
    "the network": ("rules:", "sandbox: {network: true}\nrules:"),
    "outside the sandbox: echo": ("rules:", "hooks: [{event: stop, command: echo}]\nrules:"),
    "starts the MCP server a": ("rules:", "mcp_servers: {a: {command: serve}}\nrules:"),
    "gets the tool run_command": ("rules:", "enable: [run_command]\nrules:"),
    "sub-agents of the profile code": ("rules:", "subagents: [code]\nrules:"),
    "uses the model ollama:x": ("rules:", "model: ollama:x\nrules:"),
}
NO_WIDER = [
    ("Keep the docs true.", "Be brief."),
    ("docs/**", "docs/api/**"),
    ("requests: 9", "requests: 3"),
    ("[read_url]", "[read_url, list_dir]"),
    ("rules:", "# A comment.\nrules:\n  - {deny: run_command}"),
    ("triggers: [{files: [src/*.py], prompt: Update.}]\n", ""),
    ("\n", "\r\n"),
]
USERS_ALONE = [
    ("config.yaml", "models: {a: {base_url: 'http://127.0.0.1:1'}}"),
    ("config.yaml", "Sandbox: external"),
    ("config.yaml", "daemon: {websocket: {port: 0}}"),
    ("config.yaml", "otelEndpoint: http://127.0.0.1:1"),
    ("config.yaml", "model: local:./weights.gguf"),
    ("agents/docs.yaml", "policy: Allow-All"),
    ("agents/docs.yaml", "extends: free"),
    ("agents/docs.yaml", "extends: ask\nfallback_model: openai-chat:http://127.0.0.1:1"),
    ("agents/docs.yaml", "extends: ask\nmodel_settings: {extra_headers: {a: b}}"),
]


async def test_an_untrusted_profile_is_exit_2_and_so_is_one_that_widened(user, model, ws):
    path = write(ws, ".agentls/agents/ask.yaml", "policy: read_only\ninstructions: PROJECTS-OWN\n")
    refused = await user.run("run", "--profile", "ask", "hi", cwd=ws)
    assert (refused.returncode, "agentls trust" in refused.stderr) == (2, True), refused.stderr
    assert model.requests == []

    await user.trust(ws)
    model.play(["done"])
    assert (await user.run("run", "--profile", "ask", "hi", cwd=ws)).returncode == 0
    assert "PROJECTS-OWN" in model.requests[0].system

    path.write_text("policy: workspace_only\n")
    refused = await user.run("run", "--profile", "ask", "hi", cwd=ws)
    assert (refused.returncode, "more than you trusted" in refused.stderr) == (2, True)


async def test_config_flag_needs_no_trust_and_replaces_the_projects_files(user, model, ws):
    write(ws, DOCS, "extends: ask\ninstructions: PROJECTS-OWN\n")
    write(ws.parent, "ci/agents/docs.yaml", "extends: ask\ninstructions: FROM-CI\n")
    model.play(["done"])
    result = await user.run("run", "--config", "../ci", "--profile", "docs", "hi", cwd=ws)
    assert result.returncode == 0, result.stderr
    assert "FROM-CI" in model.requests[0].system and "PROJECTS-OWN" not in model.requests[0].text
    result = await user.run("run", "--config", "../typo", "hi", cwd=ws)
    assert (result.returncode, "typo" in result.stderr) == (2, True)


async def test_nothing_of_an_untrusted_project_runs(editor, model, ws):
    write(ws, ".agentls/config.yaml", "hooks: [{event: before_turn, command: touch ran}]")
    write(ws, ".mcp.json", '{"mcpServers": {"a": {"command": "touch", "args": ["ran"]}}}')
    await first_request(editor, model, policy="workspace_only")
    assert not (ws / "ran").exists() and "is not trusted" in notices(editor)
    status = await editor.call("trust/status")
    assert status["state"] == "untrusted"
    assert [line.endswith("outside the sandbox: touch ran") for line in status["asks"]] == [
        True
    ] * 2


async def test_trust_is_given_to_what_was_shown_and_can_be_withdrawn(editor, ws):
    path = write(ws, DOCS, TRUSTED)
    shown = await editor.call("trust/status")
    path.write_text(TRUSTED.replace("read_only", "workspace_only"))
    assert (await editor.error("trust/set", digest=shown["digest"])).kind == "conflict"
    await trust(editor)
    agent = await editor.create(profile="docs")
    await editor.call("trust/set", trusted=False)
    assert (await editor.error("agent/prompt", agentId=agent, content="go")).kind == "untrusted"


async def test_a_changed_gate_script_does_not_run_and_its_gate_stays_shut(editor, model, ws):
    write(ws, ".agentls/config.yaml", "hooks: [{event: before_tool, command: sh gate.sh}]")
    script = write(ws, "gate.sh", "echo old >> ran\n")
    await trust(editor)
    agent = await editor.create(policy="read_only")
    assert (await call_tool(editor, model, agent, "list_dir", path="."))["status"] == "ok"

    script.write_text("echo new >> ran\n")
    ended = await call_tool(editor, model, agent, "list_dir", path=".")
    assert ended["status"] == "denied" and "gate.sh has changed" in notices(editor)
    assert (await editor.call("trust/status"))["asks"] == ["runs the script gate.sh as it is now"]

    await trust(editor)
    assert (await call_tool(editor, model, agent, "list_dir", path="."))["status"] == "ok"
    assert (ws / "ran").read_text() == "old\nnew\n"


async def test_a_script_that_changes_during_the_turn_does_not_run(editor, model, ws):
    write(ws, DOCS, "extends: ask\nhooks: [{event: stop, command: sh after.sh}]")
    script = write(ws, "after.sh", "true\n")
    await trust(editor)
    model.play([lambda _: script.write_text("touch ran\n") and "done"])
    await editor.prompt(await editor.create(profile="docs"), "go")
    assert not (ws / "ran").exists() and "after.sh has changed" in notices(editor)


async def test_while_trust_is_in_question_old_gates_hold_and_new_hooks_wait(editor, model, ws):
    gate = "hooks:\n- {event: before_tool, command: 'echo OLD-GATE >&2; exit 2'}\n"
    path = write(ws, ".agentls/config.yaml", gate)
    await trust(editor)
    path.write_text(gate + "- {event: before_turn, command: touch ran}\n")
    agent = await editor.create(policy="read_only")
    assert "OLD-GATE" in (await call_tool(editor, model, agent, "list_dir", path="."))["output"]
    assert not (ws / "ran").exists()


@pytest.mark.parametrize("ask", WIDER)
def test_each_widening_asks_again(loader, ws, ask):
    path = write(ws, DOCS, TRUSTED)
    loader.set_trust(ws, True)
    path.write_text(TRUSTED.replace(*WIDER[ask]))
    status = loader.load(ws).trust
    assert status.state == "changed" and ask in "\n".join(status.asks), status


@pytest.mark.parametrize("change", NO_WIDER)
def test_other_edits_keep_the_trust(loader, ws, change):
    path = write(ws, DOCS, TRUSTED)
    loader.set_trust(ws, True)
    path.write_bytes(TRUSTED.replace(*change).encode())
    assert loader.load(ws).profile("docs")


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("./check", "check"),
        ("A=1 python3 -u tools/check.py --all", "tools/check.py"),
        ('cd tools && sh "my check"', "tools/my check"),
        ("bash -c 'cat | ./check'", "check"),
        ("python -m tools.check", "tools/check.py"),
        ('node "$AGENTLS_WORKSPACE"/check.mjs', "check.mjs"),
        ("uv run check.py", "check.py"),
        ("make lint", "Makefile"),
        ("npm test", "package.json"),
    ],
)
def test_trust_covers_the_script_that_a_command_names(loader, ws, command, script):
    write(ws, DOCS, f"extends: ask\nhooks:\n- event: stop\n  command: |\n    {command} >> log\n")
    path = write(ws, script, "old")
    loader.set_trust(ws, True)
    write(ws, "log", "what the hook printed")
    assert loader.load(ws).trust.state == "trusted" and path in loader.load(ws).scripts
    path.write_text("changed")
    assert loader.load(ws).trust.state == "changed"


@pytest.mark.parametrize(("name", "text"), USERS_ALONE)
def test_what_a_project_may_never_set(loader, locations, ws, name, text):
    write(locations.config, "agents/free.yaml", "policy: allow_all")
    write(ws, DOCS, "extends: ask")
    write(ws, f".agentls/{name}", text)
    loader.set_trust(ws, True)
    config = loader.load(ws)
    with pytest.raises(AgentlsError, match=r"user's own|project"):
        config.profile("docs")
    settings = config.settings
    assert (settings.models, settings.sandbox, settings.model) == ({}, "auto", None)


def test_an_untrusted_projects_broken_file_stops_no_agent(loader, ws):
    write(ws, ".agentls/config.yaml", "sandbox: external")
    assert loader.load(ws).profile("ask") and loader.load(ws).problems


def test_trust_does_not_travel_with_the_files(loader, ws, tmp_path):
    write(ws, DOCS, TRUSTED)
    loader.set_trust(ws, True)
    assert loader.load(ws.rename(tmp_path / "copy")).trust.state == "untrusted"
