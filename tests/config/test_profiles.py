from tests.support.project import call_tool, first_request, problems, trust, write


async def test_c1_a_colon_in_a_description_keeps_the_restriction_after_it(editor, model, ws):
    text = "description: Use when: tests fail\ntools: [view_file]\npolicy: workspace_only\n"
    write(ws, ".agentls/agents/fix.yaml", text)
    await trust(editor)
    assert (await first_request(editor, model, profile="fix")).tools == ["view_file"]
    listed = {p["name"]: p for p in (await editor.call("profile/list"))["profiles"]}
    assert listed["fix"]["description"] == "Use when: tests fail"


async def test_c5_comments_and_trailing_commas_load_and_a_misspelt_key_does_not(editor, model, ws):
    text = """
        # For the docs.
        extends: code  # the built-in one
        tools: [view_file, list_dir,],
        rules:
          - {deny: list_dir,},
    """
    path = write(ws, ".agentls/agents/docs.yaml", text)
    await trust(editor)
    assert (await first_request(editor, model, profile="docs")).tools == ["view_file"]

    path.write_text(path.read_text() + "polcy: read_only\n")
    error = await editor.error("agent/create", profile="docs")
    assert error.kind == "bad_config"
    assert "docs.yaml:6: Unknown key `polcy`. Did you mean `policy`?" in error.message
    assert await problems(editor) == ["docs.yaml:6: Unknown key `polcy`. Did you mean `policy`?"]


async def test_a_broken_profile_never_falls_back_to_the_built_in_one(editor, ws):
    write(ws, ".agentls/agents/code.yaml", "policy: [")
    await trust(editor)
    assert (await editor.error("agent/create", profile="code")).kind == "bad_config"
    assert await editor.create(profile="ask")


async def test_extends_adds_instructions_and_rules_and_switches_tools(editor, model, ws):
    base = """
        extends: code
        instructions: FROM-BASE
        disable: [run_command, read_url]
        rules: [{deny: view_file, path: private.txt}]
    """
    child = """
        extends: base
        instructions: FROM-CHILD
        enable: [read_url]
        disable: ["*_dir"]
    """
    write(ws, ".agentls/agents/base.yaml", base)
    write(ws, ".agentls/agents/child.yaml", child)
    write(ws, "private.txt", "x")
    await trust(editor)
    request = await first_request(editor, model, profile="child")
    assert "FROM-BASE\n\nFROM-CHILD" in request.system
    assert {"edit_file", "read_url"} <= set(request.tools)
    assert not {"run_command", "list_dir", "search_dir"} & set(request.tools)
    agent = await editor.create(profile="child")
    ended = await call_tool(editor, model, agent, "view_file", path="private.txt")
    assert ended["status"] == "denied"
    assert (await call_tool(editor, model, agent, "list_dir", path="."))["status"] != "ok"


async def test_a_script_defines_a_profile_in_code(editor, model):
    profile = {"extends": "ask", "instructions": "IN-CODE", "modelSettings": {"temperature": 0.25}}
    request = await first_request(editor, model, profile=profile, agentId="in-code")
    assert "IN-CODE" in request.system and request.json["temperature"] == 0.25
    assert (await editor.call("agent/list"))["agents"][0]["agentId"] == "in-code"


async def test_a_profile_that_cannot_be_used_says_why(editor):
    for profile, kind, cause in [
        ("cod", "unknown_profile", "Did you mean `code`?"),
        ({"instructions": "x"}, "no_policy", "no policy"),
        ({"extends": "nope"}, "unknown_profile", "nope"),
        ({"extends": "ask", "rules": [{"deny": "vew_file"}]}, "bad_config", "`view_file`"),
        ({"extends": "ask", "disable": ["srv/*"]}, "bad_config", "No MCP server"),
        ({"extends": "ask", "hooks": [{"event": "stop"}]}, "bad_config", "`command`"),
    ]:
        error = await editor.error("agent/create", profile=profile)
        assert (error.kind, cause in error.message) == (kind, True), error.message


async def test_an_edit_takes_effect_at_the_next_turn(editor, model, ws):
    path = write(ws, ".agentls/agents/docs.yaml", "extends: ask\ninstructions: FIRST\n")
    await trust(editor)
    agent = await editor.create(profile="docs")
    model.play([], default="done")
    await editor.prompt(agent, "go")
    path.write_text("extends: ask\ninstructions: SECOND\n")
    await editor.prompt(agent, "go")
    assert ["SECOND" in request.system for request in model.requests] == [False, True]
