import pytest

from agentls_protocol.errors import AgentlsError
from tests.support.project import write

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
