from tests.support.project import call_tool, first_request, notices, trust, write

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
