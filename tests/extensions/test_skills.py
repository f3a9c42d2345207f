from tests.support.project import call_tool, first_request, problems, trust, write


def skill(name, description="Does things", body="BODY"):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


async def test_without_skills_the_tool_is_not_offered(editor, model):
    assert "load_skill" not in (await first_request(editor, model, policy="read_only")).tools


async def test_c2_a_skill_with_a_bom_and_crlf_loads_on_demand(editor, model, ws):
    text = skill("déploie", "Use when: releasing", "STEP-ONE\nSTEP-TWO")
    write(ws, ".agents/skills/deploy/SKILL.md", text.replace("\n", "\r\n").encode("utf-8-sig"))
    agent = await editor.create(policy="read_only")
    ended = await call_tool(editor, model, agent, "load_skill", name=" Déploie")
    assert "déploie: Use when: releasing" in model.requests[0].system
    assert "STEP-ONE" not in model.requests[0].text
    assert ended["output"] == "STEP-ONE\nSTEP-TWO"


async def test_c3_a_linked_skill_with_folded_text_is_listed_once(editor, model, ws):
    folded = skill("pdf", ">-\n  Reads PDF files\n  and fills forms")
    real = write(ws.parent, "shared/pdf/SKILL.md", folded).parent
    (ws / ".agents/skills").mkdir(parents=True)
    for name, target in {"pdf": real, "again": real, "loop": "."}.items():
        (ws / ".agents/skills" / name).symlink_to(target)
    system = (await first_request(editor, model, policy="read_only")).system
    assert system.count("pdf: Reads PDF files and fills forms") == 1
    assert await problems(editor) == []


async def test_a_skill_gives_its_own_files_and_no_others(editor, model, ws):
    folder = write(ws.parent, "shared/pdf/SKILL.md", skill("pdf")).parent
    write(folder, "references/forms.md", "FORMS")
    write(folder, "signing.key", "MARK")
    (folder / "link.md").symlink_to(write(ws.parent, "outside.txt", "MARK"))
    write(ws, ".agentls/config.yaml", "skills: [../shared]")
    await trust(editor)
    agent = await editor.create(policy="read_only")

    async def load(**arguments):
        return await call_tool(editor, model, agent, "load_skill", **arguments)

    assert "references/forms.md" in (await load(name="pdf"))["output"]
    assert (await load(name="pdf", file="references/forms.md"))["output"] == "FORMS"
    for file in ("signing.key", "link.md", "../../outside.txt", "references", "absent.md"):
        assert (await load(name="pdf", file=file))["status"] == "error"
    assert "Did you mean `pdf`?" in (await load(name="pdfs"))["output"]
    assert "MARK" not in model.requests[-1].text


async def test_a_skill_that_does_not_load_gets_a_diagnostic(user, model, ws):
    write(ws, ".agents/skills/good/SKILL.md", skill("good"))
    broken = write(ws, ".agents/skills/bad/SKILL.md", "---\nname: bad\ndescription: [x\n---\n")
    editor = await user.editor(ws)
    (diagnostic,) = await editor.until(lambda: editor.diagnostics.get(broken))
    assert diagnostic["range"]["start"]["line"] == 2 and "Invalid YAML" in diagnostic["message"]
    system = (await first_request(editor, model, policy="read_only")).system
    assert "- good:" in system and "- bad:" not in system
