import os

from tests.support.project import call_tool, first_request, notices, write


async def test_c4_a_long_root_file_leaves_room_for_a_nested_one(editor, model, ws):
    write(ws, "AGENTS.md", "Be careful.\n" * 3500 + "ROOT-END\n")
    write(ws, "src/AGENTS.md", "NESTED-LINE\n")
    system = (await first_request(editor, model, policy="read_only")).system
    assert system.index("ROOT-END") < system.index("NESTED-LINE")
    assert notices(editor) == ""


async def test_c4_a_cut_is_shown_to_the_user(editor, model, ws):
    write(ws, "AGENTS.md", "Be careful.\n" * 7000 + "ROOT-END\n")
    write(ws, "src/AGENTS.md", "NESTED-LINE\n")
    system = (await first_request(editor, model, policy="read_only")).system
    assert "NESTED-LINE" in system and "ROOT-END" not in system
    assert "AGENTS.md is cut after its first 64 KiB" in notices(editor)


async def test_a_guide_beyond_the_search_arrives_once_with_a_file_below_it(editor, model, ws):
    write(ws, "vendor/lib/AGENTS.md", "VENDOR-RULE\n")
    write(ws, "vendor/lib/a.txt", "a\n")
    agent = await editor.create(policy="read_only")
    await call_tool(editor, model, agent, "view_file", path="vendor/lib/a.txt")
    assert [request.text.count("VENDOR-RULE") for request in model.requests] == [0, 1]
    await call_tool(editor, model, agent, "view_file", path="vendor/lib/a.txt")
    assert model.requests[-1].text.count("VENDOR-RULE") == 1


async def test_a_root_below_the_workspace_gets_the_guides_above_it(user, model, ws):
    write(ws, "agents.md", b"\xef\xbb\xbfCaf\xc3\xa9\r\nTOP\r\n")
    write(ws, "src/AGENTS.md", "OWN")
    write(ws, "other/AGENTS.md", "SIBLING")
    system = (await first_request(await user.editor(ws / "src"), model, policy="read_only")).system
    assert "\nCafé\nTOP" in system and "OWN" in system and "SIBLING" not in system


async def test_a_guide_is_no_way_around_the_policy(editor, model, ws):
    write(ws, "CLAUDE.md", "LINKED")
    (ws / "AGENTS.md").symlink_to("CLAUDE.md")
    for folder, target in {
        "a": write(ws, ".env", "MARK"),
        "b": write(ws.parent, "o", "MARK"),
    }.items():
        (ws / folder).mkdir()
        (ws / folder / "AGENTS.md").symlink_to(target)
    write(ws, "private/AGENTS.md", "MARK")
    (ws / "pipe").mkdir()
    os.mkfifo(ws / "pipe/AGENTS.md")
    profile = {"extends": "ask", "rules": [{"deny": "view_file", "path": "private/**"}]}
    request = await first_request(editor, model, profile=profile)
    assert "LINKED" in request.system and "MARK" not in request.text
    assert all(f"{folder}/AGENTS.md" in notices(editor) for folder in ("a", "b", "pipe"))
