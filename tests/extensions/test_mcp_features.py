import json

import pytest

from agentls_fleet.job import Job
from agentls_fleet.worker.wording import check_failed
from tests.support.git import git
from tests.support.model_server import ToolCalls
from tests.support.programs import program
from tests.support.project import call_tool
from tests.support.rpc import RpcError
from tests.support.servers import NOTES

DOCUMENT = "demo://resource/static/document/architecture.md"


@pytest.fixture
def reference(user):
    server = {"command": program("node"), "args": [program("mcp-server-everything"), "stdio"]}
    user.write_config("mcp.json", json.dumps({"mcpServers": {"all": server}}))


def asks_or_ends(event):
    return event["type"] in ("approval.requested", "tool.ended")


async def sent(editor, model, agent, text):
    model.play(["done"])
    await editor.prompt(agent, text)
    return model.requests[-1]


@pytest.mark.editor
async def test_the_reference_servers_prompts_resources_and_instructions(reference, editor, model):
    commands = {one["name"]: one for one in (await editor.call("command/list"))["commands"]}
    assert commands["all:args-prompt"]["argumentHint"] == "<city> [state]"
    agent = await editor.create(policy="allow_all")
    first = await sent(editor, model, agent, "/all:simple-prompt briefly")
    assert first.prompts[-1].endswith("without arguments.\n\nbriefly")
    assert "The MCP server all says" in first.system and "Everything Server" in first.system
    for typed in ('"San Juan" New Mexico', "state='New Mexico' San Juan"):
        request = await sent(editor, model, agent, f"/all:args-prompt {typed}")
        assert "San Juan, New Mexico" in request.prompts[-1]
    request = await sent(editor, model, agent, "/all:resource-prompt Text 7")
    assert "Resource 7" in request.prompts[-1]

    found = (await editor.call("mcp/resources", query="ARCHITECT"))["resources"]
    assert [one["mention"] for one in found] == [f"all:{DOCUMENT}"]
    request = await sent(editor, model, agent, f"Read @all:{DOCUMENT}. Ask @bob:re:this")
    assert "<resource server='all'>" in request.prompts[-1] and "Architecture" in request.text
    await editor.call("agent/steer", agentId=agent, content=f"See @all:{DOCUMENT}")
    assert "<resource server='all'>" in (await sent(editor, model, agent, "go")).prompts[-1]
    output = check_failed(Job(prompt="Mend it", repos=["a"], check="make"), f"@all:{DOCUMENT}")
    assert (await sent(editor, model, agent, output)).prompts[-1] == output
    listed = await call_tool(editor, model, agent, "all__list_resources")
    assert DOCUMENT in listed["output"] and "dynamic/blob/{resourceId}" in listed["output"]
    uri = "demo://resource/dynamic/blob/3"
    read = await call_tool(editor, model, agent, "all__read_resource", uri=uri)
    assert "Resource 3" in read["output"]
    assert (model.requests[-1].system, model.requests[-1].tools) == (first.system, first.tools)

    barred = await editor.create(profile={"policy": "allow_all", "rules": [{"deny": "all/*"}]})
    for who, text, words in [
        (agent, "/all:args-prompt", "city is missing"),
        (agent, "@all:demo://absent", "cannot be attached"),
        (barred, f"@all:{DOCUMENT}", "denies"),
    ]:
        with pytest.raises(RpcError, match=words):
            await editor.prompt(who, text)
    assert "The MCP server all" not in (await sent(editor, model, barred, "go")).system


@pytest.mark.editor
async def test_the_reference_servers_form_is_put_as_questions(reference, editor, model):
    agent = await editor.create(policy="allow_all")

    async def fill(answer):
        model.play([ToolCalls.one("all__trigger-elicitation-request"), "done"])
        turn = editor.start("agent/prompt", agentId=agent, content="go")
        asked = []
        while True:
            event = await editor.take(editor.events, asks_or_ends, "a question")
            if event["type"] == "tool.ended":
                await turn
                return asked, event["output"]
            asked.append(event)
            await answer(event)

    typed = {"String:": ["Ada"], "Boolean": ["Yes"], "Integer": ["900", "7"]}
    typed |= {"Titled Single": ["wonder woman"], "Untitled Multiple": ["Piano, drums"]}

    async def truthfully(question):
        field = question["title"].split("\n")[-1]
        left = next((texts for key, texts in typed.items() if field.startswith(key)), [])
        await editor.respond(question, answer=left.pop(0) if left else "(skip)")

    asked, output = await fill(truthfully)
    assert {one["kind"] for one in asked} == {"question"}
    assert asked[0]["title"].startswith("The MCP server all asks:")
    assert any("greater than the maximum" in one["title"] for one in asked)
    content = json.loads(output.partition("Raw result:")[2])["content"]
    assert (content["name"], content["check"], content["integer"]) == ("Ada", True, 7)
    assert content["titledSingleSelectEnum"] == "hero-3"
    assert content["untitledMultipleSelectEnum"] == ["Piano", "Drums"]
    asked, output = await fill(lambda question: editor.respond(question, "deny"))
    assert len(asked) == 1 and "declined" in output

    model.play([ToolCalls.one("all__trigger-url-elicitation", url="https://pay.example/1"), "done"])
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    question = await editor.event("approval.requested")
    assert "open https://pay.example/1" in question["title"]
    await editor.respond(question, answer="Yes")
    await turn
    assert '"accept"' in model.requests[-1].results[-1]

    model.play([ToolCalls.one("all__trigger-elicitation-request"), "done"])
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    await editor.event("approval.requested")
    await editor.call("agent/cancel", agentId=agent)
    assert (await turn)["status"] == "cancelled"
    assert (await editor.call("approval/list"))["approvals"] == []


async def test_servers_are_added_listed_and_removed_on_the_command_line(user, ws):
    async def mcp(*args):
        return await user.run("mcp", *args, cwd=ws)

    path = user.write_config("mcp.json", '\ufeff{"inputs": [], "servers": {}}')
    command = ["python3", "-S", NOTES]
    assert (await mcp("add", "notes", "-e", f"JOURNAL={ws}/j", "--", *command)).returncode == 0
    await mcp("add", "gone", "--", "no-such-program", "--key", "MARK")
    assert "Remove that first" in (await mcp("add", "gone", "other")).stderr
    listed = await mcp()
    assert "notes (python3) running" in listed.stdout and "tools: 9" in listed.stdout
    assert "gone (no-such-program) failed" in listed.stdout and "MARK" not in listed.stdout
    assert listed.returncode == 1
    await mcp("remove", "gone")
    saved = json.loads(path.read_text())
    assert saved["inputs"] == [] and list(saved["servers"]) == ["notes"]

    (ws / ".mcp.json").write_text("// Ours\n{}")
    assert "comments" in (await mcp("add", "--project", "a", "b")).stderr
    assert (ws / ".mcp.json").read_text() == "// Ours\n{}"


async def test_what_run_adds_to_a_prompt_attaches_no_resource(reference, user, model, ws):
    mention = f"@all:{DOCUMENT}"
    git(ws, "init")
    git(ws, "commit", "--allow-empty", "-m", "Start")
    (ws / "notes.txt").write_text(f"See {mention}\n")
    for arguments, attaches in (
        (["-"], True),
        (["--stdin", "Explain"], False),
        (["--changes"], False),
    ):
        model.play(["done"])
        done = await user.run("run", "--mode", "ask", *arguments, cwd=ws, input=f"See {mention}")
        assert done.returncode == 0, done.stderr
        prompt = model.requests[-1].prompts[-1]
        assert mention in prompt and ("<resource server='all'>" in prompt) == attaches
