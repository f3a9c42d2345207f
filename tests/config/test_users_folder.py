from tests.support.project import call_tool, trust, write


async def test_the_users_files_need_no_trust_and_come_before_the_projects(own_user, model, ws):
    hook = "hooks: [{event: before_turn, command: echo %s >> order}]\n"
    own_user.write_config("config.yaml", hook % "user" + "rules: [{deny: list_dir}]")
    own_user.write_config("agents/mine.yaml", "extends: ask\n" + hook % "profile")
    own_user.write_config("AGENTS.md", "USERS-GUIDE")
    write(own_user.home, ".agents/skills/tidy/SKILL.md", "---\ndescription: USERS-SKILL\n---\n")
    write(ws, "AGENTS.md", "PROJECTS-GUIDE")
    editor = await own_user.editor(ws)
    agent = await editor.create(profile="mine")

    write(ws, ".agentls/config.yaml", hook % "project" + "rules: [{allow: list_dir}]")
    await trust(editor)
    assert (await call_tool(editor, model, agent, "list_dir", path="."))["status"] != "ok"
    assert (ws / "order").read_text().split() == ["user", "project", "profile"]
    system = model.requests[0].system
    assert system.index("USERS-GUIDE") < system.index("PROJECTS-GUIDE")
    assert "tidy: USERS-SKILL" in system

    own_user.write_config("config.yaml", "\nrules: [{deny: list_dir}\n")
    error = await editor.error("agent/prompt", agentId=agent, content="go")
    assert error.kind == "bad_config" and "config.yaml:2: Invalid YAML" in error.message
